# A user's project. With CUTEJIT_URL it fetches CuteJIT, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.25)
project(consumer C CXX)

if(CUTEJIT_URL)
  include(FetchContent)
  FetchContent_Declare(cutejit GIT_REPOSITORY ${CUTEJIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(cutejit)
else()
  find_package(cutejit 0.1 REQUIRED)
endif()

add_executable(app ${EXAMPLES}/02_vector_add.cpp)
target_link_libraries(app PRIVATE cutejit::cutejit)
target_compile_options(app PRIVATE -Wall -Wextra -Werror)
