// The `main` of a program that runs one GEMM at the size that its flags give, checks it, and on a GPU times it.
#pragma once

#include "gemm_problem.hpp"

#include <functional>

/// Returns what launches the GEMM on this problem.
using PrepareGemm = std::function<std::function<void()>(const GemmProblem& problem)>;

/// For a jit function of A, B and C that needs no preparing. It must outlive the result.
PrepareGemm call_of(const auto& gemm) {
  return
      [&](const GemmProblem& problem) { return [&] { gemm(problem.a.device, problem.b.device, problem.c.device); }; };
}

/// Returns the exit status. The help names the `instructions`.
int run_gemm_program(int argc, char** argv, const std::string& instructions, const PrepareGemm& prepare,
                     const std::function<cute::Device()>& choose_device = cute::Device::current);
