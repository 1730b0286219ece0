# Everything that libcutejit.so takes in. It is all linked statically, so that the library needs only the C and C++
# runtimes, and opens the CUDA driver if there is one.

find_package(Threads REQUIRED)
find_package(LLVM 22.1 CONFIG REQUIRED)
llvm_map_components_to_libnames(llvm_libraries
  NVPTXCodeGen NVPTXDesc NVPTXInfo native OrcJIT Passes Linker IRReader Object)

# LLVM asks for the shared compression libraries; give it the static ones.
find_library(CUTEJIT_ZLIB libz.a REQUIRED)
find_library(CUTEJIT_ZSTD libzstd.a REQUIRED)
get_target_property(support_libraries LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER support_libraries EXCLUDE REGEX "ZLIB|zstd")
set_target_properties(LLVMSupport PROPERTIES
  INTERFACE_LINK_LIBRARIES "${support_libraries};${CUTEJIT_ZLIB};${CUTEJIT_ZSTD}")

set(cuda_roots ${CUDAToolkit_ROOT} $ENV{CUDA_PATH} /usr/local/cuda)
find_path(CUTEJIT_CUDA_INCLUDE nvPTXCompiler.h PATHS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
find_library(CUTEJIT_PTX_COMPILER libnvptxcompiler_static.a PATHS ${cuda_roots} PATH_SUFFIXES lib64 REQUIRED)
find_file(CUTEJIT_LIBDEVICE libdevice.10.bc PATHS ${cuda_roots} PATH_SUFFIXES nvvm/libdevice REQUIRED)

find_path(CUTEJIT_XXHASH_INCLUDE xxhash.h REQUIRED)
find_library(CUTEJIT_XXHASH libxxhash.a REQUIRED)
find_path(CUTEJIT_BOOST_INCLUDE boost/context/fiber_ucontext.hpp REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_path(CUTEJIT_CLI11_INCLUDE CLI/CLI.hpp REQUIRED)
find_path(CUTEJIT_FMT_INCLUDE fmt/format-inl.h REQUIRED)
add_library(cutejit_fmt STATIC src/core/fmt/library.cpp)
target_include_directories(cutejit_fmt SYSTEM PUBLIC ${CUTEJIT_FMT_INCLUDE})
set_target_properties(cutejit_fmt PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_STANDARD 20 CXX_SCAN_FOR_MODULES OFF)
find_package(nlohmann_json CONFIG REQUIRED)
find_path(CUTEJIT_JSON_INCLUDE nlohmann/json.hpp REQUIRED)

# Conda's GCC gives everything that it links an rpath into its environment. The library must not keep that.
set(CUTEJIT_LINK_SPECS "")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=specs OUTPUT_VARIABLE specs OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(EXISTS "${specs}")
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpspecs OUTPUT_VARIABLE built_in_specs)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/link.specs CONTENT "${built_in_specs}" @ONLY)
    set(CUTEJIT_LINK_SPECS -specs=${PROJECT_BINARY_DIR}/link.specs)
  endif()
endif()
