include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cutejit)
install(TARGETS cutejit EXPORT cutejit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS cutejit-tool)
install(DIRECTORY include/cutejit TYPE INCLUDE)
install(DIRECTORY share/cutejit TYPE DATA)
install(FILES LICENSE THIRD_PARTY.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(EXPORT cutejit NAMESPACE cutejit:: FILE cutejitTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/cutejitConfig.cmake cmake/CutejitExport.cmake DESTINATION ${package_dir})
# Any later version serves a request, since a program that compiled once still compiles.
write_basic_package_version_file(cutejitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cutejitConfigVersion.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/cutejit.pc.in cutejit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cutejit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The examples become a project of their own, which includes the list of them that this build uses.
set(examples_dir ${CMAKE_INSTALL_DATADIR}/cutejit/examples)
install(DIRECTORY examples/ DESTINATION ${examples_dir} PATTERN CMakeLists.txt EXCLUDE PATTERN __pycache__ EXCLUDE)
install(FILES examples/CMakeLists.txt DESTINATION ${examples_dir} RENAME programs.cmake)
install(FILES cmake/examples/CMakeLists.txt DESTINATION ${examples_dir})
install(DIRECTORY ${CUTEJIT_CLI11_INCLUDE}/CLI ${CUTEJIT_JSON_INCLUDE}/nlohmann DESTINATION ${examples_dir}/third_party)

# Conda keeps each package's licence where it unpacked that package.
foreach(package llvmdev libnvptxcompiler-dev cuda-nvvm-tools cuda-nvtx-dev cuda-cudart-dev_linux-64 libboost-headers
    fmt xxhash zstd-static zlib nlohmann_json cli11)
  file(GLOB records ${LLVM_INSTALL_PREFIX}/conda-meta/${package}-[0-9]*.json)
  foreach(record IN LISTS records)
    file(READ ${record} json)
    string(JSON unpacked ERROR_VARIABLE unknown GET "${json}" extracted_package_dir)
    install(DIRECTORY ${unpacked}/info/licenses/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/licenses/${package} OPTIONAL)
  endforeach()
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()

# A program that goes into `./dev bundle` but not into an ordinary install.
function(cutejit_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE cutejit::cutejit)
  install(TARGETS ${name} COMPONENT bundle EXCLUDE_FROM_ALL)
endfunction()
