// The version of these headers. The build, the library's soname and the packages take theirs from here.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): they are for #if.
/// The first of the version's three numbers.
#define CUTEJIT_VERSION_MAJOR 0
/// The second number of the version. When it or the first changes, so does the soname: programs must be compiled again.
#define CUTEJIT_VERSION_MINOR 2
/// The third number of the version, which changes with fixes that keep the binary interface.
#define CUTEJIT_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)

/// The version as one number to compare in `#if`: 200 is 0.2.0, and 10203 would be 1.2.3.
#define CUTEJIT_VERSION_NUMBER (CUTEJIT_VERSION_MAJOR * 10000 + CUTEJIT_VERSION_MINOR * 100 + CUTEJIT_VERSION_PATCH)

/// The version as a string literal, such as "0.2.0".
#define CUTEJIT_VERSION CUTEJIT_DETAIL_DOTTED(CUTEJIT_VERSION_MAJOR, CUTEJIT_VERSION_MINOR, CUTEJIT_VERSION_PATCH)

// It takes two steps, since `#` does not expand its operand.
#define CUTEJIT_DETAIL_DOTTED(major, minor, patch) CUTEJIT_DETAIL_QUOTED(major, minor, patch)
#define CUTEJIT_DETAIL_QUOTED(major, minor, patch) #major "." #minor "." #patch
