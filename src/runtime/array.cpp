#include <cutejit/runtime/array.hpp>

#include "driver/backend.hpp"

#include <algorithm>
#include <cstring>

namespace cutejit {

void Extents::push_back(std::int64_t number) {
  if (size_ == max_rank) throw ArgumentError(detail::cat("an array has at most ", max_rank, " modes."));
  numbers_[size_++] = number;
}

namespace detail {
namespace {

/// More than any device holds, and small enough that sums of bytes cannot overflow.
constexpr std::int64_t most_elements = std::int64_t{1} << 48;

std::string text_of(const Extents& numbers) { return cat('(', join(numbers, ","), ')'); }

/// The product, or just past the limit.
std::int64_t capped_product(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? most_elements + 1 : std::min(product, most_elements + 1);
}

}  // namespace

ArrayInfo::ArrayInfo(const void* pointer, Type type, const Extents& extents, const Extents& steps, Device owner)
    : data(pointer), element(type), shape(extents), strides(steps), device(owner) {
  const auto refuse = [&](std::string_view problem) {
    fail<ArgumentError>("the array of shape ", text_of(shape), ' ', problem, ".");
  };
  if (shape.size() != strides.size()) refuse(cat("cannot have the strides ", text_of(strides)));
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] < 0) refuse("has a negative extent");
    if (strides[i] < 0) refuse(cat("has a negative stride in ", text_of(strides)));
    size = capped_product(size, shape[i]);
    span += capped_product(std::max<std::int64_t>(shape[i] - 1, 0), strides[i]);
    if (std::max({size, span, shape[i]}) > most_elements) refuse("is beyond the limit of 2^48 elements");
  }
  if (size == 0) span = 0;
}

void ArrayInfo::download(void* host) const {
  if (size == 0) return;
  const std::size_t bytes = bytes_of(element);
  if (strides == row_major(shape)) {
    device.backend().download(host, data, size * bytes);
    return;
  }
  std::vector<std::byte> whole(span * bytes);
  device.backend().download(whole.data(), data, whole.size());
  for (std::int64_t i = 0; i < size; ++i) {
    std::int64_t offset = 0;
    std::int64_t rest = i;
    for (std::size_t mode = shape.size(); mode-- > 0; rest /= shape[mode]) offset += rest % shape[mode] * strides[mode];
    std::memcpy(static_cast<std::byte*>(host) + i * bytes, &whole[offset * bytes], bytes);
  }
}

Extents row_major(const Extents& shape) {
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t i = shape.size(); i-- > 1;)
    strides[i - 1] = capped_product(strides[i], std::max<std::int64_t>(shape[i], 1));
  return strides;
}

ArrayInfo checked_foreign(const ArrayInfo& array) {
  if (array.size == 0) return array;
  if (array.data == nullptr)
    fail<ArgumentError>("the pointer of an array of shape ", text_of(array.shape), " is null.");
  if (reinterpret_cast<std::uintptr_t>(array.data) % bytes_of(array.element) != 0) {
    fail<ArgumentError>("the pointer of an array of ", array.element, " is not aligned to ", bytes_of(array.element),
                        " bytes.");
  }
  array.device.backend().check_pointer(array.data);
  return array;
}

ArrayInfo part_of(const ArrayInfo& whole, const Extents& shape, const Extents& strides, std::int64_t offset) {
  ArrayInfo part{whole.data, whole.element, shape, strides, whole.device};
  if (offset < 0 || offset > whole.span - part.span) {
    fail<ArgumentError>("a view of ", text_of(shape), ':', text_of(strides), " at offset ", offset,
                        " reaches outside the array's ", whole.span, " elements.");
  }
  part.data = static_cast<const std::byte*>(whole.data) + offset * bytes_of(whole.element);
  return part;
}

Allocation allocate_array(Type element, const Extents& shape, const std::span<const std::byte>* contents, bool clear) {
  ArrayInfo array{nullptr, element, shape, row_major(shape), Device::current()};
  const std::size_t bytes = array.size * bytes_of(element);
  if (contents != nullptr && contents->size() != bytes) {
    fail<ArgumentError>(contents->size() / bytes_of(element), " elements do not make an array of shape ",
                        text_of(shape), ".");
  }
  if (bytes == 0) return {nullptr, array};
  Backend& backend = array.device.backend();
  void* memory = backend.allocate(bytes, contents == nullptr ? nullptr : contents->data(), clear);
  array.data = memory;
  return {std::shared_ptr<void>{memory, [&backend](void* p) { backend.release(p); }}, array};
}

}  // namespace detail
}  // namespace cutejit
