# A project that was written for release 0.1: the programs of that release, unchanged, and an installed CuteJIT.
cmake_minimum_required(VERSION 3.25)
project(release_programs C CXX)

set(archive ${CMAKE_CURRENT_SOURCE_DIR}/../programs-0.1.tar.gz)
file(SHA256 ${archive} digest)
if(NOT digest STREQUAL 769c0ae5e986615ac16ca7d961b571a463c52c9f29f2c08dcc193b6841b1800f)
  message(FATAL_ERROR "${archive} has changed. Mend the library, and not the programs of a release.")
endif()
set(release ${PROJECT_BINARY_DIR}/release)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${release})

find_package(cutejit 0.1 REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(MPI REQUIRED COMPONENTS C) # Without it, the release's list leaves an example out.
find_program(nvcc nvcc REQUIRED)
add_compile_options(-Wall -Wextra -Werror)
enable_testing()

function(cutejit_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE cutejit::cutejit)
endfunction()

add_subdirectory(${release}/examples examples)

foreach(name first_kernel control_flow compile_options)
  cutejit_program(${name} ${release}/tests/api/${name}.cpp)
  add_test(NAME api.${name} COMMAND ${name})
endforeach()

add_test(NAME example.cuda_graph_compiles COMMAND ${nvcc} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER} -I${CUDA_INCLUDE}
  -I${cutejit_ROOT}/include -c ${release}/examples/integration/cuda_graph.cu)
