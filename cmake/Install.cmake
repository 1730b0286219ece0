include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cutejit)
install(TARGETS cutejit EXPORT cutejit INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS cutejit-tool)
install(DIRECTORY include/cutejit TYPE INCLUDE)
install(DIRECTORY share/cutejit TYPE DATA)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(EXPORT cutejit NAMESPACE cutejit:: FILE cutejitConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cutejitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/cutejitConfigVersion.cmake DESTINATION ${package_dir})

# A program that goes into `./dev bundle` but not into an ordinary install.
function(cutejit_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE cutejit::cutejit)
  install(TARGETS ${name} COMPONENT bundle EXCLUDE_FROM_ALL)
endfunction()
