find_package(Catch2 3 REQUIRED)

# The tests name their sources by paths that hold in the folder `share`, of the build tree and of a bundle alike. So a
# test of what reads a source, such as a report or gdb, runs there, and never finds it in the checkout.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/tests=tests)

# One binary holds every test that runs kernels. CUTE_DEVICE says where they run.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER test_sources EXCLUDE REGEX /tests/ptx_runner/)
file(GLOB problem_sources CONFIGURE_DEPENDS kernels/problems/*.cpp)
cutejit_program(cutejit-tests support/support.cpp ${test_sources} ${problem_sources})
target_include_directories(cutejit-tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)

file(GLOB pages CONFIGURE_DEPENDS ../README.md ../docs/*.md)
add_custom_command(OUTPUT manual.cpp DEPENDS ${pages} docs/extract.cmake
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUT=manual.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/docs/extract.cmake)
target_sources(cutejit-tests PRIVATE manual.cpp)

# The generator of random programs.
set(random_programs generator.cpp interpreter.cpp numbers.cpp printer.cpp reducer.cpp tracer.cpp)
list(TRANSFORM random_programs PREPEND random_programs/)
target_sources(cutejit-tests PRIVATE ${random_programs})

target_compile_options(cutejit-tests PRIVATE -O0 -ffp-contract=off)
target_precompile_headers(cutejit-tests PRIVATE support/support.hpp)
# These compute long references.
set_source_files_properties(kernels/gemm_test.cpp kernels/gemm_paths_test.cpp kernels/attention_test.cpp
  PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
set_source_files_properties(kernels/problems/buffer.cpp kernels/problems/references.cpp random_programs/interpreter.cpp
  random_programs/numbers.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
target_link_libraries(cutejit-tests PRIVATE cutejit_example_gemm cutejit_fmt Catch2::Catch2 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
install(IMPORTED_RUNTIME_ARTIFACTS Catch2::Catch2 COMPONENT bundle EXCLUDE_FROM_ALL)

# What must run in a process of its own.
file(GLOB programs CONFIGURE_DEPENDS programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  cutejit_program(test-${name} ${source})
  target_compile_options(test-${name} PRIVATE -O0 -g)
  add_dependencies(cutejit-tests test-${name})
endforeach()

add_library(test-nvtx-listener MODULE support/nvtx_listener.cpp)
target_include_directories(test-nvtx-listener SYSTEM PRIVATE ${CUTEJIT_CUDA_INCLUDE})
install(TARGETS test-nvtx-listener LIBRARY DESTINATION lib COMPONENT bundle EXCLUDE_FROM_ALL)

# A libcuda.so.1 with no GPU behind it, in a folder where only the tests of the driver look.
file(GLOB stand_in_sources CONFIGURE_DEPENDS driver/stand_in/*.cpp)
list(FILTER stand_in_sources EXCLUDE REGEX /kernels.cpp$) # The PTX runner's driver has its own, and shares the rest.
add_library(test-stand-in-machine OBJECT ${stand_in_sources})
target_include_directories(test-stand-in-machine SYSTEM PUBLIC ${CUTEJIT_CUDA_INCLUDE})
target_compile_options(test-stand-in-machine PUBLIC -O0)
set_target_properties(test-stand-in-machine PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_library(test-stand-in MODULE driver/stand_in/kernels.cpp)
target_link_libraries(test-stand-in PRIVATE test-stand-in-machine)
set_target_properties(test-stand-in PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/stand-in)
install(TARGETS test-stand-in LIBRARY DESTINATION lib/stand-in COMPONENT bundle EXCLUDE_FROM_ALL)
file(GLOB driver_tests CONFIGURE_DEPENDS driver/*.cpp)
target_sources(cutejit-tests PRIVATE driver/caller.cpp)
set_source_files_properties(${driver_tests} PROPERTIES COMPILE_OPTIONS -isystem${CUTEJIT_CUDA_INCLUDE})

add_dependencies(cutejit-tests test-stand-in test-nvtx-listener cutejit-tool hello vector_add swiglu transpose reduction gemm_simt gemm_ampere)

# It finds its data relative to itself, in the build tree and in the bundle alike.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/share/tests SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/share/cutejit ${PROJECT_BINARY_DIR}/share/cutejit SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/docs ${PROJECT_BINARY_DIR}/share/docs SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
find_program(CUTEJIT_NVDISASM nvdisasm REQUIRED)
file(CREATE_LINK ${CUTEJIT_NVDISASM} ${PROJECT_BINARY_DIR}/bin/nvdisasm SYMBOLIC) # The library looks there.
install(DIRECTORY . DESTINATION share/tests COMPONENT bundle EXCLUDE_FROM_ALL)
install(DIRECTORY ../docs DESTINATION share COMPONENT bundle EXCLUDE_FROM_ALL)

include(Catch)
catch_discover_tests(cutejit-tests DISCOVERY_MODE PRE_TEST ADD_TAGS_AS_LABELS)

# These are built in other ways. This target only tells the linter how.
file(GLOB built_by_tests CONFIGURE_DEPENDS api/*.cpp fuzz/*.cpp package/under_nvcc.cpp package/changed_gemm.cpp
  package/consumer/*.cpp ../src/driver/standalone/*.cpp)
add_library(cutejit_built_by_tests OBJECT EXCLUDE_FROM_ALL ${built_by_tests})
target_link_libraries(cutejit_built_by_tests PRIVATE cutejit::cutejit)
target_include_directories(cutejit_built_by_tests PRIVATE ../src)
target_include_directories(cutejit_built_by_tests SYSTEM PRIVATE ${CUTEJIT_CUDA_INCLUDE})

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake)

find_program(CUTEJIT_PYTHON python3 REQUIRED)
add_test(NAME report_in_browser COMMAND ${CUTEJIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/inspect/report_in_browser.py
  $<TARGET_FILE:cutejit-tool> $<TARGET_FILE:test-sample> $<TARGET_FILE:test-profiled>
  WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/share)

add_test(NAME llama COMMAND ${CUTEJIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/llama/small_model.py $<TARGET_FILE:llama>)

add_subdirectory(docs)
add_subdirectory(graph)
add_subdirectory(package)
add_subdirectory(ptx_runner)
add_subdirectory(release)
add_subdirectory(sanitized)
