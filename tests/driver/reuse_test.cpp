// When the memory of an array that was dropped is used again, and that dropping never waits.
#include <cutejit/dlpack.hpp>

#include "driver/caller.hpp"

using namespace cute;
using namespace test;

namespace {

/// New arrays of one int, which would take the place of one that had been freed.
std::vector<Array<int>> successors() {
  std::vector<Array<int>> arrays;
  for (int i = 0; i < 3; ++i) arrays.push_back(to_device(std::vector{-1}));
  return arrays;
}

void check_untouched(const std::vector<Array<int>>& arrays) {
  for (const Array<int>& array : arrays) CHECK(array.to_host() == std::vector{-1});
}

/// A tensor of another library's, which counts the calls of its deleter.
struct Producer {
  Producer() { CUDA(cuMemAlloc, reinterpret_cast<CUdeviceptr*>(&tensor.dl_tensor.data), sizeof(int)); }

  int deletions = 0;
  DLManagedTensorVersioned tensor{
      {1, 1},
      this,
      [](DLManagedTensorVersioned* self) { ++static_cast<Producer*>(self->manager_ctx)->deletions; },
      0,
      {nullptr, {kDLCUDA, 0}, 0, {kDLInt, 32, 1}, nullptr, nullptr, 0}};
};

/// Makes and drops arrays of a 64th of the GPU, three times all that it holds. Returns the greatest share that was in
/// use.
double greatest_share_in_loop(const std::function<void(const Array<int>&)>& use) {
  Device::current().synchronize();
  const std::int64_t total = memory_info().second;
  CUmemoryPool pool = nullptr;
  CUDA(cuDeviceGetDefaultMemPool, &pool, 0);
  std::int64_t most = 0;
  for (int i = 0; i < 3 * 64; ++i) {
    use(empty<int>({total / 64 / std::int64_t{sizeof(int)}}));
    std::int64_t reserved = 0;
    CUDA(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    most = std::max(most, reserved);
  }
  return static_cast<double>(most) / static_cast<double>(total);
}

void check_full_gpu() {
  set_device(0);
  warm_up();
  CUstream stream = new_stream();
  const std::int64_t most = memory_info().first / 8 * 5 / std::int64_t{sizeof(int)};
  const Gate gate{stream};
  CUDA(cuMemsetD8Async, address_of(empty<int>({most}).data()), 7, sizeof(int), stream);
  const Capture capture{new_stream()};
  const auto x = empty<int>({most});
  CHECK_THAT(error_of<DriverError>([&] { empty<int>({most}); }), Says("out of memory"));
  CUDA(cuGraphExecDestroy, capture.end());
  CHECK_FALSE(gate.is_closed());
}

}  // namespace

TEST_CASE("a consumer that queues a read and lets go at once still reads its own data") {
  if (!under_each_driver()) return;
  const bool by_dlpack = GENERATE(true, false);
  const bool in_own_context = GENERATE(false, true);
  const bool destroys_stream = GENERATE(false, true);
  CAPTURE(by_dlpack, in_own_context, destroys_stream);
  CUcontext primary = set_device(0);
  const auto seen = zeros<int>({1});
  std::optional x = to_device(std::vector{42});
  DLManagedTensorVersioned* tensor = by_dlpack ? to_dlpack(*x) : nullptr;
  const void* data = by_dlpack ? tensor->dl_tensor.data : x->data();
  if (by_dlpack) x.reset();

  CUcontext context = in_own_context ? new_context() : primary;
  CUstream stream = new_stream();
  {
    const Gate gate{stream};
    CUDA(cuMemcpyDtoDAsync, address_of(seen.data()), address_of(data), sizeof(int), stream);
    if (destroys_stream) CUDA(cuStreamDestroy, stream);
    by_dlpack ? tensor->deleter(tensor) : x.reset();
    CHECK(gate.is_closed());
    CUDA(cuCtxSetCurrent, primary);
    const auto next = successors();
    gate.open();
    CHECK(seen.to_host() == std::vector{42});
  }
  if (in_own_context) CUDA(cuCtxDestroy, context);
}

TEST_CASE("dropping an array does not wait for the stream that uses it, and its memory is not reused") {
  if (!under_each_driver()) return;
  const std::string kind =
      GENERATE("default", "per-thread", "own", "blocking", "non-blocking", "destroyed", "in config");
  CAPTURE(kind);
  set_device(0);
  static const auto on_given =
      jit("increment_on", [](Pointer<int> x, Stream given) { launch({.stream = given}, [&] { x[0] += 1; }); });
  const UniqueStream own;
  CUstream stream = kind == "default"      ? nullptr
                    : kind == "per-thread" ? CU_STREAM_PER_THREAD
                    : kind == "own" ? Stream{own}.handle()
                                    : new_stream(kind == "blocking" ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
  CUstream other = new_stream();
  on_given(zeros<int>({1}), stream);
  warm_up();

  const Gate gate{stream};
  {
    const auto x = zeros<int>({1});
    kind == "in config" ? on_given(x, stream) : increment.on(stream)(x.view({1}, {1}));
    increment.on(other)(x);
  }
  CHECK(gate.is_closed());
  if (kind == "destroyed") CUDA(cuStreamDestroy, stream);
  // The other stream passes its use. A new one may have the handle of one that was destroyed, and on a real GPU also
  // its queue, so it is not waited for there.
  for (CUstream later : {other, new_stream()}) {
    increment.on(later)(zeros<int>({1}));
    if (later == other || has_stand_in()) CUDA(cuStreamSynchronize, later);
  }
  const auto next = successors();
  CHECK(gate.is_closed());
  gate.open();
  check_untouched(next);
}

TEST_CASE("dropping an array or a function does not wait for a busy stream that never used it") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream();
  std::optional x = zeros<int>({1});
  std::optional function = compile(increment, *x);
  function->on(stream)(*x);
  const Gate gate{stream};
  std::ignore = zeros<int>({1});
  std::ignore = zeros<int>({1}).data();
  x.reset();
  function.reset();
  CHECK(gate.is_closed());
}

TEST_CASE("a function that is dropped before its kernel has run stays loaded until then") {
  if (!under_each_driver()) return;
  const auto x = zeros<int>({1});
  std::optional function = compile(increment, x);
  (*function)(x);
  const Gate gate{nullptr};
  (*function)(x);
  function.reset();
  CHECK(gate.is_closed());
  gate.open();
  CHECK(x.to_host() == std::vector{2});
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("libraries") == 1);  // The gate's.
}

TEST_CASE("a tensor from DLPack goes back to its owner after our kernels, without a wait") {
  if (!under_each_driver()) return;
  set_device(0);
  warm_up();
  Producer producer;
  const UniqueStream stream;
  const Gate gate{Stream{stream}.handle()};
  increment.on(stream)(from_dlpack<int>(&producer.tensor));
  CHECK(gate.is_closed());
  CHECK(producer.deletions == 0);
  gate.open();
  stream.synchronize();
  CHECK(producer.deletions == 1);

  for (const bool whole_device : {false, true}) {
    producer.deletions = 0;
    std::optional x = from_dlpack<int>(&producer.tensor);
    increment.on(stream)(*x);
    whole_device ? Device::current().synchronize() : stream.synchronize();
    x.reset();
    CHECK(producer.deletions == 1);
  }
}

TEST_CASE("a loop that allocates and drops keeps its memory bounded") {
  if (!under_each_driver()) return;
  set_device(0);
  warm_up();
  CUstream stream = new_stream();
  const auto on_new_stream = [](const Array<int>& x) {
    CUstream brief = new_stream();
    increment.on(brief)(x);
    CUDA(cuStreamDestroy, brief);
  };
  const auto raw = [&](const Array<int>& x) { CUDA(cuMemsetD8Async, address_of(x.data()), 0, 4, stream); };
  CHECK(greatest_share_in_loop([](const Array<int>& x) { increment(x); }) < 0.25);
  CHECK(greatest_share_in_loop([&](const Array<int>& x) { increment.on(stream)(x); }) < 0.25);
  CHECK(greatest_share_in_loop(on_new_stream) < 0.25);
  CHECK(greatest_share_in_loop(raw) < 0.25);
}

TEST_CASE("a loop on one stream reuses memory while another stream stays busy") {
  if (!under_stand_in()) return;
  set_device(0);
  warm_up();
  CUstream stream = new_stream();
  const Gate gate{new_stream()};
  for (int i = 0; i < 500; ++i) increment.on(stream)(empty<int>({1 << 18}));
  CHECK(gate.is_closed());
  Device::current().synchronize();
  CHECK(DRIVER(stand_in_count)("pooled") == 0);
  CHECK(DRIVER(stand_in_count)("events") == 1);  // The gate's.
}

TEST_CASE("an allocation that does not fit first gets back what was dropped, even in a capture") {
  if (under_stand_in()) check_full_gpu();
}

// It leaves little of the GPU for the tests that run beside it.
TEST_CASE("an allocation that does not fit a real GPU first gets back what was dropped", "[.long]") {
  if (under_each_driver()) check_full_gpu();
}

TEST_CASE("a capture survives all that is dropped and allocated during it") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream(GENERATE(CU_STREAM_DEFAULT, CU_STREAM_NON_BLOCKING));
  std::vector arrays{zeros<int>({1}), zeros<int>({1}), zeros<int>({1}), zeros<int>({1})};
  std::optional function = compile(increment, arrays[0]);
  (*function)(arrays[0]);
  function->on(stream)(arrays[1]);
  std::ignore = arrays[2].data();
  const std::int64_t total = memory_info().second;

  const Capture capture{stream};
  arrays.clear();
  function.reset();
  CUstream beside = new_stream();
  for (int i = 0; i < 3; ++i) increment.on(beside)(zeros<int>({1}));
  std::ignore = UniqueStream{};
  for (int i = 0; i < 16; ++i) std::ignore = empty<std::int8_t>({total / 64}).data();
  CUDA(cuGraphExecDestroy, capture.end());
}

TEST_CASE("a graph keeps the arrays and functions that were captured into it") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream();
  const auto out = zeros<int>({1});
  const Capture capture{stream};
  {
    const auto x = to_device(std::vector{41});
    compile(increment, x).on(stream)(x);
    test::exchange.on(stream)(x, out);
  }
  CUgraphExec graph = capture.end();
  Device::current().synchronize();
  const auto next = successors();
  CUDA(cuGraphLaunch, graph, new_stream());
  CUDA(cuGraphExecDestroy, graph);
  CHECK(out.to_host() == std::vector{42});
  check_untouched(next);
  if (has_stand_in()) CHECK(DRIVER(stand_in_count)("pooled") == 1 + std::ssize(next));
}

TEST_CASE("to_host waits for a kernel in another context of the caller's") {
  if (!under_each_driver()) return;
  CUcontext primary = set_device(0);
  const auto x = zeros<int>({1});
  CUcontext context = new_context();
  const bool is_current_at_launch = GENERATE(true, false);
  CUstream stream = is_current_at_launch ? nullptr : new_stream();
  warm_up();
  {
    const Gate gate{stream};
    if (!is_current_at_launch) CUDA(cuCtxSetCurrent, primary);
    increment.on(stream)(x);
    CHECK(current_context() == (is_current_at_launch ? context : primary));
    CUDA(cuCtxSetCurrent, primary);
    CHECK(gate.is_closed());
    CHECK(x.to_host() == std::vector{1});
  }

  // The context may go at any time, and its handle may come back.
  CUDA(cuCtxSetCurrent, context);
  increment(x);
  increment(zeros<int>({1}));
  CUDA(cuCtxSynchronize);
  CUDA(cuCtxDestroy, context);
  CUDA(cuCtxSetCurrent, primary);
  CHECK(x.to_host() == std::vector{2});
}

TEST_CASE("a stream's handle may come back as a stream of another context") {
  if (!under_stand_in()) return;
  CUcontext primary = set_device(0);
  CUcontext other = new_context();
  CUDA(cuCtxSetCurrent, primary);
  const auto x = zeros<int>({1});
  CUstream stream = new_stream();
  for (int i = 0; i < 3; ++i) increment.on(stream)(x);
  CUDA(cuStreamSynchronize, stream);
  CUDA(cuStreamDestroy, stream);

  CUDA(cuCtxSetCurrent, other);
  REQUIRE(new_stream() == stream);
  CUDA(cuCtxSetCurrent, primary);
  increment.on(stream)(x);
  CHECK(x.to_host() == std::vector{4});
}
