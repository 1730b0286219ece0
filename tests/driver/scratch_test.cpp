// When a GPU reuses scratch memory, in the library and in an exported function.
#include "driver/caller.hpp"
#include "driver/exported_function.hpp"

using namespace cute;
using namespace test;

namespace {

/// Swaps the first int of `x` with that of `spare`, as the stand-in does for a kernel whose name starts with
/// "exchange".
void exchange_on(Stream stream, const Pointer<int>& x, const Tensor<int>& spare) {
  launch({.stream = stream}, [&] {
    const Int32 first = x[0];
    x[0] = Int32{spare(0)};
    spare(0) = first;
  });
}

/// It leaves `x` as it was, unless someone else uses its scratch meanwhile.
const auto round_trip = jit("exchange_twice", [](Pointer<int> x, Index count, Stream stream) {
  const auto spare = make_scratch<int>(count);
  exchange_on(stream, x, spare);
  exchange_on(stream, x, spare);
});

int allocations_since_last_asked() { return occurrences(DRIVER(stand_in_log)(), "cuMemAllocAsync"); }

}  // namespace

TEST_CASE("calls on one stream share scratch without waiting, and calls on two do not") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream first = new_stream();
  CUstream second = new_stream();
  const auto x = to_device(std::vector{7});
  const auto y = to_device(std::vector{8});
  round_trip(x, 1, Stream{});
  Device::current().synchronize();

  const Gate gate{first};
  if (has_stand_in()) allocations_since_last_asked();
  for (const int count : {1000, 1000, 1, 1001}) round_trip.on(first)(x, count, Stream{});
  round_trip(x, 500, first);
  if (has_stand_in()) CHECK(allocations_since_last_asked() == 1);
  round_trip(y, 500, second);
  round_trip(x, 5000, first);
  if (has_stand_in()) CHECK(allocations_since_last_asked() == 2);
  CHECK(gate.is_closed());
  gate.open();
  CHECK(x.to_host() == std::vector{7});
  CHECK(y.to_host() == std::vector{8});
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("pooled") == 2);
}

TEST_CASE("a call that launches on several streams has scratch of its own, until each has passed it") {
  if (!under_stand_in()) return;
  const auto forked = jit("exchange_forked", [](Pointer<int> x, Pointer<int> y, Stream other) {
    const auto spare = make_scratch<int>(1);
    exchange_on({}, x, spare);
    exchange_on(other, y, spare);
  });
  set_device(0);
  CUstream other = new_stream();
  const auto x = zeros<int>({2});
  const UniqueStream stream;
  allocations_since_last_asked();
  for (int call = 0; call < 3; ++call) {
    forked.on(stream)(x, x, other);
    stream.synchronize();
  }
  CHECK(allocations_since_last_asked() == 3);
  CHECK(DRIVER(stand_in_count)("pooled") == 4);
  Device::current().synchronize();
  CHECK(DRIVER(stand_in_count)("pooled") == 1);
}

TEST_CASE("idle scratch is bounded, and makes way for an array") {
  if (!under_stand_in() && !under_stand_in({"CUTE_MEMORY_POOL=0"})) return;
  set_device(0);
  const auto x = to_device(std::vector{7});
  for (int i = 0; i < 200; ++i) {
    CUstream stream = new_stream();
    round_trip(x, 1, stream);
    CUDA(cuStreamSynchronize, stream);
    CUDA(cuStreamDestroy, stream);
  }
  CHECK(DRIVER(stand_in_count)("pooled") < 64);
  const std::int64_t most = memory_info().second / 4 * 3 / std::int64_t{sizeof(int)};
  round_trip(x, most, Stream{});
  CHECK(empty<int>({most}).size() == most);
  CHECK(x.to_host() == std::vector{7});
}

TEST_CASE("a graph's scratch is not handed to a later call") {
  if (!under_each_driver()) return;
  const auto x = to_device(std::vector{7});
  const UniqueStream stream;
  round_trip(x, 1, stream);
  std::optional graph = capture_graph([&] { round_trip(x, 1, Stream{}); }, stream);
  Device::current().synchronize();
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("pooled") == 2);
  round_trip(x, 1, stream);
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("pooled") == 3);
  graph->replay(stream);
  graph.reset();
  CHECK(x.to_host() == std::vector{7});
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("pooled") == 1);
}

TEST_CASE("an exported function takes scratch from the pool, in the order of its stream") {
  if (!under_each_driver()) return;
  const auto x = to_device(std::vector{7});
  const ExportedFunction function{"exchange_twice", {compile(round_trip, x, 1, Stream{})}};
  const auto message_of = [&](std::int64_t count, CUstream own, CUstream of_call) {
    const auto tensor = one_int_at(x.data());
    return function({&tensor, &count, static_cast<const void*>(&own)}, of_call);
  };

  CUstream stream = new_stream();
  CHECK(message_of(100, nullptr, stream).empty());
  CHECK(message_of(100, stream, new_stream()).empty());
  CHECK_THAT(message_of(-1, nullptr, stream), Says("the extent -1"));
  CHECK_THAT(message_of(INT64_MAX, nullptr, stream), Says("beyond the limit"));
  CHECK_THAT(message_of(1LL << 46, nullptr, stream), Says("allocating scratch memory"));
  CHECK(x.to_host() == std::vector{7});
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("pooled") == 1);
}
