# `./dev sanitize quick`: the code that handles bytes and lifetimes by hand, under AddressSanitizer and
# UndefinedBehaviorSanitizer. To be quick, only these layers are compiled again, unoptimised. They are linked with the
# ordinary objects of the rest. `./dev sanitize asan` covers everything.
set(layers core layout assembler cache driver emulator runtime)
set(tests
  cache/cache_test.cpp
  driver/random_order_test.cpp
  driver/reuse_test.cpp
  emulator/drawn_races_test.cpp
  emulator/planted_bugs_test.cpp
  emulator/stream_order_test.cpp
  inspect/options_test.cpp
  layout/reader_test.cpp
  runtime/array_copies_test.cpp
  runtime/array_views_test.cpp
  runtime/capture_test.cpp
  runtime/composites_test.cpp
  runtime/scratch_test.cpp)

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options(-O0 -g1 ${sanitizers})
add_link_options(${sanitizers})

list(TRANSFORM layers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(JOIN layers | any_layer)
# exported.cpp embeds a file that only the ordinary build makes.
list(FILTER sources EXCLUDE REGEX /driver/exported.cpp$)
add_library(cutejit-sanitized SHARED EXCLUDE_FROM_ALL ${sources})
add_dependencies(cutejit-sanitized cutejit)
foreach(property INCLUDE_DIRECTORIES LINK_LIBRARIES LINK_OPTIONS CXX_VISIBILITY_PRESET VISIBILITY_INLINES_HIDDEN)
  get_target_property(value cutejit ${property})
  set_property(TARGET cutejit-sanitized APPEND PROPERTY ${property} ${value})
endforeach()
target_include_directories(cutejit-sanitized SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${CUTEJIT_CUDA_INCLUDE})
# As libraries, they come last: where both have an inline function, the linker keeps the first, which is instrumented.
target_link_libraries(cutejit-sanitized PRIVATE
  "$<FILTER:$<TARGET_OBJECTS:cutejit>,EXCLUDE,/(${any_layer})/[^/]+$>"
  "$<FILTER:$<TARGET_OBJECTS:cutejit>,INCLUDE,/driver/exported.cpp>")
# This makes Boost.Context tell the sanitizer of each switch between the emulator's stacks.
target_compile_definitions(cutejit-sanitized PRIVATE BOOST_USE_ASAN)

list(TRANSFORM tests PREPEND ../)
add_executable(cutejit-sanitized-tests EXCLUDE_FROM_ALL ../support/support.cpp ../driver/caller.cpp ${tests})
target_include_directories(cutejit-sanitized-tests PRIVATE .. ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cutejit-sanitized-tests SYSTEM PRIVATE ${CUTEJIT_CUDA_INCLUDE})
target_precompile_headers(cutejit-sanitized-tests PRIVATE ../support/support.hpp)
target_link_libraries(cutejit-sanitized-tests PRIVATE
  cutejit-sanitized cutejit_fmt Catch2::Catch2 nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_dependencies(cutejit-sanitized-tests test-sample test-stand-in cutejit-tool)
# The linter would otherwise check each of these sources twice.
set_target_properties(cutejit-sanitized cutejit-sanitized-tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF
  COMPILE_WARNING_AS_ERROR OFF)

# CTest runs these only when it is asked for their configuration. LLVM's own code is not instrumented, so its headers
# must not poison memory. The tests that link are left out: nvJitLink leaks each time that it is unloaded, and by then its
# frames have no name that a suppression could match.
set(shards 4)
math(EXPR last_shard "${shards} - 1")
foreach(shard RANGE ${last_shard})
  add_test(NAME sanitized.${shard} CONFIGURATIONS Sanitized
    COMMAND cutejit-sanitized-tests "~a kernel calls a function from*"
      --order decl --shard-count ${shards} --shard-index ${shard})
  set_tests_properties(sanitized.${shard} PROPERTIES LABELS sanitized
    ENVIRONMENT "CUTE_DEVICE=emulator;ASAN_OPTIONS=allow_user_poisoning=0:allocator_may_return_null=1")
endforeach()
