# A user's project. With CUTEJIT_URL it fetches CuteJIT, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)

if(CUTEJIT_URL)
  include(FetchContent)
  FetchContent_Declare(cutejit GIT_REPOSITORY ${CUTEJIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cutejit)
else()
  find_package(cutejit 0.1 REQUIRED) # A project that was written for an older version takes a later one.
endif()

# consume.sh takes readme.cpp from the README.
foreach(name readme ready_gemm)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE cutejit::cutejit)
  target_compile_options(${name} PRIVATE -O0 -Wall -Wextra -Werror)
endforeach()
