#include <cutejit/lang/math.hpp>
#include <cutejit/tensor/any_tensor.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"
#include "graph/packing.hpp"
#include "layout/modes.hpp"
#include "tensor/bits.hpp"

#include <exception>

namespace cutejit::detail {
namespace {

/// Registers keep the type that they were declared with. A recast element is cut from one, or joined from several.
class Registers {
 public:
  explicit Registers(const Address& address)
      : variable_(address.base),
        held_(element_of(address.base)),
        element_(address.element),
        offset_(address.swizzle(address.offset)) {}

  [[nodiscard]] Ref load() const {
    if (element_ == held_) return read_variable(variable_, ref_of(offset_));
    if (held_ == Type::U32 && parts() == 0 && element_ != Type::Bool && offset_.is_constant())
      return emit(inst::Unpack{element_, read_variable(variable_, ref_of(holder())),
                               static_cast<int>(position().value() / bits_of(element_))});
    if (element_bytes() <= slot_bytes())
      return from_bits(convert(ref_of(slot(holder()) >> position()), unsigned_like(element_)), element_);
    UInt64 joined;
    for (int i = 0; i < parts(); ++i) joined = joined | (slot(offset_ * parts() + i) << (8 * slot_bytes() * i));
    return from_bits(convert(ref_of(joined), unsigned_like(element_)), element_);
  }

  void store(Ref value) const {
    if (element_ == held_) {
      write_variable(variable_, ref_of(offset_), value);
      return;
    }
    const UInt64 bits{convert(to_bits(value), Type::U64)};
    if (element_bytes() < slot_bytes()) {
      const UInt64 mask = (std::uint64_t{1} << (8 * element_bytes())) - 1;
      set_slot(holder(), (slot(holder()) & ~(mask << position())) | (bits << position()));
      return;
    }
    for (int i = 0; i < parts(); ++i) set_slot(offset_ * parts() + i, bits >> (8 * slot_bytes() * i));
  }

 private:
  [[nodiscard]] int element_bytes() const { return bytes_of(element_); }
  [[nodiscard]] int slot_bytes() const { return bytes_of(held_); }
  [[nodiscard]] int parts() const { return element_bytes() / slot_bytes(); }
  [[nodiscard]] Index holder() const { return offset_ / (slot_bytes() / element_bytes()); }
  [[nodiscard]] Index position() const { return offset_ % (slot_bytes() / element_bytes()) * (8 * element_bytes()); }

  [[nodiscard]] UInt64 slot(const Index& i) const {
    return UInt64{convert(to_bits(read_variable(variable_, ref_of(i))), Type::U64)};
  }

  void set_slot(const Index& i, const UInt64& bits) const {
    write_variable(variable_, ref_of(i), from_bits(convert(ref_of(bits), unsigned_like(held_)), held_));
  }

  Ref variable_;
  Type held_;  ///< The type that the variable was declared with.
  Type element_;
  Index offset_;
};

void expect_threads_can_use(Type element) {
  if (is_padded(element))
    fail<TraceError>("threads cannot read or write a padded element: only TMA writes it, and only an MMA reads it.");
}

}  // namespace

Address Address::hinted(CacheHint wanted) const {
  if (space() != Space::Global) fail<TraceError>("a cache hint needs a tensor in global memory.");
  Address result = *this;
  result.hint = wanted;
  return result;
}

Address Address::swizzled(const Swizzle& wanted) const {
  if (swizzle.bits() != 0) fail<TraceError>("this pointer has {} already. Allocate its memory without one.", swizzle);
  if (wanted.bits() == 0) return *this;
  // In shared memory the hardware's swizzles act on addresses, of up to 1024 bytes a period.
  const std::int64_t bytes = std::min<std::int64_t>(wanted.period() * bytes_of(element), 1024);
  if (!facts_of(ref_of(offset)).multiple_of(wanted.period()) || (space() == Space::Shared && alignment % bytes != 0)) {
    fail<TraceError>(
        "{} repeats every {} elements, and this pointer is not known to be aligned to that. make_smem_tensor takes an "
        "alignment.",
        wanted, wanted.period());
  }
  Address result = *this;
  result.swizzle = wanted;
  return result;
}

Ref Address::pointer(const Index& used_bytes) const {
  if (space() == Space::TensorMemory)
    fail<TraceError>("threads cannot address tensor memory. Copy it with the atom of a TmemLoad or a TmemStore.");
  const auto needs_guard = [&] {
    const Input from{base};
    return assertions_enabled() || !has_known_bounds(origin_of(traced_graph(), from));
  };
  if (!used_bytes.is(0) && limit != index_constant(unknown_limit) && needs_guard()) {
    const Index first = swizzle(offset) * bytes_of(element);
    const Condition inside =
        used_bytes == 0 || Index{limit} == unknown_limit || (first >= 0 && first + used_bytes <= Index{limit});
    return guard(pointer(), ref_of(inside), "out-of-bounds access of {} bytes, {} bytes into a tensor of {}.",
                 {ref_of(used_bytes), ref_of(first), limit});
  }
  constexpr std::int64_t narrow_limit = 0x7fffffff;
  const auto advance = [&](Ref from, Ref count, bool fits) {
    if (count == index_constant(0)) return from;
    return emit(inst::Advance{.pointer = from,
                              .count = count,
                              .element_bytes = bytes_of(element),
                              .count_fits_word = fits && !count.is_constant()});
  };
  // With a constant in this range taken off, what is left of an offset that is in bounds still fits 32 bits.
  const Ref whole = ref_of(swizzle(offset));
  const Sum sum = split_sum(whole);
  if (sum.constant < 0 || sum.constant > narrow_limit) return advance(base, whole, narrow);
  return advance(advance(base, sum.variable, narrow), index_constant(sum.constant), false);
}

bool Address::is_aligned(int bytes) const {
  const int elements = bytes / bytes_of(element);
  const bool stays_together = swizzle.bits() == 0 || elements <= std::int64_t{1} << swizzle.base();
  return alignment % bytes == 0 && stays_together && facts_of(ref_of(offset)).multiple_of(elements);
}

std::optional<Address> Address::aligned_to(int bytes) const {
  if (is_aligned(bytes)) return *this;
  const auto whole =
      require_multiple(ref_of(offset), bytes / bytes_of(element),
                       fmt::format("cannot move {} bytes at a time: a stride or offset of {{}} elements of {} does not "
                                   "keep that alignment. Pad the tensor, or use a narrower copy atom.",
                                   bytes, element));
  if (!whole) return std::nullopt;
  Address result = *this;
  result.offset = Index{*whole};
  return result.is_aligned(bytes) ? std::optional{result} : std::nullopt;
}

Address Address::recast(Type to) const {
  const int from_bytes = bytes_of(element);
  const int to_bytes = bytes_of(to);
  if (to_bytes > from_bytes) {
    if (space() != Space::Register && alignment % to_bytes != 0) {
      fail<TraceError>("cannot read memory that is aligned to {} bytes as {}.", alignment, to);
    }
    require(ref_of(offset % (to_bytes / from_bytes) == 0),
            fmt::format("element {{}} is not aligned for reading as {}.", to), {ref_of(offset)},
            Requirement::OnArguments);
  }
  const int gained =
      std::countr_zero(static_cast<unsigned>(from_bytes)) - std::countr_zero(static_cast<unsigned>(to_bytes));
  const Swizzle scaled =
      swizzle.bits() == 0 ? swizzle : Swizzle{swizzle.bits(), swizzle.base() + gained, swizzle.shift()};
  const bool still_narrow = narrow && (gained <= 0 || space() != Space::Global);
  return {base,  to,  alignment, still_narrow, scaled, gained >= 0 ? offset * (1 << gained) : offset / (1 << -gained),
          limit, hint};
}

Ref Address::load() const {
  expect_threads_can_use(element);
  if (space() == Space::Register) return Registers{*this}.load();
  return load(1).front();
}

Refs Address::load(int count) const {
  expect_threads_can_use(element);
  return results_of(emit(inst::Load{pointer(count * bytes_of(element)), element, count, hint}));
}

void Address::store(const Refs& values) const {
  expect_threads_can_use(element);
  if (space() == Space::Register) {
    const Index word = swizzle(offset) / std::ssize(values);
    return write_variable(base, ref_of(word), pack_registers(values).front());
  }
  if (hint == CacheHint::ReadOnly) fail<TraceError>("this writes to a tensor that has the cache hint ReadOnly.");
  const Ref place = pointer(values.size() * bytes_of(element));
  const std::optional<Refs> pairs = pack_if_computed_in_pairs(values);
  emit(inst::Store{place, pairs.value_or(values), pairs ? Type::U32 : element, hint});
}

Address Address::moved(const Offset& by) const {
  if (!by.axes.empty()) fail<LayoutError>("a layout with basis strides cannot address memory.");
  return advanced(Index{by.linear});
}

Address Address::element_at(const Layout& layout, const Coord& coord) const {
  const Shape& shape = layout.shape();
  Address address = moved(offset_of(layout, coord));
  if (!assertions_enabled() || !types::memory.contains(base.type)) return address;
  Refs numbers;
  const auto shown = [&](const Tuple& tuple) {
    const std::vector<Tuple> parts = leaves(tuple);
    for (const Tuple& part : parts) numbers.push_back(ref_of(part.index()));
    return fmt::format("({})", join(std::vector<std::string>(parts.size(), "{}"), ","));
  };
  std::string message = "the coordinate " + shown(coord);
  message += " is outside the shape " + shown(product_each(shape)) + ".";
  Condition inside = elem_less(coord, shape);
  for (const Tuple& part : leaves(coord)) inside = inside && part.index() >= 0;
  address.base = guard(address.base, ref_of(inside), message, numbers);
  return address;
}

void refuse_read_only() {
  fail<TraceError>("this tensor is read-only, since it was made from const elements, so it cannot be written.");
}

void warn_of_lost_store(const Where& where) noexcept {
  if (std::uncaught_exceptions() != 0) return;
  warn(where,
       "this assignment stores nothing, and its result is never used. An element that has a name is only the value "
       "that was loaded: assign to x(i) itself.");
}

void Address::store(Ref value) const {
  if (space() == Space::Register) {
    Registers{*this}.store(value);
  } else {
    store(Refs{value});
  }
}

}  // namespace cutejit::detail
