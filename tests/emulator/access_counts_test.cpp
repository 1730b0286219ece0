// Bank conflicts and sectors, against what Nsight Compute counted on an H100.
#include "support/support.hpp"

#include <map>

using namespace cutejit;
using std::vector;

namespace {

constexpr int lanes = 32;
constexpr int memory_bytes = 8192;

int marked_line = 0;
void mark_next_line(const Where& where = Where::current()) { marked_line = static_cast<int>(where.line()) + 1; }

using Kernel = std::function<void(const Tensor<std::uint8_t>& global, const Tensor<int>& numbers)>;

/// A kernel of one block on the emulator, which is given an array of bytes and a number for each lane.
class Counted {
 public:
  Counted(int threads, const Kernel& kernel)
      : function_(compile(
            jit([=](Tensor<std::uint8_t> x, Tensor<int> k) { launch({.block = threads}, [&] { kernel(x, k); }); }),
            CountAccesses, global_, zeros<int>({lanes}))) {}

  /// What one more call adds to the counts of the loads or stores at the marked line.
  [[nodiscard]] AccessCounts run(bool stores, const vector<int>& numbers = vector<int>(lanes)) const {
    const AccessCounts before = at(stores);
    function_(global_, to_device(numbers));
    AccessCounts added = at(stores);
    for (const auto count : {&AccessCounts::shared_requests, &AccessCounts::bank_conflicts,
                             &AccessCounts::global_requests, &AccessCounts::sectors, &AccessCounts::bytes_used})
      added.*count -= before.*count;
    return added;
  }

 private:
  [[nodiscard]] AccessCounts at(bool stores) const {
    for (const AccessCounts& counts : function_.access_counts()) {
      if (counts.line == line_ && counts.stores == stores) return counts;
    }
    return {};
  }

  Array<std::uint8_t> global_ = zeros<std::uint8_t>({std::int64_t{2} * memory_bytes});
  Compiled<Tensor<std::uint8_t>, Tensor<int>> function_;
  int line_ = marked_line;
};

struct QuietEmulator {
  DeviceScope scope{Device{"emulator"}};
  test::ScopedVariable quiet{"CUTE_LOG_LEVEL", "off"};
};

/// Each lane whose number is not negative moves that element of `bytes`.
Kernel one_access(const std::string& kind, int bytes) {
  return [=](const Tensor<std::uint8_t>& global, const Tensor<int>& numbers) {
    const Index lane = thread_idx().x;
    const auto shared = make_smem_tensor<std::uint8_t>(make_layout(memory_bytes));
    for (auto i : range(lane, memory_bytes, lanes)) shared(i) = 1;
    sync_threads();
    if_(numbers(lane) < 0, [] { return_(); });
    const auto memory = kind.starts_with("shared") ? shared.data() : global.data();
    const auto element = make_tensor(memory + Index{numbers(lane)} * bytes, make_layout(bytes));
    const auto held = make_fragment_like(element);
    const bool stores = kind.ends_with("store");
    mark_next_line();
    copy(stores ? held : element, stores ? element : held);
    copy(held, make_tensor(global.data() + memory_bytes + lane * bytes, make_layout(bytes)));
  };
}

}  // namespace

TEST_CASE_METHOD(QuietEmulator, "conflicts and sectors are those that an H100 counts") {
  std::map<std::pair<std::string, int>, Counted> kernels;
  const auto rows = test::read_table("oracle/warp_accesses.tsv");
  REQUIRE(rows.size() > 300);
  for (const auto& row : rows) {
    const std::string& kind = row[0];
    const int bytes = std::stoi(row[1]);
    std::istringstream elements{row[2]};
    const Counted& kernel = kernels.try_emplace({kind, bytes}, lanes, one_access(kind, bytes)).first->second;
    const AccessCounts counts = kernel.run(kind.ends_with("store"), {std::istream_iterator<int>{elements}, {}});
    CAPTURE(row);
    CHECK(counts.shared_requests + counts.global_requests == 1);
    CHECK(counts.bank_conflicts == std::stoi(row[3]));
    CHECK(counts.sectors == std::stoi(row[4]));
  }
}

TEST_CASE_METHOD(QuietEmulator, "lanes share a request only in the same steps of their loops") {
  const auto body = [](const Tensor<std::uint8_t>& global, const Tensor<int>& /*numbers*/) {
    const Index t = thread_idx().x;
    for (auto i : range(2)) {
      mark_next_line();
      for (auto j : range(t % 2 + 2)) if_(j == t % 4, [&] { global(i * 64 + t) = 1; });
    }
  };
  const Counted kernel{lanes + 8, body};
  // In each of the two warps, and for each i, one lane in four stores in step 0 and another in step 1.
  const AccessCounts counts = kernel.run(true);
  CHECK(counts.global_requests == 8);
  CHECK(counts.sectors == 8);
  CHECK(counts.bytes_used == 40);
}

TEST_CASE_METHOD(QuietEmulator, "a launch that the checks run again is counted once") {
  const auto body = [](const Tensor<std::uint8_t>& global, const Tensor<int>& /*numbers*/) {
    const Index t = thread_idx().x;
    const Value<std::uint8_t> clamped = global(min(t, 3));
    mark_next_line();
    if_(t < 4, [&] { global(t) = cast<std::uint8_t>(clamped + 1); });
  };
  CHECK(Counted{lanes, body}.run(true).global_requests == 1);
}

TEST_CASE_METHOD(QuietEmulator, "a swizzle removes the conflicts of ldmatrix") {
  const bool is_swizzled = GENERATE(false, true);
  const auto body = [=](const Tensor<std::uint8_t>& global, const Tensor<int>& /*numbers*/) {
    const Layout rows{{16, 64}, {64, 1}};
    const auto shared = make_smem_tensor<half_t>(composition(Swizzle{is_swizzled ? 3 : 0, 3, 3}, rows));
    for (auto i : range(thread_idx().x, size(shared), lanes)) shared(i) = 1;
    sync_threads();
    const TiledMma mma = make_tiled_mma(make_mma_atom<half_t, half_t, float>());
    const TiledCopy tiled = make_tiled_copy_A(make_copy_atom<half_t>(LdMatrix{4}), mma);
    const ThrCopy mine = tiled.get_slice(thread_idx().x);
    const auto held = make_fragment_like(mma.get_slice(thread_idx().x).partition_A(shared));
    const auto source = mine.partition_S(shared);
    mark_next_line();
    copy(tiled, source, mine.retile(held));
    global(thread_idx().x) = cast<std::uint8_t>(held(0));
  };
  const Counted kernel{lanes, body};
  const AccessCounts counts = kernel.run(false);
  CHECK(counts.shared_requests == 4);
  // Each request moves four matrices, whose eight rows all start in one bank unless they are swizzled.
  CHECK(counts.bank_conflicts == (is_swizzled ? 0 : 112));
}

TEST_CASE_METHOD(QuietEmulator, "cp.async counts as a load from global memory and a store to shared") {
  const auto body = [](const Tensor<std::uint8_t>& global, const Tensor<int>& /*numbers*/) {
    const auto shared = make_smem_tensor<std::uint8_t>(make_layout(memory_bytes));
    const auto part = [](const auto& x, int stride) {
      return make_tensor(x.data() + thread_idx().x * stride, make_layout(16));
    };
    mark_next_line();
    copy(make_copy_atom<std::uint8_t>(CpAsync{128}), part(global, 64), part(shared, 32));
    cp_async_commit();
    cp_async_wait(0);
  };
  const Counted kernel{lanes, body};
  CHECK(kernel.run(false).sectors == lanes);
  CHECK(kernel.run(false).bytes_used == 512);
  CHECK(kernel.run(true).bank_conflicts == 4);
}

TEST_CASE("counts are printed once, reach the report, and must be asked for") {
  const DeviceScope scope{Device{"emulator"}};
  const test::TemporaryFolder folder;
  const std::string place = test::line(2);
  const auto columns = jit("columns", [](Tensor<float> x) {
    launch({.grid = 3, .block = lanes}, [&] { x(thread_idx().x * 16 + block_idx().x) = 1; });
  });
  const auto x = zeros<float>({512});
  const auto counted = compile(columns, {CountAccesses, ReportDir{folder.path()}}, x);
  CHECK_THAT(test::stderr_of([&] { counted(x); }),
             Says("\"columns\"", place + ": global store, 3 requests: 12 of 96 sectors used, 12%"));
  CHECK(test::stderr_of([&] { counted(x); }).empty());
  CHECK(counted.access_counts().at(0).sectors == 192);
  CHECK_THAT(test::read_file(folder.path() / "columns/report.html"), Says("12 of 96 sectors used"));
  CHECK_THAT(test::error_of<ArgumentError>([&] { std::ignore = compile(columns, x).access_counts(); }),
             Says("CountAccesses"));
}
