// Logic, shifts and fields.
#include "instructions/integer_operation.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

constexpr int word_bits = 32;

Bits word(Bits value) { return field(value, 0, word_bits); }
Bits joined(Bits low, Bits high) { return word(low) | high << word_bits; }

template <std::size_t arity, class Operation>
Action logic(Decoder& in) {
  integer_type(in);
  return integer_operation<arity>(in, Operation{});
}

/// Bit `4a + 2b + c` of the table is the result for those three bits.
Action three_input_logic(Decoder& in) {
  in.one_of({"b32"});
  return integer_operation<4>(in, [](Bits a, Bits b, Bits c, Bits table) {
    Bits result = 0;
    for (const int row : BitsOf{static_cast<Mask>(field(table, 0, 8))})
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    return result;
  });
}

Action shift_left(Decoder& in) {
  integer_type(in);
  return integer_operation<2>(in, [](Bits a, Bits count) { return word(count) < 64 ? a << word(count) : 0; });
}

Action shift_right(Decoder& in) {
  return integer_operation<2>(in, [type = integer_type(in)](Bits a, Bits count) -> Bits {
    if (type.is_signed) return static_cast<std::int64_t>(type.extend(a)) >> std::min<Bits>(word(count), 63);
    return word(count) < 64 ? type.extend(a) >> word(count) : 0;
  });
}

Action funnel_shift(Decoder& in) {
  const bool is_left = in.one_of({"l", "r"}) == "l";
  const bool wraps = in.one_of({"wrap", "clamp"}) == "wrap";
  in.one_of({"b32"});
  return integer_operation<3>(in, [=](Bits low, Bits high, Bits count) {
    const Bits places = wraps ? count % word_bits : std::min<Bits>(word(count), word_bits);
    return joined(low, high) >> (is_left ? word_bits - places : places);
  });
}

/// Each nibble of the selector picks one of eight bytes, and its top bit spreads that byte's sign.
Action permute(Decoder& in) {
  in.one_of({"b32"});
  return integer_operation<3>(in, [](Bits a, Bits b, Bits selector) {
    Bits result = 0;
    for (int i = 0; i < 4; ++i) {
      const Bits byte = field(joined(a, b), 8 * small_field(selector, 4 * i, 3), 8);
      result |= (field(selector, 4 * i + 3, 1) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
    }
    return result;
  });
}

Action extract_field(Decoder& in) {
  return integer_operation<3>(in, [type = integer_type(in)](Bits a, Bits position, Bits length) -> Bits {
    const int first = small_field(position, 0, 8);
    const int count = small_field(length, 0, 8);
    if (count == 0) return 0;
    const int inside = std::clamp(type.bits() - first, 0, count);
    const bool is_negative = type.is_signed && field(a, std::min(first + count, type.bits()) - 1, 1) != 0;
    return (inside > 0 ? field(a, first, inside) : 0) | (is_negative ? ~low_bits(inside) : 0);
  });
}

Action insert_field(Decoder& in) {
  return integer_operation<4>(in, [type = integer_type(in)](Bits part, Bits whole, Bits position, Bits length) {
    const int first = small_field(position, 0, 8);
    if (first >= type.bits()) return whole;
    const Bits mask = low_bits(small_field(length, 0, 8)) << first;
    return (whole & ~mask) | (part << first & mask);
  });
}

Action extend_from(Decoder& in) {
  const bool wraps = in.one_of({"wrap", "clamp"}) == "wrap";
  return integer_operation<2>(in, [=, type = integer_type(in)](Bits a, Bits length) {
    const auto count = static_cast<int>(wraps ? length % word_bits : std::min<Bits>(word(length), word_bits));
    return count == 0 ? 0 : Type{count, type.is_signed}.extend(a);
  });
}

Action count_ones(Decoder& in) {
  return integer_operation<1>(in, [type = integer_type(in)](Bits a) { return std::popcount(type.extend(a)); });
}

Action count_leading_zeros(Decoder& in) {
  return integer_operation<1>(
      in, [type = integer_type(in)](Bits a) { return type.bits() - std::bit_width(type.extend(a)); });
}

/// The highest bit that is not a copy of the sign, or -1.
Action find_highest(Decoder& in) {
  return integer_operation<1>(in, [as_shift = in.has("shiftamt"), type = integer_type(in)](Bits a) {
    const Bits value = type.extend(a);
    const auto width = static_cast<int>(std::bit_width(type.less(value, 0) ? ~value : value));
    return as_shift && width > 0 ? type.bits() - width : width - 1;
  });
}

Action reverse(Decoder& in) {
  return integer_operation<1>(in, [type = integer_type(in)](Bits a) {
    Bits result = 0;
    for (int i = 0; i < type.bits(); ++i) result = result << 1 | field(a, i, 1);
    return result;
  });
}

}  // namespace

Instructions bit_instructions() {
  return {{"and", logic<2, std::bit_and<>>},
          {"or", logic<2, std::bit_or<>>},
          {"xor", logic<2, std::bit_xor<>>},
          {"not", logic<1, std::bit_not<>>},
          {"lop3", three_input_logic},
          {"shl", shift_left},
          {"shr", shift_right},
          {"shf", funnel_shift},
          {"prmt", permute},
          {"bfe", extract_field},
          {"bfi", insert_field},
          {"szext", extend_from},
          {"popc", count_ones},
          {"clz", count_leading_zeros},
          {"bfind", find_highest},
          {"brev", reverse}};
}

}  // namespace ptx_runner
