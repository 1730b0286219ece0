# Keeps what the manual quotes and shows true. Its runnable code is part of cutejit-tests; see extract.cmake.
cutejit_program(draw-pictures draw_pictures.cpp)
target_compile_options(draw-pictures PRIVATE -O0)

# The example gemm_specialised, with the race that docs/tutorial_tools.md plants in it.
set(examples ${PROJECT_SOURCE_DIR}/examples)
set(planted ${CMAKE_CURRENT_BINARY_DIR}/planted)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${examples}/ladder/specialised.hpp)
file(READ ${examples}/ladder/specialised.hpp kernel)
string(REPLACE "wgmma_wait(1)" "wgmma_wait(2)" kernel "${kernel}")
file(CONFIGURE OUTPUT ${planted}/examples/ladder/specialised.hpp CONTENT "@kernel@" @ONLY)
configure_file(${examples}/10_gemm_specialised.cpp ${planted}/examples/main.cpp COPYONLY)
add_executable(planted_race ${planted}/examples/main.cpp)
target_compile_options(planted_race PRIVATE -O0)
target_include_directories(planted_race PRIVATE ${examples}/ladder)
target_link_libraries(planted_race PRIVATE cutejit_example_gemm)
set_target_properties(planted_race PROPERTIES OUTPUT_NAME gemm_specialised RUNTIME_OUTPUT_DIRECTORY ${planted}/bin)

foreach(check excerpts transcripts pictures)
  add_test(NAME manual.${check} COMMAND ${CUTEJIT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/check_pages.py ${check}
    --build ${PROJECT_BINARY_DIR} --planted-build ${planted})
  set_tests_properties(manual.${check} PROPERTIES ENVIRONMENT CUTE_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)
endforeach()
