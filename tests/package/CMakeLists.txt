# Each way into a user's program.
set(consume ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh)
add_test(NAME consumer.tarball COMMAND ${consume} tarball ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})
# It builds the library again, with this build's settings. That is quick only with ccache.
add_test(NAME consumer.git COMMAND ${consume} git ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${PROJECT_VERSION}
  "-DCMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH}" -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
  -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
  -DCMAKE_CXX_FLAGS_RELEASE=${CMAKE_CXX_FLAGS_RELEASE} -DCMAKE_COMPILE_WARNING_AS_ERROR=${CMAKE_COMPILE_WARNING_AS_ERROR})
# Another version of CMake orders the flags differently, and then ccache finds nothing.
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
set_tests_properties(consumer.git PROPERTIES TIMEOUT 1500 ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${cmake_folder})

add_test(NAME tvm_ffi COMMAND ${CUTEJIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/tvm_ffi_module.py $<TARGET_FILE:example_kernels>)

find_file(CUTEJIT_SHARED_LLVM libLLVM.so.22.1 PATH_SUFFIXES lib)
if(CUTEJIT_CUTLASS_INCLUDE AND CUTEJIT_SHARED_LLVM)
  foreach(order CUTE_FIRST CUTE_LAST)
    add_executable(beside_${order} beside_cute.cpp)
    target_compile_definitions(beside_${order} PRIVATE ${order})
    target_compile_options(beside_${order} PRIVATE -O0)
    target_include_directories(beside_${order} SYSTEM PRIVATE
      ${CUTEJIT_CUTLASS_INCLUDE} ${CUTEJIT_CUDA_INCLUDE} ${CUTEJIT_CUDA_INCLUDE}/cccl)
    target_link_libraries(beside_${order} PRIVATE cutejit::cutejit ${CMAKE_DL_LIBS})
    add_test(NAME beside.${order} COMMAND beside_${order} ${CUTEJIT_SHARED_LLVM})
  endforeach()
endif()

set(mistakes ${CUTEJIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/mistakes.py ${PROJECT_SOURCE_DIR}/include)
add_test(NAME mistakes COMMAND ${mistakes} ${CMAKE_CXX_COMPILER})

find_program(CUTEJIT_CLANG clang++)
if(CUTEJIT_CLANG)
  list(TRANSFORM CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -isystem OUTPUT_VARIABLE standard_library)
  add_test(NAME clang_headers COMMAND ${CUTEJIT_CLANG} -std=c++20 -Wall -Wextra -Werror -fsyntax-only ${standard_library}
    -I${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/examples/export/kernels.cpp)
  add_test(NAME mistakes.clang COMMAND ${mistakes} ${CUTEJIT_CLANG} ${standard_library})
  add_test(NAME doc_comments COMMAND ${CUTEJIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/doc_comments.py
    ${PROJECT_SOURCE_DIR}/include ${standard_library} -isystem${LLVM_INSTALL_PREFIX}/include)
endif()

# nvcc has a front end of its own. These sources use most of the language between them.
find_program(CUTEJIT_NVCC nvcc)
if(CUTEJIT_NVCC)
  foreach(source examples/hopper_gemm_kernel examples/08_gemm_ampere examples/export/kernels tests/api/control_flow
      tests/package/under_nvcc)
    string(MAKE_C_IDENTIFIER ${source} name)
    add_test(NAME nvcc.${name} COMMAND ${CUTEJIT_NVCC} -std=c++20 -ccbin ${CMAKE_CXX_COMPILER} -Werror all-warnings
      -I${PROJECT_SOURCE_DIR}/include -I${CUTEJIT_CUDA_INCLUDE} -x cu -c ${PROJECT_SOURCE_DIR}/${source}.cpp -o ${name}.o)
  endforeach()
endif()
