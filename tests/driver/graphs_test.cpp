// Graphs through the driver's stream capture, and that the emulator refuses just what a GPU does.
#include "driver/caller.hpp"

#include <thread>

using namespace cute;
using namespace test;

namespace {

/// The messages of all that a capture on the current device refuses. The capture must survive them.
std::vector<std::string> refusals() {
  const auto x = zeros<int>({1});
  const UniqueStream stream;
  const UniqueStream stranger;
  const Event before = record_event();
  const CapturedGraph earlier = capture_graph([] {});
  const Device device = Device::current();
  std::vector<int> host(1);
  std::optional<Event> inside;
  std::vector<std::string> messages;
  const auto refuses = [&](const char* cause, const std::function<void()>& work) {
    CHECK_THAT(messages.emplace_back(error_of<CaptureError>(work)), Says(cause));
  };
  const auto refuses_other_thread = [&](const char* cause, const std::function<void()>& work) {
    std::string message;
    std::jthread{[&] { message = error_of<CaptureError>(work); }}.join();
    CHECK_THAT(message, Says(cause));
  };
  const auto work = [&] {
    increment(x);
    inside = record_event();
    refuses("to_host cannot be captured", [&] { std::ignore = x.to_host(); });
    refuses("Device::synchronize cannot", [&] { device.synchronize(); });
    refuses("UniqueStream::synchronize cannot", [&] { stream.synchronize(); });
    refuses("waiting for an event cannot", [&] { before.synchronize(); });
    refuses("milliseconds_for cannot", [&] { std::ignore = device.milliseconds_for([] {}); });
    refuses("benchmark cannot", [&] { std::ignore = benchmark([&] { increment(x); }); });
    refuses("PinnedBuffer", [&] { x.copy_from(host); });
    refuses("PinnedBuffer", [&] { x.copy_to(host); });
    refuses("zeros cannot", [] { zeros<int>({1}); });
    refuses("to_device cannot", [&] { to_device(host); });
    refuses("not part of the capture", [&] { increment.on(stranger)(x); });
    refuses("not part of the capture", [&] { x.fill(0, stranger); });
    refuses("not part of the capture", [&] { std::ignore = record_event(stranger); });
    refuses("from outside the capture", [&] { wait_for_event(before); });
    refuses("recorded in a capture", [&] { std::ignore = inside->is_done(); });
    refuses("do not nest", [] { std::ignore = capture_graph([] {}); });
    refuses("a replay cannot", [&] { earlier.replay(); });
    refuses_other_thread("another thread is capturing", [&] { std::ignore = x.to_host(); });
    refuses_other_thread("another thread is capturing this stream", [&] { increment.on(stream)(x); });
    refuses_other_thread("the default stream waits", [&] { increment(x); });
    refuses_other_thread("nothing was thrown", [&] { increment.on(stranger)(x); });
    increment(x);
  };
  const CapturedGraph graph = capture_graph(work, stream);
  refuses("recorded in a capture", [&] { wait_for_event(*inside); });
  refuses("recorded in a capture", [&] { inside->synchronize(); });
  graph.replay();
  CHECK(x.to_host() == std::vector{3});
  return messages;
}

}  // namespace

TEST_CASE("a GPU and the emulator refuse the same things in a capture, with the same words", "[threads]") {
  if (!under_each_driver()) return;
  const std::vector<std::string> on_gpu = refusals();
  const auto x = zeros<int>({1});
  const DeviceScope scope{Device{"emulator"}};
  CHECK(refusals() == on_gpu);
  CHECK_THAT(error_of<CaptureError>([&] { std::ignore = capture_graph([&] { increment(x); }); }),
             Says("work on cuda:0", "graph is for emulator"));
}

TEST_CASE("a graph holds its memory and code until it is dropped and its replays have ended") {
  if (!under_each_driver() && !under_each_driver({"CUTE_MEMORY_POOL=0"})) return;
  set_device(0);
  CUstream stream = new_stream();
  const PinnedBuffer<int> out{1};
  std::optional graph = capture_graph([&] {
    const auto own = jit("increment_own", [](Pointer<int> x) { launch({}, [&] { x[0] += 1; }); });
    const PinnedBuffer<int> in{1};
    in[0] = 41;
    const auto x = empty<int>({1});
    x.copy_from(in);
    own(x);
    x.copy_to(out);
  });
  Device::current().synchronize();
  CHECK(out[0] == 0);

  const Gate gate{stream};
  graph->replay(stream);
  graph.reset();
  const auto successor = to_device(std::vector{-1});
  CHECK(gate.is_closed());
  gate.open();
  CHECK(successor.to_host() == std::vector{-1});
  CHECK(out[0] == 42);
  if (!has_stand_in()) return;
  CHECK(DRIVER(stand_in_count)("libraries") == 1);  // The gate's.
  CHECK(DRIVER(stand_in_count)("pooled") <= 1);
}

TEST_CASE("the driver's capture takes in other streams, even destroyed ones, and other libraries' work") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream();
  const auto x = zeros<int>({1});
  const auto y = zeros<int>({1});
  const auto work = [&] {
    const UniqueStream side;
    CUDA(cuMemsetD8Async, address_of(x.data()), 0, sizeof(int), stream);
    increment(x);
    wait_for_event(record_event(), side);
    increment.on(side)(x);
    y.copy_from(x, side);
  };
  const CapturedGraph graph = capture_graph(work, stream);
  CHECK(y.to_host() == std::vector{0});
  graph.replay(stream);
  graph.replay(stream);
  CHECK(y.to_host() == std::vector{2});
}

TEST_CASE("a capture on the default stream leaves other threads free to use theirs", "[threads]") {
  if (!under_each_driver()) return;
  const auto x = zeros<int>({1});
  const auto y = zeros<int>({1});
  const CapturedGraph graph = capture_graph([&] {
    increment(x);
    std::jthread{[&] { capture_graph([&] { increment(y); }).replay(); }}.join();
  });
  CHECK(x.to_host() == std::vector{0});
  graph.replay();
  CHECK(x.to_host() == std::vector{1});
  CHECK(y.to_host() == std::vector{1});
}

TEST_CASE("a capture that other CUDA code has spoilt is reported, and leaves the stream usable") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream();
  const auto spoil = [&] { CHECK(DRIVER(cuStreamSynchronize)(stream) != CUDA_SUCCESS); };
  CHECK_THAT(error_of<CaptureError>([&] { std::ignore = capture_graph(spoil, stream); }), Says("other CUDA code"));
  const auto x = zeros<int>({1});
  increment.on(stream)(x);
  CHECK(x.to_host() == std::vector{1});
}

TEST_CASE("a call joins another library's capture, even the first, which compiles and loads") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream();
  const auto x = zeros<int>({1});
  Device::current().synchronize();
  const Capture capture{stream};
  increment.on(stream)(x);
  CUgraphExec theirs = capture.end();
  CHECK(x.to_host() == std::vector{0});
  for (int i = 0; i < 3; ++i) CUDA(cuGraphLaunch, theirs, stream);
  CUDA(cuStreamSynchronize, stream);
  CHECK(x.to_host() == std::vector{3});
  CUDA(cuGraphExecDestroy, theirs);
}

TEST_CASE("another library's capture takes copies, and refuses what its graph could not keep") {
  if (!under_each_driver()) return;
  set_device(0);
  CUstream stream = new_stream();
  const auto x = zeros<int>({1});
  const CapturedGraph ours = capture_graph([] {});
  std::vector<int> host(1);
  const Capture capture{stream};
  x.copy_from(to_device(std::vector{5}), stream);
  CHECK_THAT(error_of<CaptureError>([&] { x.copy_from(host, stream); }), Says("PinnedBuffer"));
  CHECK_THAT(error_of<CaptureError>([&] { x.copy_to(host, stream); }), Says("PinnedBuffer"));
  CHECK_THAT(error_of<CaptureError>([&] { ours.replay(stream); }), Says("a replay cannot"));
  CHECK_THAT(error_of<CaptureError>([&] { std::ignore = capture_graph([] {}, stream); }), Says("captured already"));
  CUgraphExec theirs = capture.end();
  Device::current().synchronize();
  CUDA(cuGraphLaunch, theirs, stream);
  CHECK(x.to_host() == std::vector{5});
  CUDA(cuGraphExecDestroy, theirs);
}
