// Runs the GEMM of ladder/simt.hpp, and checks it.
#include "gemm_program.hpp"
#include "ladder/simt.hpp"

int main(int argc, char** argv) {
  return run_gemm_program(argc, argv, "tiles on the ordinary cores", call_of(ladder::simt_gemm<cute::bfloat16_t>));
}
