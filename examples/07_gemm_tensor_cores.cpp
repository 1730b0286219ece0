// Runs the GEMM of ladder/tensor_cores.hpp, and checks it.
#include "gemm_program.hpp"
#include "ladder/tensor_cores.hpp"

int main(int argc, char** argv) { return run_gemm_program(argc, argv, "mma.sync", call_of(ladder::tensor_core_gemm)); }
