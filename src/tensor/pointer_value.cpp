#include <cutejit/tensor/pointer_value.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit::detail {
namespace {

constexpr int widest_alignment = 1024;

std::string_view memory_of(const Address& address) {
  switch (address.base.type) {
    case Type::GlobalPtr: return "global memory";
    case Type::SharedPtr: return "this block's shared memory";
    case Type::PeerPtr: return "the cluster's shared memory";
    case Type::TmemPtr: return "tensor memory";
    default: return "a fragment";
  }
}

/// Throws TraceError unless one run-time value can stand for either pointer.
void expect_alike(const Address& a, const Address& b) {
  if (a.base.type != b.base.type)
    fail<TraceError>("one of these pointers leads into {}, and the other into {}.", memory_of(a), memory_of(b));
  if (a.swizzle != b.swizzle) fail<TraceError>("one of these pointers has {}, and the other {}.", a.swizzle, b.swizzle);
}

void check_alignment(int alignment, Type element) {
  if (alignment >= bytes_of(element) && alignment <= widest_alignment &&
      std::has_single_bit(static_cast<unsigned>(alignment)))
    return;
  fail<TraceError>("an alignment is a power of two from {} to {} bytes, not {}.", bytes_of(element), widest_alignment,
                   alignment);
}

Ref either(Ref condition, Ref if_true, Ref if_false) {
  return if_true == if_false ? if_true : choose(condition, if_true, if_false);
}

Address form_of_variable(Address first, int alignment, const Where& where) {
  at(where);
  if (first.space() == Space::Register)
    fail<TraceError>("a Var cannot point into a fragment, since registers have no address. Keep an index in it.");
  if (first.space() == Space::TensorMemory)
    fail<TraceError>("a Var cannot point into tensor memory. Keep an index in it.");
  check_alignment(alignment, first.element);
  first.alignment = alignment;
  first.narrow = first.space() == Space::Shared;
  return first;
}

}  // namespace

Address choose_address(Ref condition, const Address& if_true, const Address& if_false) {
  expect_alike(if_true, if_false);
  if (if_true.space() == Space::TensorMemory && if_true.base != if_false.base)
    fail<TraceError>(
        "select cannot choose between two tensors in tensor memory. Make one with stages, and choose the stage.");
  if (if_true.space() == Space::Register && if_true.base != if_false.base)
    fail<TraceError>("select cannot choose between two fragments, since registers have no address. Select elements.");
  return {.base = either(condition, if_true.base, if_false.base),
          .element = if_true.element,
          .alignment = std::min(if_true.alignment, if_false.alignment),
          .narrow = if_true.narrow && if_false.narrow,
          .swizzle = if_true.swizzle,
          .offset = Index{either(condition, ref_of(if_true.offset), ref_of(if_false.offset))},
          .limit = either(condition, if_true.limit, if_false.limit),
          .hint = if_true.hint == if_false.hint ? if_true.hint : CacheHint::Normal};
}

Address address_from(Ref integer, Type element, int alignment, Ref limit) {
  check_alignment(alignment, element);
  return {.base = emit(inst::Convert{Type::GlobalPtr, integer}),
          .element = element,
          .alignment = alignment,
          .limit = limit};
}

Ref integer_from(const Address& address) {
  if (address.space() != Space::Global)
    fail<TraceError>("only global memory has addresses, and this pointer leads into {}.", memory_of(address));
  return convert(address.pointer(), Type::U64);
}

AddressRegister::AddressRegister(const Address& first, int alignment, const Where& where)
    : form_(form_of_variable(first, alignment, where)),
      base_(first.base.type, where),
      offset_(Type::Index, where),
      limit_(Type::Index, where) {
  write(first);
}

Address AddressRegister::read() const {
  const Index offset{assume_facts(offset_.read(), {.divisor = form_.alignment / bytes_of(form_.element)})};
  return {base_.read(), form_.element, form_.alignment, form_.narrow, form_.swizzle, offset, limit_.read(), form_.hint};
}

void AddressRegister::write(const Address& address) {
  expect_alike(form_, address);
  if (address.hint != form_.hint)
    fail<TraceError>("this pointer has another cache hint than the Var was declared with.");
  const std::optional<Address> aligned = address.aligned_to(form_.alignment);
  if (!aligned) {
    fail<TraceError>("this pointer is not known to be aligned to {} bytes, as its Var is. Declare that with less.",
                     form_.alignment);
  }
  base_.write(aligned->base);
  offset_.write(ref_of(aligned->offset));
  limit_.write(aligned->limit);
}

}  // namespace cutejit::detail
