// Runs the GEMM of ladder/specialised.hpp, and checks it.
#include "gemm_program.hpp"
#include "ladder/specialised.hpp"

int main(int argc, char** argv) {
  return run_gemm_program(argc, argv, "a producer warp and two consumers", call_of(ladder::specialised_gemm));
}
