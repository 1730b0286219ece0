cutejit_program(cutejit-bench main.cpp gemm.cpp gemm_any.cpp gemm_types.cpp memory.cpp plain_code.cpp profile.cpp
  ladder.cpp launch.cpp lookup.cpp compile.cpp scaling.cpp emulator.cpp)
target_link_libraries(cutejit-bench PRIVATE cutejit_example_gemm CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_include_directories(cutejit-bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cutejit-bench SYSTEM PRIVATE ${CUTEJIT_CUDA_INCLUDE} ${CUTEJIT_CUDA_INCLUDE}/cccl)
set_source_files_properties(main.cpp gemm.cpp gemm_any.cpp gemm_types.cpp memory.cpp plain_code.cpp profile.cpp
  ladder.cpp gemm_model/main.cpp gemm_model/sweep.cpp compile.cpp scaling.cpp bridge.cpp PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(compile.cpp PROPERTIES COMPILE_DEFINITIONS
  "CUTEJIT_CUTLASS_INCLUDE=\"${CUTEJIT_CUTLASS_INCLUDE}\";CUTEJIT_CUDA_INCLUDE=\"${CUTEJIT_CUDA_INCLUDE}\"")

# It holds a copy of the library's model, to try other constants on.
cutejit_program(cutejit-gemm-model gemm_model/main.cpp gemm_model/sweep.cpp gemm_model/fit.cpp ../src/kernels/gemm_model.cpp)
target_link_libraries(cutejit-gemm-model PRIVATE CLI11::CLI11 ${CMAKE_DL_LIBS})
target_include_directories(cutejit-gemm-model PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cutejit-gemm-model SYSTEM PRIVATE ${CUTEJIT_CUDA_INCLUDE} ${CUTEJIT_CUDA_INCLUDE}/cccl)

# The peers of the suite plain_code: machine code for Hopper, and PTX for other GPUs.
find_program(CUTEJIT_NVCC nvcc)
if(CUTEJIT_NVCC)
  set(fatbin ${PROJECT_BINARY_DIR}/lib/plain_kernels.fatbin)
  add_custom_command(OUTPUT ${fatbin} DEPENDS plain_kernels.cu
    COMMAND ${CUTEJIT_NVCC} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER} -Werror all-warnings -I${CUTEJIT_CUDA_INCLUDE} --fatbin
      -gencode arch=compute_90,code=sm_90 -gencode arch=compute_80,code=compute_80
      ${CMAKE_CURRENT_SOURCE_DIR}/plain_kernels.cu -o ${fatbin})
  target_sources(cutejit-bench PRIVATE ${fatbin})
  install(FILES ${fatbin} DESTINATION lib COMPONENT bundle EXCLUDE_FROM_ALL)
endif()

add_library(cutejit-bench-bridge MODULE bridge.cpp)
target_link_libraries(cutejit-bench-bridge PRIVATE cutejit_example_gemm cutejit_example_llama)
add_dependencies(cutejit-bench cutejit-bench-bridge)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/peers ${PROJECT_BINARY_DIR}/share/peers SYMBOLIC)
install(TARGETS cutejit-bench-bridge LIBRARY DESTINATION lib COMPONENT bundle EXCLUDE_FROM_ALL)
install(DIRECTORY peers DESTINATION share COMPONENT bundle EXCLUDE_FROM_ALL)
