# Sets cutejit_version from the macros of version.hpp, which is the one place that states it.
set(version_header ${CMAKE_CURRENT_LIST_DIR}/../include/cutejit/version.hpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${version_header})
file(STRINGS ${version_header} version_numbers REGEX "^#define CUTEJIT_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM version_numbers REPLACE "^.* " "")
list(JOIN version_numbers . cutejit_version)
