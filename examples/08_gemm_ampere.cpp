// Runs the GEMM of ladder/ampere.hpp, and checks it.
#include "gemm_program.hpp"
#include "ladder/ampere.hpp"

int main(int argc, char** argv) {
  return run_gemm_program(argc, argv, "cp.async stages and mma.sync", call_of(ladder::ampere_gemm));
}
