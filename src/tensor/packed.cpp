#include <cutejit/tensor/packed.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"
#include "tensor/access.hpp"

#include <map>

namespace cutejit::detail {
namespace {

/// The bytes that a layout's elements lie in, each named once.
struct Bytes {
  Bytes(const Index& start, const Layout& layout) {
    std::map<std::pair<std::uint32_t, std::uint64_t>, std::size_t> known;
    for (const Ref offset : all_offsets(layout)) {
      // From an even run-time part, neighbours are known to share their byte.
      const Index whole = start + Index{offset};
      const Sum sum = split_sum(ref_of(whole));
      const bool even = facts_of(sum.variable).multiple_of(2);
      const Ref byte = ref_of(even ? Index{sum.variable} / 2 + (sum.constant >> 1) : whole >> 1);
      const auto [entry, is_new] = known.try_emplace({byte.trace, byte.bits}, offsets.size());
      if (is_new) offsets.push_back(byte);
      elements.push_back({entry->second, even ? Index{sum.constant & 1} * 4 : (whole & 1) * 4});
    }
  }

  struct Place {
    std::size_t byte;
    Index shift;
  };
  Refs offsets;
  std::vector<Place> elements;
};

/// The e2m1 that lies `shift` bits up in `byte`.
Ref widened(Ref byte, const Index& shift) {
  const Ref halves = emit(inst::UnpackE2m1{shift.is_constant() ? byte : ref_of(UInt8{UInt8{byte} >> shift})});
  return convert(emit(inst::Unpack{Type::F16, halves, shift.is(4) ? 1 : 0}), Type::F32);
}

/// The bits of each value. Floats are rounded to e2m1, two at a time.
Refs codes_of(const Refs& values) {
  if (values.empty() || !is_float(values.front().type)) return values;
  Refs codes;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    const UInt8 both{emit(inst::PackE2m1{values[i], values[std::min(i + 1, values.size() - 1)]})};
    codes.insert(codes.end(), {ref_of(both), ref_of(both >> 4)});
  }
  return codes;
}

}  // namespace

Refs PackedAddress::load_all(const Layout& layout, Type packed) const {
  const Bytes places{offset, layout};
  const Refs loaded = gather(bytes, places.offsets);
  Refs values;
  for (const auto& [byte, shift] : places.elements) {
    if (packed == Type::E2M1) {
      values.push_back(widened(loaded[byte], shift));
      continue;
    }
    const Int32 bits = (UInt8{loaded[byte]} >> shift) & 15;
    values.push_back(convert(ref_of(is_signed(packed) ? (bits ^ 8) - 8 : bits), integer_type(1, is_signed(packed))));
  }
  return values;
}

void PackedAddress::store_all(const Layout& layout, const Refs& values) const {
  const Bytes places{offset, layout};
  const Refs codes = codes_of(values);
  const auto replaced = [&](Ref old, std::size_t i) {
    const Index& shift = places.elements[i].shift;
    return ref_of(
        UInt8{(UInt8{old} & ~(Int32{15} << shift) & 255) | ((Int32{convert(codes[i], Type::I32)} & 15) << shift)});
  };
  if (bytes.space() == Space::Register) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Address holder = bytes.advanced(Index{places.offsets[places.elements[i].byte]});
      holder.store(replaced(holder.load(), i));
    }
    return;
  }
  Refs stored(places.offsets.size(), constant(std::uint8_t{0}));
  std::vector<int> halves(stored.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto& [byte, shift] = places.elements[i];
    stored[byte] = replaced(stored[byte], i);
    halves[byte] |= shift.is(0) ? 1 : shift.is(4) ? 2 : 0;
  }
  if (std::ranges::count(halves, 3) != std::ssize(halves)) {
    fail<TraceError>(
        "4-bit numbers are stored in whole bytes, and the elements of {} are not known to make up those. Give each "
        "thread pairs of neighbours that start at even offsets.",
        layout);
  }
  scatter(bytes, places.offsets, stored);
}

Address PackedAddress::unpacked() const {
  require(ref_of(offset % 2 == 0), "4-bit element {} does not start a byte.", {ref_of(offset)});
  const Sum sum = split_sum(ref_of(offset));
  return bytes.advanced(sum.constant % 2 == 0 ? Index{sum.variable} / 2 + sum.constant / 2 : offset / 2);
}

}  // namespace cutejit::detail
