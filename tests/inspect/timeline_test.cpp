// Timelines: what kernels record, and `cutejit profile`.
#include <cutejit/kernels.hpp>
#include <cutejit/runtime/export.hpp>

#include "support/sample.hpp"

#include <nlohmann/json.hpp>

#include <csignal>
#include <map>

using namespace cute;
using nlohmann::json;
using std::string;
using std::vector;
using test::Sample;

namespace {

/// The slices of each track by its name, in order, such as "(a sync_threads)": a range has brackets round what it
/// holds.
using Tracks = std::map<string, string>;

Tracks tracks_of(const json& trace) {
  Tracks tracks;
  string* text = nullptr;
  vector<double> ends;
  const auto close_until = [&](double time) {
    for (; !ends.empty() && ends.back() <= time; ends.pop_back()) *text += ')';
  };
  for (const json& event : trace.at("traceEvents")) {
    const string name = event.at("name");
    if (name == "thread_name") {
      close_until(INFINITY);
      text = &tracks[event.at("args").at("name")];
    }
    if (event.at("ph") != "X" || event.at("cat") == "kernel") continue;
    const double begin = event.at("ts");
    const double end = begin + event.at("dur").get<double>();
    constexpr double rounding = 1e-6;
    close_until(begin + rounding);
    CHECK((end >= begin && (ends.empty() || end <= ends.back() + rounding)));
    *text += text->empty() ? "" : " ";
    *text += event.at("cat") == "range" ? '(' + name : name.substr(0, name.find(" at "));
    if (event.at("cat") == "range") ends.push_back(end);
  }
  close_until(INFINITY);
  return tracks;
}

/// The traces of `launches` launches of `body`, in their order.
vector<json> recorded(Options options, const LaunchConfig& config, const std::function<void()>& body,
                      int launches = 1) {
  const test::TemporaryFolder folder;
  const auto function = compile(jit("test", [&] { launch(config, body); }), options.set(ProfileDir{folder.path()}));
  CHECK(!function.cubin().empty());
  for (int i = 0; i < launches; ++i) function();
  vector<json> traces;
  for (const string& name : folder.names()) traces.push_back(json::parse(test::read_file(folder.path() / name)));
  return traces;
}

const json& launch_of(const json& trace, int number = 0) { return trace.at("otherData").at("launches").at(number); }

/// A run of `cutejit profile`.
struct Profile {
  Profile(vector<string> flags, const vector<string>& program) {
    const auto file = sample.dumps.path() / "a 'trace'.json";
    flags.insert(flags.begin(), {"profile", "--out", file});
    flags.emplace_back("--");
    flags.insert(flags.end(), program.begin(), program.end());
    outcome = Sample::tool(flags);
    if (std::filesystem::exists(file)) trace = json::parse(test::read_file(file));
  }
  explicit Profile(const string& how, vector<string> flags = {})
      : Profile(std::move(flags), {test::program("profiled"), how}) {}

  Sample sample;
  test::Outcome outcome;
  json trace;
};

}  // namespace

TEST_CASE("ranges leave nothing behind unless their kernel is profiled, and the cache tells the two apart") {
  const Sample sample;
  const auto function = jit("scale", [](Tensor<float> x, bool with_ranges) {
    launch({.block = 32}, [&] {
      const auto load = [&] { return x(thread_idx().x) * 2; };
      const Float32 doubled = with_ranges ? profile_range("a $0 name", load) : load();
      sync_threads();
      x(thread_idx().x) = doubled;
    });
  });
  const auto x = zeros<float>({32});
  const ProfileDir folder{sample.dumps.path()};
  const auto profiled = compile(function, {folder}, x, true);
  CHECK_THAT(string{profiled.ptx()}, Says("%clock64") && !Says("a $0 name"));
  const auto plain = compile(function, x, false);
  CHECK_THAT(string{plain.ptx()}, !Says("%clock64"));
  CHECK(!plain.from_cache());
  CHECK(compile(function, {NoCache}, x, true).ptx() == plain.ptx());
  CHECK(compile(function, x, true).key() == plain.key());
  CHECK(compile(function, {folder, ProfileKernel{"another"}}, x, true).key() == plain.key());
  CHECK(compile(function, {folder, ProfileKernel{"scale"}}, x, true).key() == profiled.key());
  CHECK(compile(function, {folder, ProfileBlocks{"1"}}, x, true).key() != profiled.key());
  CHECK_THAT(error_of<ArgumentError>([&] { export_to_c(sample.dumps.path(), {profiled}); }), Says("record a timeline"));
  CHECK_THAT(error_of<TraceError>([] { test::trace_host([] { profile_range("host", [] {}); }); }), Says("launch"));
}

TEST_CASE("ranges nest, and end where a jump leaves them, in a function that is not inlined too") {
  const auto meet = noinline("meet", [] { profile_range("f", [] { sync_threads(); }); });
  const vector<json> traces = recorded({}, {.block = 32}, [&] {
    profile_range("all", [&] {
      for (auto i : range(5)) {
        profile_range("step", [&] {
          if_(i == 0, [] { continue_(); });
          profile_range("inner", [&] { if_(i == 2, [] { break_(); }); });
          meet();
        });
      }
      cp_async_wait(0);
      if_(thread_idx().x < 32, [] { return_(); });
    });
    sync_threads();
  });
  CHECK(tracks_of(traces.at(0)) ==
        Tracks{{"block 0, warp 0", "(all (step) (step (inner) (f sync_threads)) (step (inner)) cp_async_wait(0))"}});
}

TEST_CASE("options choose the blocks, warps, lane and launches of a timeline") {
  const LaunchConfig config{.grid = {2, 3}, .block = {16, 11}};
  const auto body = [] {
    if_(block_idx().y == 2, [] { profile_range("last row", [] {}); });
    if_(thread_rank() == 37, [] { profile_range("lane 5", [] {}); });
  };
  CHECK(tracks_of(recorded({ProfileBlocks{"4-, 1"}}, config, body).at(0)) ==
        Tracks{{"block 1, warps 0-3", ""},
               {"block 1, warps 4-5", ""},
               {"block 4, warps 0-3", "(last row)"},
               {"block 4, warps 4-5", "(last row)"},
               {"block 5, warps 0-3", "(last row)"},
               {"block 5, warps 4-5", "(last row)"}});
  CHECK(tracks_of(recorded({ProfileLane{5}}, config, body).at(0)) == Tracks{{"block 0, warp 0", ""},
                                                                            {"block 0, warp 1", "(lane 5)"},
                                                                            {"block 0, warps 2-3", ""},
                                                                            {"block 0, warps 4-5", ""}});
  CHECK(tracks_of(recorded({ProfileAllWarps}, config, body).at(0)).size() == 6);
  CHECK(recorded({}, config, body, 5).size() == 3);
  const vector<json> chosen = recorded({ProfileLaunches{"1,3-9"}, ProfileBlocks{"6"}}, config, body, 4);
  REQUIRE(chosen.size() == 2);
  CHECK(launch_of(chosen[1])["launch"] == 3);
  CHECK_THAT(launch_of(chosen[1])["not_recorded"], Says("none of the chosen blocks"));
  CHECK_THAT(error_of<ArgumentError>([&] { recorded({ProfileEvents{16'000'000}}, config, body); }),
             Says("fewer events"));
  for (const char* list : {"", "1,", "-1", "3-2", "1-2-3", "x", "99999999999999999999"})
    CHECK_THAT(error_of<ArgumentError>([&] { Options{ProfileBlocks{list}}; }), Says("not a list of numbers"));
}

TEST_CASE("a full track says so, and spares its neighbours") {
  const vector<json> traces = recorded({ProfileEvents{9}}, {.block = 64}, [] {
    if_(thread_idx().x < 32, [] {
      profile_range("loop", [] {
        for ([[maybe_unused]] auto i : range(100)) NamedBarrier{1, 32}.sync();
      });
    }).else_([] { profile_range("other", [] {}); });
  });
  const Tracks tracks = tracks_of(traces.at(0));
  CHECK(test::occurrences(tracks.at("block 0, warp 0"), "NamedBarrier::sync") == 8);
  CHECK_THAT(tracks.at("block 0, warp 0"), Says(") not recorded: the track is full"));
  CHECK(tracks.at("block 0, warp 1") == "(other)");
}

TEST_CASE("the marks of a main loop share their stores, and keep their order and the end of their track") {
  test::need_hopper();
  constexpr int ranges = 20;  // Their marks are more than one batch takes.
  const int events = GENERATE(5, 21, 1000);
  const auto body = [] {
    for (auto i : range(3)) {
      for (int j = 0; j < ranges; ++j) profile_range(std::to_string(j), [] {});
      wgmma_wait(0);
      if_(lane_idx() == 7 + i, [] { cp_async_wait(0); });
    }
  };
  string expected;
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < ranges; ++j) expected += '(' + std::to_string(j) + ") ";
    expected += i == 1 ? "wgmma_wait(0) cp_async_wait(0) " : "wgmma_wait(0) ";
  }
  const Tracks tracks = tracks_of(recorded({ProfileEvents{events}, ProfileLane{8}}, {.block = 128}, body).at(0));
  const string& found = tracks.at("block 0, warps 0-3");
  const std::size_t full = found.find(" not recorded");
  CHECK((full == string::npos) == (events == 1000));
  CHECK((full == string::npos ? found + ' ' == expected : expected.starts_with(found.substr(0, full))));
  // A track has room for at least the events that were asked for. A range is two.
  CHECK(test::occurrences(found, "(") >= std::min(events / 2, 3 * ranges));
}

TEST_CASE("on a GPU, a wait lasts as long as the warp that it waits for") {
  test::need_gpu();
  constexpr int delay_us = 200;
  const auto late_for = [](const std::function<void()>& meet) {
    if_(warp_idx() == 1, [] {
      const UInt64 end = global_timer() + delay_us * 1000;
      while_([&] { return global_timer() < end; }, [] {});
    });
    meet();
  };
  const vector<json> traces = recorded({ProfileAllWarps}, {.block = 64}, [&] {
    const Mbarrier barrier{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};
    if_(thread_idx().x == 0, [&] { barrier.init(64); });
    late_for([] { sync_threads(); });
    late_for([] { NamedBarrier{1, 64}.sync(); });
    late_for([] { sync_threads_count(true); });
    late_for([&] {
      barrier.arrive();
      barrier.wait(0);
    });
  });
  vector<double> waits;
  for (const json& event : traces.at(0).at("traceEvents")) {
    if (event.value("cat", "") == "wait") waits.push_back(event.at("dur"));
  }
  REQUIRE(waits.size() == 8);
  for (int i = 0; i < 4; ++i) {
    INFO("wait " << i);
    CHECK(waits[i] - waits[4 + i] > delay_us / 2.0);
  }
}

TEST_CASE("a timeline makes the Hopper GEMM and attention neither spill nor serialise their wgmmas") {
  const Options options{ProfileDir{"unused"}, GPUArch{"sm_90a"}};
  const auto matrix = describe<bfloat16_t>({4096, 4096});
  const auto heads = describe<bfloat16_t>({4, 16, 4096, GENERATE(64, 128)});
  const auto both = jit([&](Tensor<bfloat16_t> x, Tensor<bfloat16_t> q) {
    kernels::gemm(x, x, make_scratch<bfloat16_t>(x.shape()), kernels::choose_gemm({matrix, matrix, matrix}));
    kernels::attention(q, q, q, q, 1, kernels::choose_attention({heads, heads, heads, heads}));
  });
  const auto compiled = compile(both, options, matrix, heads);
  CHECK_THAT(compiled.graph(), Says("wgmma_wait(1)", "consumer_wait in hopper.hpp:"));
  for (const KernelReport& kernel : compiled.kernels()) {
    CAPTURE(kernel.warnings);
    CHECK(kernel.warnings.empty());
  }
}

TEST_CASE("profile names the waits of each role by their lines") {
  test::need_hopper();
  const Profile profile{"once", {"--blocks", "all"}};
  CHECK(profile.outcome.status == 0);
  CHECK_THAT(profile.outcome.output,
             Says("total_0", "1 launch, 2 blocks", "warp 0, producer", test::line_in("profiled", "the producer waits"),
                  "warps 4-7, consumer", test::line_in("profiled", "the consumer waits"), "wrote 1 launch") &&
                 !Says("\x1b"));
  CHECK((profile.outcome.output.find("only the order") != string::npos) == Device::current().is_emulator());
  const Tracks tracks = tracks_of(profile.trace);
  CHECK(tracks.size() == 6);
  CHECK(tracks.at("block 1, warps 1-3") == "sync_threads");
  CHECK(test::occurrences(tracks.at("block 1, warp 0, producer"), "producer_acquire") == 6);
  CHECK(test::occurrences(tracks.at("block 1, warps 4-7, consumer"), "consumer_wait (add \"</script><img src=x>\x1b") ==
        6);
  CHECK_THAT(profile.trace.dump(), Says("consumer_wait at " + test::line_in("profiled", "the consumer waits")));
}

TEST_CASE("profile follows graphs, threads and processes") {
  test::need_hopper();
  const Profile graph{"graph"};
  CHECK_THAT(graph.outcome.output, Says("wrote 1 launch", "its graph never ran"));
  CHECK(test::occurrences(tracks_of(graph.trace).at("block 0, warp 0, producer"), "producer_acquire") == 6);

  const Profile several{vector<string>{"--events", "9"},
                        {"sh", "-c", R"("$0" threads & "$0" once; wait)", test::program("profiled")}};
  CHECK_THAT(several.outcome.output, Says("3 launches, 1 block", "3 tracks filled up", "wrote 3 launches"));
  std::map<int, int> processes;
  for (const json& event : several.trace.at("traceEvents")) {
    if (event.at("name") == "thread_name") processes[event.at("tid")] = event.at("pid");
  }
  CHECK(processes.size() == 9);
  CHECK(processes.rbegin()->second == 3);
}

TEST_CASE("profile keeps what a failing program recorded, and says why there is nothing") {
  test::need_hopper();
  const Profile crash{"crash"};
  CHECK(crash.outcome.status == 128 + SIGABRT);
  CHECK(tracks_of(crash.trace).size() == 3);
  CHECK_THAT(Profile{"fault"}.outcome.output, Says("faulty_0", "without a timeline: it failed", "wrote 1 launch"));
  const Profile nothing{"never"};
  CHECK(nothing.outcome.status == 1);
  CHECK_THAT(nothing.outcome.output, Says("launched no kernel"));
  CHECK(nothing.trace.at("traceEvents").empty());
  CHECK_THAT((Profile{"once", {"--kernel", "other"}}.outcome.output), Says("no launch that --kernel"));
  CHECK_THAT((Profile{"once", {"--blocks", "2-1"}}.outcome.output), Says("--blocks", "not a list"));
  CHECK_THAT(Sample::tool({"profile", "--out", crash.sample.dumps.path(), "--", "true"}).output, Says("cannot write"));
}

TEST_CASE("a report lists the lines that spill, and no other use of local memory") {
  const test::TemporaryFolder folder;
  const string loads = test::line(4);
  const auto function = jit("f", [](Tensor<float> x, int count) {
    launch({.block = 32}, [&] {
      const auto held = make_fragment<float>({count});
      for (int i = 0; i < count; ++i) held(i) = x(thread_idx().x + 32 * i);
      sync_threads();
      if (count == 8) x(thread_idx().x) = held(thread_idx().x % count);
      for (int i = 0; i < count; ++i) x(thread_idx().x + 32 * i) += held(count - 1 - i);
    });
  });
  const auto page = [&](int count) {
    const auto dir = folder.path() / std::to_string(count);
    compile(function, {ReportDir{dir}, PtxasOptions{"--maxrregcount=24"}}, describe<float>({4096}), count);
    return test::read_file(dir / "f/report.html");
  };
  CHECK_THAT(page(60), Says("id=\"spills\"", loads + "<td>f_0<td>"));
  CHECK_THAT(page(8), Says("STL") && !Says("id=\"spills\""));
}
