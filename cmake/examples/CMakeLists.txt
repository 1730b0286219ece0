# Builds the examples of an installed CuteJIT, with nothing but that install. From any folder:
#   cmake -S PREFIX/share/cutejit/examples -B examples && cmake --build examples && ctest --test-dir examples
# A copy of this folder also needs -DCMAKE_PREFIX_PATH=PREFIX.
cmake_minimum_required(VERSION 3.25)
project(cutejit_examples C CXX)

find_package(cutejit REQUIRED HINTS ${CMAKE_CURRENT_SOURCE_DIR}/../../..)

# Some examples parse a command line or JSON. Those two libraries are only headers, which come with the examples.
foreach(library CLI11::CLI11 nlohmann_json::nlohmann_json)
  add_library(${library} INTERFACE IMPORTED)
  target_include_directories(${library} INTERFACE ${CMAKE_CURRENT_SOURCE_DIR}/third_party)
endforeach()

function(cutejit_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE cutejit::cutejit)
endfunction()

enable_testing()
include(programs.cmake)
