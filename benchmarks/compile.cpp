// Compile times, as ratios within one run.
#include <cutejit/kernels/attention.hpp>
#include <cutejit/runtime/compile_async.hpp>

#include "hopper_gemm_kernel.hpp"
#include "suites.hpp"
#include "temporary_folder.hpp"

#include <unistd.h>

#include <iostream>
#include <thread>

using namespace cutejit;

namespace {

namespace fs = std::filesystem;

const Options for_hopper{GPUArch{"sm_90a"}};
const Options cold{GPUArch{"sm_90a"}, NoCache};

Array<bfloat16_t> matrix() { return describe<bfloat16_t>({4096, 4096}); }

void against_assembler(const Report& report) {
  std::vector<std::array<double, 3>> runs;
  for (int i = 0; i < 11; ++i) {
    std::vector<StageTime> stages;
    const double total =
        microseconds_for([&] { stages = compile(hopper_gemm, cold, matrix(), matrix(), matrix()).stage_times(); });
    const double assembler = std::ranges::find(stages, "assemble", &StageTime::stage)->milliseconds * 1000;
    runs.push_back({total / assembler, total, assembler});
  }
  std::ranges::sort(runs);
  report({"cold_gemm_vs_assembler", "the assembler alone", runs[5][1], runs[5][2]});
}

void disk_hit(const Report& report) {
  const bench::TemporaryFolder folder;
  const auto in_new_process = [&](const char* no_cache) {
    return std::stod(
        output_of({this_program(), "--first-gemm"}, {{"CUTE_CACHE_DIR", folder.path()}, {"CUTE_NO_CACHE", no_cache}}));
  };
  in_new_process("0");
  const auto [hit_us, cold_us] =
      interleave(7, [&] { return in_new_process("0"); }, [&] { return in_new_process("1"); });
  report({"disk_hit_gemm", "a cold compile", hit_us, cold_us});
}

void in_parallel(const Report& report) {
  const unsigned count = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  const auto all = [&](bool at_once) {
    std::vector<std::future<Compiled<Tensor<bfloat16_t>, Tensor<bfloat16_t>, Tensor<bfloat16_t>>>> futures;
    for (unsigned i = 0; i < count; ++i) {
      futures.push_back(compile_async(hopper_gemm, cold, matrix(), matrix(), matrix()));
      if (!at_once) futures.back().wait();
    }
    for (auto& future : futures) future.get();
  };
  const auto [together, in_turn] = interleave(
      3, [&] { return microseconds_for([&] { all(true); }); }, [&] { return microseconds_for([&] { all(false); }); });
  report({"parallel_" + std::to_string(count), "one after another", together, in_turn});
}

void compile_attention(int count) {
  const auto attend = jit("attend", [](Tensor<bfloat16_t> x, int kernel_count) {
    for (int i = 0; i < kernel_count; ++i) kernels::attention(x, x, x, x, 1, {.tma = true, .aligned = true});
  });
  compile(attend, cold, describe<bfloat16_t>({1, 16, 4096, 128}), count);
}

void ten_times_the_graph(const Report& report) {
  const auto timed = [](int count) { return microseconds_for([&] { compile_attention(count); }); };
  const double one = std::min(timed(1), timed(1));
  report({"attention_x10", "10 times one", timed(10), 10 * one});

  const auto peak = [](const char* count) {
    return std::stod(output_of({this_program(), "--attention-memory", count}));
  };
  std::cout << "  attention_x10 raises the peak of memory by " << peak("10") << " MiB, and one by " << peak("1")
            << '\n';
}

void host_build(const Report& report) {
  if (!fs::exists(CUTEJIT_CUTLASS_INCLUDE "/cute/tensor.hpp")) {
    std::cout << "  host_build is skipped: it needs CUTLASS's headers.\n";
    return;
  }
  const auto timed = [](const std::vector<std::string>& more) {
    std::vector<std::string> command{"g++", "-std=c++20", "-O0", "-w", "-c", "-o", "/dev/null"};
    command.insert(command.end(), more.begin(), more.end());
    return [command] { return microseconds_for([&] { output_of(command); }); };
  };
  const auto [ours_us, peer_us] = interleave(
      5, timed({"-I", install_root() / "include", install_root() / "share/tests/api/first_kernel.cpp"}),
      timed({"-I", CUTEJIT_CUTLASS_INCLUDE, "-I", CUTEJIT_CUDA_INCLUDE, "-I",
             std::string{CUTEJIT_CUDA_INCLUDE} + "/cccl", "-include", "cute/tensor.hpp", "-xc++", "/dev/null"}));
  report({"host_build", "including CuTe", ours_us, peer_us});
}

}  // namespace

double time_first_gemm() {
  const auto x = matrix();  // It opens the device, which is left out.
  return microseconds_for([&] { compile(hopper_gemm, for_hopper, x, x, x); });
}

double attention_memory(int count) {
  matrix();
  const double before = peak_mebibytes();
  compile_attention(count);
  return peak_mebibytes() - before;
}

void compile_suite(const Report& report) {
  against_assembler(report);
  disk_hit(report);
  in_parallel(report);
  ten_times_the_graph(report);
  host_build(report);
  Device::current().is_emulator()
      ? void(std::cout << "  cold_vector_add and cold_gemm are skipped: Triton needs a GPU.\n")
      : python_suite("compile", report);
}
