// `atom` and `red`. Only one thread runs at a time, so any access is atomic.
#include "instructions/reduction.hpp"
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

/// Replaces each of `count` elements by `update(index, old)`. One that changes nothing may be a poll of a lock, so it
/// is not progress, and it lets others run.
void update_elements(Thread t, const Address& address, const Type& type, int count, const auto& update) {
  const int size = type.bytes();
  const Byte* const from = readable(t, address, count * size, count * size);
  Byte* to = nullptr;
  for (int i = 0; i < count; ++i) {
    const Bits old = type.extend(load_bytes(from + i * size, size));
    const Bits updated = type.extend(update(i, old));
    if (updated == old) continue;
    if (to == nullptr) to = writable(t, address, count * size, count * size);
    store_bytes(to + i * size, size, updated);
  }
  if (to == nullptr) t.warp.yield();
}

Action compare_and_swap(Decoder& in) {
  const Type type = in.type();
  const Slot d = in.target();
  const Address address = in.address(in.space());
  const Slot expected = in.source();
  const Slot desired = in.source();
  return per_thread([=](Thread t) {
    update_elements(t, address, type, 1, [&](int /*index*/, Bits old) {
      const Bits updated = old == type.extend(t[expected]) ? t[desired] : old;
      t[d] = old;
      return updated;
    });
  });
}

template <bool gives_old>
Action atomic(Decoder& in) {
  in.ignore_ordering();
  in.ignore_cache_hints();
  if (gives_old && in.has("cas")) return compare_and_swap(in);
  const Reduction reduction{in};
  const int count = in.numbered("v").value_or(1);
  const Type type = in.type();
  const std::vector<Slot> results = gives_old ? in.targets() : std::vector<Slot>{};
  const Address address = in.address(in.space());
  const std::vector<Slot> operands = in.sources(type);
  require(std::ssize(operands) == count && (!gives_old || std::ssize(results) == count), "it needs ", count, " values");
  return per_thread([=](Thread t) {
    // A sum of f32 flushes subnormals, but only in global memory.
    const Space space = address.space == Space::generic ? space_of(address.of(t)) : address.space;
    const auto flushed = [&](Bits code) {
      return type.format == &f32 && space == Space::global ? f32.flushed(code) : code;
    };
    update_elements(t, address, type, count, [&](int i, Bits old) {
      const Bits updated = flushed(reduction(type, flushed(old), flushed(t[operands[i]])));
      if (gives_old) t[results[i]] = old;
      return updated;
    });
  });
}

}  // namespace

Instructions atomic_instructions() { return {{"atom", atomic<true>}, {"red", atomic<false>}}; }

}  // namespace ptx_runner
