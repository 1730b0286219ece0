# cutejit_export(TARGET FUNCTIONS name... SOURCES file... [SHARED])
#
# Builds SOURCES into a program, and runs it at build time with a folder as its argument. The program calls export_to_c
# there for each of FUNCTIONS. TARGET is a C library of those, with their headers. SHARED is for tvm_ffi.load_module.
function(cutejit_export target)
  cmake_parse_arguments(PARSE_ARGV 1 arg SHARED "" "FUNCTIONS;SOURCES")
  if(NOT arg_FUNCTIONS OR NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: cutejit_export(TARGET FUNCTIONS name... SOURCES file... [SHARED])")
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.exported)
  list(TRANSFORM arg_FUNCTIONS PREPEND ${folder}/)
  list(TRANSFORM arg_FUNCTIONS APPEND .o OUTPUT_VARIABLE objects)
  list(TRANSFORM arg_FUNCTIONS APPEND .h OUTPUT_VARIABLE headers)

  add_executable(${target}_exporter ${arg_SOURCES})
  target_link_libraries(${target}_exporter PRIVATE cutejit::cutejit)
  add_custom_command(OUTPUT ${objects} ${headers}
    COMMAND ${CMAKE_COMMAND} -E env CUTE_DEVICE=emulator CUTE_NO_CACHE=1 $<TARGET_FILE:${target}_exporter> ${folder}
    DEPENDS ${target}_exporter VERBATIM)

  set(kind STATIC)
  if(arg_SHARED)
    set(kind SHARED)
  endif()
  add_library(${target} ${kind} ${objects} ${headers})
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(C IN_LIST languages)
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE C)
  else()
    set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX)
  endif()
  target_include_directories(${target} INTERFACE ${folder})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} m)
endfunction()
