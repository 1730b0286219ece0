cmake_minimum_required(VERSION 3.25)
include(cmake/Version.cmake)
project(cutejit VERSION ${cutejit_version} LANGUAGES C CXX)

option(CUTEJIT_BUILD_EXAMPLES "Build the examples, which need no more than the library does" ${PROJECT_IS_TOP_LEVEL})
option(CUTEJIT_BUILD_PROGRAMS "Build the examples, benchmarks and tests, which need Catch2, Python and nvdisasm" OFF)
option(CUTEJIT_FUZZ "Build only the fuzzer, with Clang" OFF)

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
add_compile_options(-Wall -Wextra)

if(CUTEJIT_FUZZ)
  add_subdirectory(tests/fuzz)
  return()
endif()

add_subdirectory(src)
include(cmake/CutejitExport.cmake)
include(cmake/Install.cmake)

if(CUTEJIT_BUILD_EXAMPLES OR CUTEJIT_BUILD_PROGRAMS)
  enable_testing()
  add_subdirectory(examples)
endif()

if(CUTEJIT_BUILD_PROGRAMS)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share ${PROJECT_BINARY_DIR}/bin)
  # NVIDIA's CuTe, for the tests and the benchmark that include it.
  find_path(CUTEJIT_CUTLASS_INCLUDE cute/tensor.hpp)
  add_subdirectory(benchmarks)
  add_subdirectory(tests)
  include(cmake/Tidy.cmake)
endif()
