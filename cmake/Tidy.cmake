# The target `tidy` runs clang-tidy on each source, and again only when it or a header has changed.
find_program(CUTEJIT_CLANG_TIDY clang-tidy)
find_program(CUTEJIT_CLANG clang++)
if(NOT CUTEJIT_CLANG_TIDY OR NOT CUTEJIT_CLANG)
  return()
endif()

set(folders include src examples benchmarks tests)
list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE source_patterns)
list(TRANSFORM folders APPEND /*.hpp OUTPUT_VARIABLE header_patterns)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${source_patterns})
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${header_patterns})
file(GLOB_RECURSE public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include include/*.hpp)
set(tidy_dir ${PROJECT_BINARY_DIR}/tidy)

# Clang must read the standard library of the compiler that builds, but its own headers of intrinsics.
set(system_includes ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(FILTER system_includes EXCLUDE REGEX "/lib/gcc/.*/include(-fixed)?$")
list(TRANSFORM system_includes PREPEND -isystem)
set(common_flags ${system_includes} -isystem${LLVM_INSTALL_PREFIX}/include -I${PROJECT_SOURCE_DIR}/include -std=c++20)

# Writes a file that includes the headers which follow.
function(cutejit_write_includes file)
  list(TRANSFORM ARGN REPLACE ".+" "#include <\\0>\n")
  string(JOIN "" text ${ARGN})
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
endfunction()

# Parsing the same headers for each source would take a third of the time, so they are precompiled. The public headers
# are checked through the library's sources and through public.cpp, so in the tests they count as the system's.
set(standard algorithm array atomic chrono cmath complex filesystem functional map memory mutex numeric optional ranges
  span sstream string unordered_map variant vector)
cutejit_write_includes(${tidy_dir}/standard.hpp ${standard})
cutejit_write_includes(${tidy_dir}/tests.hpp ${standard} random cutejit/cute.hpp catch2/catch_template_test_macros.hpp
  catch2/generators/catch_generators.hpp catch2/matchers/catch_matchers_string.hpp)
cutejit_write_includes(${tidy_dir}/public.cpp ${public_headers})
set(flags_for_tests --system-header-prefix=cutejit/)
foreach(kind standard tests)
  add_custom_command(OUTPUT ${tidy_dir}/${kind}.pch DEPENDS ${tidy_dir}/${kind}.hpp ${headers}
    COMMAND ${CUTEJIT_CLANG} ${common_flags} ${flags_for_${kind}} -fpch-instantiate-templates -Xclang -emit-pch
      -c ${tidy_dir}/${kind}.hpp -o ${tidy_dir}/${kind}.pch)
endforeach()

# Checks `source` with the precompiled headers of one `kind`. Further arguments go to clang-tidy.
function(cutejit_tidy name source kind)
  set(stamp ${tidy_dir}/${name}.passed)
  cmake_path(GET stamp PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  # Sources differ in flags that change no declaration, such as the level of optimisation, which Clang would refuse.
  set(flags ${system_includes} ${flags_for_${kind}} -include-pch ${tidy_dir}/${kind}.pch -Xclang -fno-validate-pch
    -Wno-ignored-gch)
  list(TRANSFORM flags PREPEND --extra-arg=)
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CUTEJIT_CLANG_TIDY} --quiet ${flags} ${source} ${ARGN}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${source} ${tidy_dir}/${kind}.pch .clang-tidy
    COMMENT "clang-tidy ${name}")
  set(stamps ${stamps} ${stamp} PARENT_SCOPE)
endfunction()

foreach(source IN LISTS sources)
  set(kind standard)
  if(source MATCHES "_test\\.cpp$|^tests/(random_programs|kernels)/")
    set(kind tests)
  endif()
  cutejit_tidy(${source} ${PROJECT_SOURCE_DIR}/${source} ${kind} -p ${PROJECT_BINARY_DIR})
endforeach()
cutejit_tidy(public.cpp ${tidy_dir}/public.cpp standard --config-file=${PROJECT_SOURCE_DIR}/.clang-tidy -- ${common_flags})
add_custom_target(tidy DEPENDS ${stamps})
