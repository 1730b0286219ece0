// Runs the GEMM of ladder/tma.hpp, and checks it.
#include "gemm_program.hpp"
#include "ladder/tma.hpp"

int main(int argc, char** argv) { return run_gemm_program(argc, argv, "TMA and wgmma", call_of(ladder::tma_gemm)); }
