// Moves between registers, loads and stores, and conversions of addresses.
#include "instructions/table.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

/// The type of the parts of the instruction's data. Each 128 bits count as two parts of 64.
struct Parts {
  explicit Parts(Decoder& in) : count(in.numbered("v").value_or(1)) {
    const bool is_wide = in.has("b128");
    type = is_wide ? Type{64} : in.type();
    count *= is_wide ? 2 : 1;
  }

  [[nodiscard]] int bytes() const { return count * type.bytes(); }

  int count;
  Type type;
};

bool is_clock(const Operand* operand) {
  return operand != nullptr && (operand->name.starts_with("%clock") || operand->name.starts_with("%globaltimer"));
}

/// Time is the number of instructions so far.
Action read_clock(Decoder& in, Slot d) {
  const int shift = in.peek()->name.ends_with("_hi") ? 32 : 0;
  in.skip();
  return per_thread([=](Thread t) { t[d] = t.cluster().grid.statistics.thread_instructions >> shift; });
}

/// With braces on one side it packs or unpacks, and the first register has the lowest bits.
Action move(Decoder& in) {
  const Parts parts{in};
  const std::vector<Slot> to = in.targets();
  if (to.size() == 1 && is_clock(in.peek())) return read_clock(in, to[0]);
  const std::vector<Slot> from = in.sources(parts.type);
  if (to.size() == 1 && from.size() == 1) return per_thread([d = to[0], a = from[0]](Thread t) { t[d] = t[a]; });
  constexpr int most_bytes = 16;
  require(parts.bytes() <= most_bytes && parts.bytes() % to.size() == 0 && parts.bytes() % from.size() == 0,
          "the registers do not make up the type");
  const auto to_bytes = static_cast<int>(parts.bytes() / to.size());
  const auto from_bytes = static_cast<int>(parts.bytes() / from.size());
  require(std::max(to_bytes, from_bytes) <= 8, "it needs a register of 128 bits");
  return per_thread([=](Thread t) {
    std::array<Byte, most_bytes> whole{};
    for (std::size_t i = 0; i < from.size(); ++i) store_bytes(&whole[i * from_bytes], from_bytes, t[from[i]]);
    for (std::size_t i = 0; i < to.size(); ++i) t[to[i]] = load_bytes(&whole[i * to_bytes], to_bytes);
  });
}

Action load(Decoder& in) {
  const bool may_poll = !in.any_of({"volatile", "relaxed", "acquire"}).empty();
  in.ignore_ordering();
  in.ignore_cache_hints();
  const Parts parts{in};
  const std::vector<Slot> to = in.targets();
  const Address address = in.address(in.space());
  require(std::ssize(to) == parts.count, "it needs ", parts.count, " registers");
  return per_thread([=, size = parts.type.bytes()](Thread t) {
    const Byte* from = readable(t, address, parts.bytes(), parts.bytes());
    for (int i = 0; i < parts.count; ++i) t[to[i]] = parts.type.extend(load_bytes(from + i * size, size));
    if (may_poll) t.warp.yield();
  });
}

Action store(Decoder& in) {
  in.ignore_ordering();
  in.ignore_cache_hints();
  const Parts parts{in};
  const Address address = in.address(in.space());
  const std::vector<Slot> from = in.sources(parts.type);
  require(std::ssize(from) == parts.count, "it needs ", parts.count, " values");
  return per_thread([=, size = parts.type.bytes()](Thread t) {
    Byte* to = writable(t, address, parts.bytes(), parts.bytes());
    for (int i = 0; i < parts.count; ++i) store_bytes(to + i * size, size, t[from[i]]);
  });
}

/// A store into any block of the cluster, which counts its bytes on an mbarrier there.
Action store_async(Decoder& in) {
  in.one_of({"mbarrier::complete_tx::bytes"});
  in.ignore_ordering();
  const Parts parts{in};
  const Space space = in.space();
  const Address address = in.address(space);
  const std::vector<Slot> from = in.sources(parts.type);
  const Address barrier = in.address(space);
  require(std::ssize(from) == parts.count, "it needs ", parts.count, " values");
  return per_thread([=, size = parts.type.bytes()](Thread t) {
    const SharedPlace counter = shared_place(t, barrier);
    require(counter.block == shared_place(t, address).block, "the mbarrier is not in the block that gets the data");
    Byte* to = writable(t, address, parts.bytes(), parts.bytes());
    for (int i = 0; i < parts.count; ++i) store_bytes(to + i * size, size, t[from[i]]);
    Mbarrier::at(counter).complete_bytes(parts.bytes());
  });
}

Action convert_address(Decoder& in) {
  const bool from_generic = in.has("to");
  const Bits window = window_of(in.space());
  in.one_of({"u64"});
  const Slot d = in.target();
  const Slot a = in.source();
  return per_thread([=](Thread t) { t[d] = from_generic ? t[a] - window : t[a] + window; });
}

/// The address of the same place in another block of the cluster.
Action map_address(Decoder& in) {
  const Bits window = in.has("shared::cluster") ? 0 : window_of(Space::cluster);
  in.one_of({"u32", "u64"});
  const Slot d = in.target();
  const Slot a = in.source();
  const Slot rank = in.source();
  return per_thread([=](Thread t) { t[d] = window + (Bits{t.word(rank)} << rank_shift) + field(t[a], 0, rank_shift); });
}

/// A policy is opaque, and only hints read it.
Action create_policy(Decoder& in) {
  in.one_of({"fractional", "range", "cvt"});
  in.ignore({"L2", "global", "b64"});
  in.ignore_cache_hints();
  const Slot d = in.target();
  while (in.peek() != nullptr) in.skip();
  return per_thread([=](Thread t) { t[d] = 0; });
}

}  // namespace

Instructions move_instructions() {
  return {{"mov", move},
          {"ld", load},
          {"ldu", load},
          {"st", store},
          {"st.async", store_async},
          {"cvta", convert_address},
          {"mapa", map_address},
          {"createpolicy", create_policy}};
}

}  // namespace ptx_runner
