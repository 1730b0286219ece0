# Each example checks its own result, and is a test.
function(cutejit_example name source)
  cutejit_program(${name} ${source})
  add_test(NAME example.${name} COMMAND ${name} ${ARGN})
  set_tests_properties(example.${name} PROPERTIES ENVIRONMENT CUTE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

# The examples' own code runs once, while tracing, so optimising it would only slow the build.
add_compile_options(-O0)

add_library(cutejit_example_gemm STATIC hopper_gemm_kernel.cpp gemm_problem.cpp gemm_program.cpp)
target_include_directories(cutejit_example_gemm PUBLIC .)
target_link_libraries(cutejit_example_gemm PUBLIC cutejit::cutejit PRIVATE CLI11::CLI11)
set_source_files_properties(gemm_problem.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(hopper_gemm_kernel.cpp PROPERTIES COMPILE_OPTIONS -O2) # The benchmark times its trace.
set_target_properties(cutejit_example_gemm PROPERTIES POSITION_INDEPENDENT_CODE ON)

cutejit_example(hello 01_hello.cpp)
cutejit_example(vector_add 02_vector_add.cpp)
cutejit_example(swiglu 03_swiglu.cpp)
cutejit_example(transpose 04_transpose.cpp)
cutejit_example(reduction 05_reduction.cpp)
cutejit_example(gemm_simt 06_gemm_simt.cpp --m 150 --n 100 --k 70)
cutejit_example(gemm_tensor_cores 07_gemm_tensor_cores.cpp)
cutejit_example(gemm_ampere 08_gemm_ampere.cpp)
cutejit_example(gemm_tma 09_gemm_tma.cpp --k 333)
cutejit_example(gemm_specialised 10_gemm_specialised.cpp --n 555 --k 333)
cutejit_example(gemm_hopper 11_gemm_hopper.cpp --m 700 --n 555 --k 333)
cutejit_example(gemm_blackwell 12_gemm_blackwell.cpp --m 700 --n 555 --k 333)
cutejit_example(query query/query.cpp)
cutejit_example(demo demo.cpp)
foreach(name gemm_simt gemm_tensor_cores gemm_ampere gemm_tma gemm_specialised gemm_hopper gemm_blackwell demo)
  target_link_libraries(${name} PRIVATE cutejit_example_gemm)
endforeach()

add_library(cutejit_example_llama STATIC llama/model.cpp llama/config.cpp llama/weights.cpp)
target_link_libraries(cutejit_example_llama PUBLIC cutejit::cutejit PRIVATE nlohmann_json::nlohmann_json)
set_target_properties(cutejit_example_llama PROPERTIES POSITION_INDEPENDENT_CODE ON)
cutejit_program(llama llama/main.cpp)
target_link_libraries(llama PRIVATE cutejit_example_llama)
set_source_files_properties(llama/weights.cpp PROPERTIES COMPILE_OPTIONS -O2) # It may round billions of numbers.

cutejit_export(example_kernels FUNCTIONS scale linear_gelu rms_norm SOURCES export/kernels.cpp SHARED)
cutejit_export(example_attention FUNCTIONS attend attend_backward SOURCES export/attention.cpp SHARED)
add_executable(exported_c export/main.c)
target_link_libraries(exported_c PRIVATE example_kernels ${CMAKE_DL_LIBS})
add_test(NAME example.exported_c COMMAND exported_c)
set_tests_properties(example.exported_c PROPERTIES SKIP_RETURN_CODE 77)
install(TARGETS example_kernels example_attention exported_c COMPONENT bundle EXCLUDE_FROM_ALL)
install(DIRECTORY . DESTINATION share/examples COMPONENT bundle EXCLUDE_FROM_ALL)

find_package(MPI QUIET COMPONENTS C)
if(MPI_FOUND)
  add_executable(tensor_parallel integration/tensor_parallel.cpp)
  target_compile_definitions(tensor_parallel PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_link_libraries(tensor_parallel PRIVATE cutejit::cutejit MPI::MPI_C ${CMAKE_DL_LIBS})
  add_test(NAME example.tensor_parallel COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:tensor_parallel>)
  set_tests_properties(example.tensor_parallel PROPERTIES
    ENVIRONMENT "CUTE_DEVICE=emulator;CUTE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache"
    PASS_REGULAR_EXPRESSION "right on 2 ranks, with [01] compiles")
endif()
