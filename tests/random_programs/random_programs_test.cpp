// Seeded random programs against the interpreter.
#include "random_programs/interpreter.hpp"
#include "support/long_run.hpp"
#include "support/support.hpp"
#include "support/text.hpp"

#include <atomic>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>

using namespace cutejit;
using namespace random_programs;

namespace {

bool is_refused(const std::vector<Outcome>& outcomes) { return std::ranges::count(outcomes, Outcome{}) > 0; }

/// How the device differs from the interpreter on `program`, if it does. Throws Interpreter::Invalid.
std::optional<std::string> difference(const Program& program, const Options& options) {
  const std::vector<Outcome> expected = interpret(program);
  // A check that fails inside a kernel would end the use of a GPU.
  const DeviceScope scope{is_refused(expected) ? Device{"emulator"} : Device::current()};
  std::vector<Outcome> found;
  try {
    found = run({&program, 1}, options).front();
  } catch (const DriverError&) {
    throw;
  } catch (const std::exception& error) {
    // The trace refuses a check that is certain to fail, even where no thread will come.
    const Says is_certain{"step of this range is zero"};
    const bool is_trace_error = dynamic_cast<const TraceError*>(&error) != nullptr;
    if (is_trace_error && (is_certain || Says{"own check"} || Says{"never ends"}).match(error.what()))
      throw Interpreter::Invalid{};
    return fmt::format("it throws: {}", error.what());
  }
  for (std::size_t call = 0; call < expected.size(); ++call) {
    const Outcome& ours = found[call];
    const Outcome& right = expected[call];
    if (ours == right) continue;
    if (!ours || !right) return ours ? "its require lets it pass" : "its require refuses it";
    const auto place = std::ranges::mismatch(*ours, *right).in1 - ours->begin();
    const auto thread = place / program.row_size();
    const auto column = place % program.row_size();
    const auto inputs = std::span{program.calls[call].inputs}.subspan(thread * inputs_per_thread, inputs_per_thread);
    return fmt::format(
        "{} is {} and not {} in thread {}, whose inputs are {}",
        column < cells_per_thread ? fmt::format("cell {}", column) : fmt::format("v{}", column - cells_per_thread),
        (*ours)[place], (*right)[place], thread, test::join(inputs, ", "));
  }
  return std::nullopt;
}

bool fails(const Program& program, const Options& options = {NoCache}) try {
  return difference(program, options).has_value();
} catch (const Interpreter::Invalid&) {
  return false;
}

std::string reduced_report(const Program& program) {
  const Program small = reduce(program, [](const Program& candidate) { return fails(candidate); });
  std::string report =
      fmt::format("{}\n{}", difference(small, {NoCache}).value_or("it does not fail again"), to_string(small));
  if (Device::current().is_emulator()) return report;
  const bool remains = fails(small, {NoCache, PtxasOptions{"--opt-level=0"}});
  return fmt::format("{}The failure {} with the assembler at -O0.\n", report, remains ? "remains" : "goes away");
}

/// Tries the programs of a range of seeds, on all cores.
class Campaign {
 public:
  Campaign(std::uint64_t first, std::uint64_t count)
      : first_(first), count_(count), in_hand_(std::thread::hardware_concurrency()) {}

  void check() {
    const test::ScopedVariable no_warnings{"CUTE_LOG_LEVEL", "off"};  // Run-time indices do use local memory.
    std::vector<std::future<void>> workers;
    for (std::atomic<std::uint64_t>& in_hand : in_hand_)
      workers.push_back(std::async(std::launch::async, [&] { work(in_hand); }));
    for (const std::future<void>& worker : workers) watch(worker);
    for (std::future<void>& worker : workers) worker.get();
    say(fmt::format("{} of {} programs from seed {} agree on {}.", agreeing_.load(), count_, first_, device_.name()));
    CHECK(failures_ == 0);
    CHECK(agreeing_ >= count_ - count_ / 100);  // The trace refuses a few for good reason.
  }

 private:
  static constexpr std::uint64_t batch_size = 8;  ///< They share the fixed costs of compiling and loading.
  static constexpr std::uint64_t progress_step = 10'000;
  static constexpr int most_reduced = 12;

  void say(const std::string& text) {
    const std::scoped_lock lock{printing_};
    std::cout << text << '\n' << std::flush;
  }

  /// Waits for a worker. A kernel that never ends holds up all of them, so a run that stalls says what it has in hand.
  void watch(const std::future<void>& worker) {
    constexpr std::chrono::seconds patience{20};
    for (std::uint64_t seen = taken_; worker.wait_for(patience) == std::future_status::timeout; seen = taken_) {
      if (seen != taken_) continue;
      const std::vector<std::uint64_t> seeds{in_hand_.begin(), in_hand_.end()};
      say(fmt::format("Nothing has ended for {} s. The batches of {} that are in hand start at the seeds {}.",
                      patience.count(), batch_size, test::join(seeds, ", ")));
    }
  }

  void work(std::atomic<std::uint64_t>& in_hand) {
    const DeviceScope scope{device_};
    for (std::uint64_t i = 0; (i = taken_.fetch_add(batch_size)) < count_;) {
      if (i % progress_step == 0 && i > 0) say(fmt::format("{} programs begun.", i));
      in_hand = first_ + i;
      try {
        check_batch(first_ + i, std::min(batch_size, count_ - i));
      } catch (const DriverError& error) {
        ++failures_;
        taken_ = count_;  // The GPU is of no more use.
        say(fmt::format("Near seed {}: {}", first_ + i, error.what()));
      }
    }
  }

  void check_batch(std::uint64_t first, std::uint64_t count) {
    std::vector<std::uint64_t> seeds;
    std::vector<Program> programs;
    std::vector<std::vector<Outcome>> expected;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
      Program program = generate(seed);
      std::vector<Outcome> outcomes = interpret(program);
      if (is_refused(outcomes)) {
        check_alone(seed, program);
        continue;
      }
      seeds.push_back(seed);
      programs.push_back(std::move(program));
      expected.push_back(std::move(outcomes));
    }
    std::vector<std::vector<Outcome>> found;
    try {
      found = run(programs, {NoCache});
    } catch (const DriverError&) {
      throw;
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): each is tried alone, which tells the culprit.
    }
    for (std::size_t i = 0; i < programs.size(); ++i) {
      if (found.empty()) {
        check_alone(seeds[i], programs[i]);
      } else if (found[i] == expected[i]) {
        ++agreeing_;
      } else {
        fail(seeds[i], programs[i]);
      }
    }
  }

  void check_alone(std::uint64_t seed, const Program& program) try {
    if (difference(program, {NoCache})) return fail(seed, program);
    ++agreeing_;
  } catch (const Interpreter::Invalid&) {  // NOLINT(bugprone-empty-catch): it is not counted as agreeing.
  }

  void fail(std::uint64_t seed, const Program& program) {
    say(fmt::format("The program of seed {} is wrong.", seed));
    if (failures_++ < most_reduced) say(fmt::format("Seed {}, reduced: {}", seed, reduced_report(program)));
  }

  const std::uint64_t first_;
  const std::uint64_t count_;
  const Device device_ = Device::current();
  std::atomic<std::uint64_t> taken_ = 0;
  std::atomic<std::uint64_t> agreeing_ = 0;
  std::atomic<int> failures_ = 0;
  std::vector<std::atomic<std::uint64_t>> in_hand_;  ///< For each worker.
  std::mutex printing_;
};

bool has(const Node& node, Kind kind) {
  return node.kind == kind || std::ranges::any_of(node.parts, [&](const Node& part) { return has(part, kind); });
}

}  // namespace

TEST_CASE("random programs agree with the interpreter") { Campaign{0, 1500}.check(); }

TEST_CASE("many random programs agree with the interpreter", "[.long][programs]") {
  const auto [first, count] = test::long_run(100'000);
  Campaign{first, count}.check();
}

TEST_CASE("random programs assemble") {
  const test::ScopedVariable no_warnings{"CUTE_LOG_LEVEL", "off"};
  for (int seed = 2000; seed < 2200; ++seed) CHECK(assemble(generate(seed)) > 0);
}

TEST_CASE("random programs have every kind of node") {
  std::vector<Program> programs;
  for (int seed = 0; seed < 1000; ++seed) programs.push_back(generate(seed));
  for (int kind = 0; kind <= static_cast<int>(Kind::Require); ++kind) {
    CAPTURE(kind);
    CHECK(std::ranges::any_of(programs, [&](const Program& p) { return has(p.body, static_cast<Kind>(kind)); }));
  }
}

TEST_CASE("a failing program is reduced to a few lines") {
  // The planted fault takes each maximum for a minimum.
  const std::function<void(Node&)> plant = [&](Node& node) {
    if (node.kind == Kind::Max) node.kind = Kind::Min;
    std::ranges::for_each(node.parts, plant);
  };
  const auto shows_fault = [&](const Program& program) {
    Program faulty = program;
    plant(faulty.body);
    try {
      return interpret(faulty) != interpret(program);
    } catch (const Interpreter::Invalid&) {
      return false;
    }
  };
  int reduced = 0;
  for (int seed = 0; reduced < 10; ++seed) {
    const Program program = generate(seed);
    if (!shows_fault(program)) continue;
    const Program small = reduce(program, shows_fault);
    CAPTURE(to_string(small));
    CHECK(shows_fault(small));
    CHECK(test::occurrences(to_string(small), "\n") <= 8);
    ++reduced;
  }
}
