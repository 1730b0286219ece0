// How the runtime of an exported function fails. It has no exceptions and no heap: it needs only the C library.
#pragma once

#include "driver/exported.hpp"

#include <cstdarg>
#include <cstdio>

extern "C" __attribute__((visibility("hidden"))) const cutejit::detail::exported::Function cutejit_function;

namespace cutejit::detail::exported {

template <class T>
std::span<const T> items(Slice<T> slice) {
  return {std::bit_cast<const T*>(std::bit_cast<std::uintptr_t>(&cutejit_function) + slice.offset), slice.count};
}

/// As the C header numbers them.
enum Status : std::uint8_t { Success, BadArgument, DriverFailure };

// Not inline: each exported function has its own.
static thread_local std::array<char, 1024> message;

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): the compiler checks the formats of these.
__attribute__((format(printf, 2, 3))) inline Status refuse(Status status, const char* format, ...) {
  const int used = std::snprintf(message.data(), message.size(), "%.200s: ", items(cutejit_function.name).data());
  std::va_list values;
  va_start(values, format);
  std::vsnprintf(message.data() + used, message.size() - used, format, values);
  va_end(values);
  return status;
}

}  // namespace cutejit::detail::exported
