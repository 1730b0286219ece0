// Races between kernels and copies in different streams, and what the emulator knows of memory from one call to the
// next.
#include "emulator/plant.hpp"

using namespace cutejit;
using test::Plant;

namespace {

constexpr int count = 64;

/// One stream fills `x` with twos, and another adds it to `y`. Then the first reuses `x`, and the host reads `y`.
class Handover {
 public:
  explicit Handover(Plant& bug) : bug_(bug) {}

  int run() {
    const bool is_graph = bug_("graph") || bug_("graph without an event");
    if (is_graph) {
      const CapturedGraph graph = capture_graph(
          [&] {
            wait_for_event(record_event(first_), second_);
            produce();
            hand_over();
            consume();
          },
          first_);
      graph.replay(second_);
    } else {
      produce();
      hand_over();
      consume();
    }
    reuse();
    return result();
  }

 private:
  [[nodiscard]] bool kernels_race() const {
    return bug_.is_among({"no event", "event before the work", "event of another stream", "graph without an event",
                          "host waits for the wrong stream"});
  }

  void produce() {
    const Stream stream = bug_("producer on the default stream") ? Stream{} : first_;
    if (bug_("event before the work")) wait_for_event(record_event(first_), second_);
    const std::vector<int> twos(count, 2);
    bug_.blame({}, {"copy, then kernel"});
    if (bug_("copy, then kernel") || bug_("copy")) return x_.copy_from(twos, stream);
    const auto kernel = [&](Tensor<int> x) {
      bug_.blame_if(false, kernels_race());
      launch({.block = count}, [&] { x(thread_idx().x) = 2; });
    };
    compile(jit("producer", kernel), x_).on(stream)(x_);
  }

  void hand_over() {
    if (bug_("stream is synchronised")) return first_.synchronize();
    if (bug_("host waits for the wrong stream")) return third_.synchronize();
    if (bug_("device is synchronised")) return Device::current().synchronize();
    if (bug_("event is synchronised")) return record_event(first_).synchronize();
    if (bug_("event is polled")) return void(record_event(first_).is_done());
    if (bug_("to_host between")) return void(y_.to_host());
    if (bug_("default stream between")) return y_.fill(0);
    if (bug_("through a third stream")) wait_for_event(record_event(first_), third_);
    if (bug_("no event") || bug_("event before the work") || bug_("copy, then kernel") ||
        bug_("graph without an event") || bug_("producer on the default stream"))
      return;
    const bool from_third = bug_("through a third stream") || bug_("event of another stream");
    wait_for_event(record_event(from_third ? third_ : first_), second_);
  }

  void consume() {
    const auto kernel = [&](Tensor<int> x, Tensor<int> y) {
      const bool is_witness = bug_("fill over the input") || bug_("download in another stream");
      bug_.blame_if(kernels_race() || bug_("copy, then kernel"), is_witness);
      launch({.block = count}, [&] { atomic_add(y(0), x(thread_idx().x)); });
    };
    compile(jit("consumer", kernel), x_, y_).on(second_)(x_, y_);
  }

  void reuse() {
    if (bug_("array is dropped")) {
      x_ = empty<int>({0});
      x_ = empty<int>({count});
    } else if (!bug_("fill over the input")) {
      wait_for_event(record_event(second_), first_);
    }
    bug_.blame({"fill over the input"});
    x_.fill(0, first_);
  }

  int result() {
    if (bug_("pinned") || bug_("pinned memory is read too soon")) {
      const PinnedBuffer<int> pinned{1};
      bug_.blame({}, {"pinned memory is read too soon"});
      y_.copy_to(pinned, second_);
      if (bug_("pinned")) second_.synchronize();
      bug_.blame({"pinned memory is read too soon"});
      return pinned[0];
    }
    std::vector<int> host(1);
    bug_.blame({"download in another stream"});
    y_.copy_to(host, bug_("download in another stream") ? third_ : second_);
    return host[0];
  }

  Plant& bug_;
  UniqueStream first_;
  UniqueStream second_;
  UniqueStream third_;
  Array<int> x_ = zeros<int>({count});
  Array<int> y_ = zeros<int>({1});
};

}  // namespace

TEST_CASE("streams that something orders draw no report") {
  const std::string name =
      GENERATE("event", "copy", "through a third stream", "stream is synchronised", "device is synchronised",
               "event is synchronised", "event is polled", "to_host between", "default stream between",
               "producer on the default stream", "array is dropped", "graph", "pinned");
  CAPTURE(name);
  const DeviceScope scope{Device{"emulator"}};
  Plant variant{name};
  CHECK(Handover{variant}.run() == 2 * count);
}

TEST_CASE("each missing wait between streams is reported at both lines") {
  const std::string both_threads =
      "this reads element 0 of argument 1, which has the shape (64), and thread (0,0,0) "
      "of block (0,0,0) of kernel \"producer\" wrote it";
  const auto [name, words] = GENERATE_REF(table<std::string, std::string>({
      {"no event", both_threads},
      {"event before the work", both_threads},
      {"event of another stream", both_threads},
      {"host waits for the wrong stream", both_threads},
      {"graph without an event", both_threads},
      {"copy, then kernel", "the copy at"},
      {"fill over the input", "this fill writes what kernel \"consumer\" knows as element 0 of argument 1"},
      {"download in another stream", "this copy reads"},
      {"pinned memory is read too soon", "element 0 of a PinnedBuffer"},
  }));
  CAPTURE(name);
  const DeviceScope scope{Device{"emulator"}};
  Plant bug{name};
  const std::string message = error_of<EmulationError>([&] { Handover{bug}.run(); });
  bug.check_lines(message);
  CHECK_THAT(message, Says("data race", words));
}

TEST_CASE("streams may overlap where they only read, add atomically, use other elements, or signal by a flag") {
  const DeviceScope scope{Device{"emulator"}};
  const std::array<UniqueStream, 2> streams;
  const auto x = to_device(std::vector(count, 1));
  const auto y = zeros<int>({count + 1});
  const auto interleaved = jit("interleaved", [](Tensor<int> in, Tensor<int> out, Int32 parity) {
    launch({.block = count / 2}, [&] {
      out(1 + 2 * thread_idx().x + parity) = in(thread_idx().x);
      atomic_add(out(0), 1);
    });
  });
  for (int parity = 0; parity < 2; ++parity) interleaved.on(streams[parity])(x, y, parity);
  CHECK_THAT(error_of<EmulationError>([&] { interleaved.on(streams[0])(x, y, 1); }), Says("element 2 of argument 2"));
  CHECK(y.to_host()[count] == 1);

  const auto send = jit("send", [](Tensor<int> t) {
    launch({}, [&] {
      t(1) = 7;
      atomic_store(t(0), 2);
    });
  });
  const auto receive = jit("receive", [](Tensor<int> t) {
    launch({}, [&] {
      while_([&] { return atomic_load(t(0)) != 2; }, [] {});
      t(2) = t(1);
    });
  });
  send.on(streams[0])(x);
  receive.on(streams[1])(x);
  CHECK(x.to_host()[2] == 7);
}

TEST_CASE("global memory that nothing has written gives one warning, at the read whose value is used") {
  const DeviceScope scope{Device{"emulator"}};
  const std::string read_line = test::line(3);
  const auto body = [](Tensor<int> from, Tensor<int> to, Int32 valid) {
    const auto kernel = [&](const Index& i) {
      const Int32 value = from(i);
      to(i) = select(i < valid, value + 1, 0);
    };
    launch({.block = count}, [&] { kernel(thread_idx().x); });
  };
  const auto x = empty<int>({count});
  const auto y = empty<int>({count});
  const auto add_one = compile(jit("add_one", body), x, y, 0);
  x.slice(0, 0, 10).fill(3);
  CHECK(test::stderr_of([&] { add_one(x, y, 10); }).empty());
  CHECK(test::stderr_of([&] { add_one(y, empty<int>({count}), count); }).empty());
  const std::string warning = test::stderr_of([&] { add_one(x, y, count); });
  CHECK_THAT(warning, Says("warning", read_line + ": read of uninitialised global memory", "element 10 of argument 1"));
  CHECK(test::occurrences(warning, "warning") == 1);

  const auto accumulate = jit("accumulate", [](Tensor<int> sum) { launch({}, [&] { atomic_add(sum(0), 1); }); });
  const auto exposed = empty<int>({1});
  *exposed.data() = 0;
  CHECK(test::stderr_of([&] { accumulate(exposed); }).empty());
  CHECK_THAT(test::stderr_of([&] { accumulate(empty<int>({1})); }), Says("uninitialised global memory"));
}

TEST_CASE("a borrowed array may span allocations, but cannot reach beyond them") {
  const DeviceScope scope{Device{"emulator"}};
  const auto owner = zeros<int>({count});
  const auto borrowed = borrow(owner.data() + 4, {count});
  const auto set = jit("set", [](Tensor<int> x, Int32 i) { launch({}, [&] { x(i) = 1; }); });
  set(borrowed, count - 5);
  CHECK(owner.to_host().back() == 1);
  CHECK_THAT(error_of<EmulationError>([&] { set(borrowed, count - 4); }), Says("element 60", "borrows more"));
  CHECK_THAT(error_of<EmulationError>([&] { borrowed.fill(0); }), Says(test::line(), "borrows more"));
  CHECK_THAT(error_of<EmulationError>([&] { std::ignore = borrowed.to_host(); }), Says("borrows more"));

  const auto other = zeros<int>({count});
  const auto [low, high] = std::minmax({owner.data(), other.data()}, std::less{});
  const auto distance = static_cast<std::int64_t>(
      (std::bit_cast<std::uintptr_t>(high) - std::bit_cast<std::uintptr_t>(low)) / sizeof(int));
  const auto set_second = jit("set_second", [](Tensor<int> x) { launch({}, [&] { x(1) = 5; }); });
  set_second(borrow(low, {2}, {distance}));
  CHECK(*high == 5);
}
