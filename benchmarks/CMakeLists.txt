cutejit_program(cutejit-bench main.cpp gemm.cpp emulator.cpp)
target_link_libraries(cutejit-bench PRIVATE cutejit_example_gemm CLI11::CLI11 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
