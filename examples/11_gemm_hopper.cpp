// Runs the GEMM of hopper_gemm_kernel.cpp, the ladder's last step, and checks it.
#include "gemm_program.hpp"
#include "hopper_gemm_kernel.hpp"

int main(int argc, char** argv) {
  return run_gemm_program(argc, argv, "clusters and persistent tiles", call_of(hopper_gemm));
}
