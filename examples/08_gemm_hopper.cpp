// Runs the GEMM of hopper_gemm_kernel.cpp at any size, and checks it.
#include "gemm_program.hpp"
#include "hopper_gemm_kernel.hpp"

int main(int argc, char** argv) {
  return run_gemm_program(argc, argv, "TMA and wgmma", [](const GemmProblem& problem) {
    return [&problem] { hopper_gemm(problem.a.device, problem.b.device, problem.c.device); };
  });
}
