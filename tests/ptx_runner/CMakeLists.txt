# An interpreter of PTX text, which checks the code generator where there is no GPU to do it. runner.hpp says more.
file(GLOB runner_sources CONFIGURE_DEPENDS *.cpp instructions/*.cpp)
add_library(ptx_runner STATIC ${runner_sources})
target_include_directories(ptx_runner PUBLIC .)
target_compile_options(ptx_runner PRIVATE -O1 -ffp-contract=off)
set_target_properties(ptx_runner PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

file(GLOB runner_tests CONFIGURE_DEPENDS tests/*.cpp)
add_executable(ptx-runner-tests ${runner_tests})
target_compile_options(ptx-runner-tests PRIVATE -O0)
target_link_libraries(ptx-runner-tests PRIVATE ptx_runner Catch2::Catch2WithMain)
catch_discover_tests(ptx-runner-tests DISCOVERY_MODE PRE_TEST TEST_PREFIX "ptx_runner: ")

# A libcuda.so.1 that runs kernels on it.
file(GLOB runner_driver_sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(ptx-runner-driver MODULE ${runner_driver_sources})
target_include_directories(ptx-runner-driver PRIVATE ..)
target_link_libraries(ptx-runner-driver PRIVATE ptx_runner test-stand-in-machine)
set_target_properties(ptx-runner-driver PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptx-runner)

# Adds the test ptx_runner.NAME, in which a program that checks its own result runs unchanged, on one GPU of a compute
# capability such as 10.0. The rest of the arguments are its command. Line info puts the PTX into each cubin.
function(cutejit_test_on_ptx_runner name capability)
  string(REPLACE "." "" sm ${capability})
  add_test(NAME ptx_runner.${name} COMMAND ${ARGN})
  set(variables LD_LIBRARY_PATH=$<TARGET_FILE_DIR:ptx-runner-driver> STAND_IN_GPUS=${sm} STAND_IN_MEMORY=1024
    CUTE_DEVICE=cuda CUTE_LINEINFO=1 CUTE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache PTX_RUNNER_LOG=1)
  set_tests_properties(ptx_runner.${name} PROPERTIES ENVIRONMENT "${variables}")
endfunction()

cutejit_test_on_ptx_runner(gemm_ampere_sm100 10.0 gemm_ampere --repeats 0)
cutejit_test_on_ptx_runner(gemm_ampere_sm120 12.0 gemm_ampere --repeats 0)
cutejit_test_on_ptx_runner(reduction_sm103 10.3 reduction)
cutejit_test_on_ptx_runner(gemm_blackwell 10.0 gemm_blackwell --m 900 --n 555 --k 70 --repeats 0)
cutejit_test_on_ptx_runner(conformance_sm100 10.0 cutejit-tests [sm100])
cutejit_test_on_ptx_runner(conformance_sm120 12.0 cutejit-tests [sm120])
