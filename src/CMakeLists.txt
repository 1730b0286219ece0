set(layers core graph lang layout tensor arch atom pipeline codegen orc assembler cache driver emulator inspect runtime kernels)

add_library(cutejit SHARED)
add_library(cutejit::cutejit ALIAS cutejit)
foreach(layer IN LISTS layers)
  file(GLOB ${layer}_sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  target_sources(cutejit PRIVATE ${${layer}_sources})
endforeach()

target_compile_features(cutejit PUBLIC cxx_std_20)
target_include_directories(cutejit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_include_directories(cutejit SYSTEM PRIVATE
  ${LLVM_INCLUDE_DIRS} ${CUTEJIT_CUDA_INCLUDE} ${CUTEJIT_XXHASH_INCLUDE} ${CUTEJIT_BOOST_INCLUDE})
# The prefix keeps the checkout's path out of the library.
target_compile_options(cutejit PRIVATE
  -fmacro-prefix-map=${PROJECT_SOURCE_DIR}=cutejit -fno-semantic-interposition)
# They run once, while tracing, and have many instantiations.
set_source_files_properties(kernels/gemm.cpp kernels/grouped_gemm.cpp kernels/int4_gemm.cpp kernels/quantize.cpp
  kernels/microscaled_gemm.cpp
  kernels/attention.cpp kernels/attention_backward.cpp kernels/attention_mask.cpp
  kernels/rows.cpp kernels/elementwise.cpp kernels/transpose.cpp PROPERTIES COMPILE_OPTIONS -Og)
# Every call runs through these, whose `hot` functions the linker keeps together. They read words that were just written
# one by one, which would stall a vector load.
set_source_files_properties(runtime/jit.cpp runtime/signature.cpp runtime/specialisation.cpp
  runtime/host_call.cpp driver/gpu_module.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
set_source_files_properties(codegen/link.cpp PROPERTIES COMPILE_DEFINITIONS CUTEJIT_LIBDEVICE="${CUTEJIT_LIBDEVICE}")

# The runtime of exported functions is kept as assembly, which needs only the C library. No flag of the build reaches it.
set(standalone ${CMAKE_CURRENT_BINARY_DIR}/standalone.s)
set(standalone_source ${CMAKE_CURRENT_SOURCE_DIR}/driver/standalone/runtime.cpp)
add_custom_command(OUTPUT ${standalone}
  COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -O2 -Wall -Wextra -S -fPIC -fno-exceptions -fno-rtti -fvisibility=hidden
    $<$<STREQUAL:${CMAKE_CXX_COMPILER_ID},GNU>:-fwhole-program> -I${PROJECT_SOURCE_DIR}/include -I${CMAKE_CURRENT_SOURCE_DIR}
    -isystem ${CUTEJIT_CUDA_INCLUDE} -MD -MF ${standalone}.d ${standalone_source} -o ${standalone}
  DEPENDS ${standalone_source} DEPFILE ${standalone}.d COMMAND_EXPAND_LISTS VERBATIM)
set_source_files_properties(driver/exported.cpp PROPERTIES
  COMPILE_DEFINITIONS CUTEJIT_STANDALONE="${standalone}" OBJECT_DEPENDS ${standalone})

target_link_libraries(cutejit PRIVATE
  ${llvm_libraries} ${CUTEJIT_PTX_COMPILER} ${CUTEJIT_XXHASH} cutejit_fmt nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
# The build id is part of every cache key. The library stays loaded, as LLVM and the driver expect of their users.
target_link_options(cutejit PRIVATE ${CUTEJIT_LINK_SPECS}
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--build-id=sha1,--gc-sections,--no-undefined
  LINKER:-Bsymbolic-functions,-z,nodelete,-z,noexecstack)
# No static of the library, or of LLVM in it, is ever destroyed: see core/statics.cpp.
target_link_options(cutejit PRIVATE LINKER:--wrap=__cxa_atexit)
# Older linkers, such as binutils 2.40, relax a push through the GOT in LLVM's objects into a call.
target_link_options(cutejit PRIVATE LINKER:--no-relax)
# The library exports what the installed headers declare, between their pragmas, and what is marked for the command.
set_target_properties(cutejit PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  SKIP_BUILD_RPATH ON
  INSTALL_RPATH ""
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

file(GLOB tool_sources CONFIGURE_DEPENDS tool/*.cpp)
add_executable(cutejit-tool ${tool_sources})
target_include_directories(cutejit-tool PRIVATE .)
target_compile_options(cutejit-tool PRIVATE -O0 -fmacro-prefix-map=${PROJECT_SOURCE_DIR}=cutejit)
target_link_libraries(cutejit-tool PRIVATE cutejit cutejit_fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_options(cutejit-tool PRIVATE ${CUTEJIT_LINK_SPECS})
set_target_properties(cutejit-tool PROPERTIES OUTPUT_NAME cutejit)
