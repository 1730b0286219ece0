// The benchmark's suites. Each compares us with a peer, interleaved in one process, on the same data.
#pragma once

#include <cutejit/cute.hpp>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>

/// The same race, run in another way.
struct Variant {
  std::string name;
  double ours_us = 0;
  double peer_us = 0;
};

struct Measurement {
  std::string name;
  std::string peer;
  double ours_us = 0;
  double peer_us = 0;
  double relative_error = 0;
  std::string peer_version{};
  std::vector<Variant> variants{};
};

/// What `--seed` says. Suites draw their shapes from it.
inline std::uint64_t chosen_seed = 1;

using Report = std::function<void(const Measurement&)>;

void gemm_suite(const Report& report);
void gemm_other_suite(const Report& report);
void gemm_any_suite(const Report& report);
void gemm_awkward_suite(const Report& report);
void gemm_prepared_suite(const Report& report);
void gemm_random_suite(const Report& report);
void gemm_fused_suite(const Report& report);
void gemm_fp8_suite(const Report& report);
void gemm_types_suite(const Report& report);
void gemm_block_scaled_suite(const Report& report);
void gemm_microscaled_suite(const Report& report);
void gemm_int4_suite(const Report& report);
void ladder_suite(const Report& report);
void memory_suite(const Report& report);
void plain_code_suite(const Report& report);
void profile_suite(const Report& report);
void emulator_suite(const Report& report);
void compile_suite(const Report& report);
void scaling_suite(const Report& report);
void launch_suite(const Report& report);
void lookup_suite(const Report& report);

/// Runs a suite of the folder `peers`, whose peers only PyTorch or Triton offers.
void python_suite(const std::string& suite, const Report& report);

// A child of `compile_suite` does just one of these.
/// The microseconds that compiling the Hopper GEMM takes.
double time_first_gemm();
/// The MiB that compiling `count` attention kernels in one function adds to the peak of resident memory.
double attention_memory(int count);

/// A child of `scaling_suite` compiles `count` pieces of one kind, for the emulator or as far as PTX.
struct Cost {
  double microseconds = 0;
  double mebibytes = 0;  ///< What it adds to the peak of resident memory.
};
Cost cost_of_compiling(const std::string& kind, int count, bool for_gpu);

/// A child of `emulator_suite`: the MiB that the checks of this many threads, on 32 KiB of data, add to the peak of
/// resident memory.
double memory_of_checks(int threads);

/// The most resident memory that this process has had.
double peak_mebibytes();

/// The folder that holds bin, lib, include and share.
inline std::filesystem::path install_root() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

/// This program, for what must be measured in a new process.
inline std::string this_program() { return install_root() / "bin/cutejit-bench"; }

/// What a program, run with no shell, writes to stdout. Throws if it fails.
std::string output_of(std::vector<std::string> command, const std::map<std::string, std::string>& variables = {});

inline double microseconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

/// The median microseconds of each. They take turns, and take turns going first, since a GPU slows as it warms.
inline std::pair<double, double> interleave(int rounds, const std::function<double()>& ours,
                                            const std::function<double()>& peer) {
  std::array<std::vector<double>, 2> times;
  for (int round = 0; round < rounds; ++round) {
    for (const int side : {round % 2, 1 - round % 2}) times[side].push_back(side == 0 ? ours() : peer());
  }
  for (std::vector<double>& side : times) std::ranges::sort(side);
  return {times[0][rounds / 2], times[1][rounds / 2]};
}
