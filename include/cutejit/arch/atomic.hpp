// Atomic operations and fences, on elements of global or shared memory: `atomic_add(x(i), 1)`.
//
// Each update, from `atomic_add` to `atomic_exchange`, is called as `f(place, value)` or `f(place, value, ordering)`.
// They take elements of 2, 4 or 8 bytes; what the hardware lacks for a type becomes a loop round `atomic_cas`.
#pragma once

#include <cutejit/tensor/pointer.hpp>

#include <array>

#pragma GCC visibility push(default)
namespace cutejit {

/// What an atomic operation orders, and for whom.
struct Ordering {
  MemoryOrder order = MemoryOrder::Relaxed;  ///< Which other accesses stay on their side of it.
  ThreadScope scope = ThreadScope::Device;   ///< The threads for which that order holds.
};

namespace detail {
/// The operands of an atomic operation. A load has neither, and only a compare-and-swap has `expected`.
struct AtomicValues {
  std::optional<Ref> value{};
  std::optional<Ref> expected{};
};

Ref atomic(AtomicKind kind, const Address& address, const AtomicValues& values, Ordering ordering);

/// The function object of an atomic operation that combines or exchanges.
template <AtomicKind kind>
struct AtomicUpdate {
  template <Element T>
    requires(!std::is_const_v<T>)
  Value<T> operator()(const Reference<T>& place, const std::type_identity_t<Value<T>>& value, Ordering ordering = {},
                      const Where& where = Where::current()) const {
    at(where);
    return Value<T>{atomic(kind, address_of(place), AtomicValues{ref_of(value)}, ordering)};
  }
};
}  // namespace detail

/// Atomically adds `value` to the element, and returns the old element: `atomic_add(place, value, ordering)`. In global
/// memory, adding `float` flushes subnormals.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::Add> atomic_add;
/// Atomically keeps the lesser of the element and `value`, and returns the old element.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::Min> atomic_min;
/// Atomically keeps the greater of the element and `value`, and returns the old element.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::Max> atomic_max;
/// Atomically replaces an integer element by its `&` with `value`, and returns the old element.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::And> atomic_and;
/// Atomically replaces an integer element by its `|` with `value`, and returns the old element.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::Or> atomic_or;
/// Atomically replaces an integer element by its `^` with `value`, and returns the old element.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::Xor> atomic_xor;
/// Atomically replaces the element by `value`, and returns the old element.
inline constexpr detail::AtomicUpdate<detail::AtomicKind::Exchange> atomic_exchange;

/// Atomically stores `desired` if `place` holds the bits of `expected`, and returns what it held.
template <Element T>
  requires(!std::is_const_v<T>)
Value<T> atomic_cas(const Reference<T>& place, const std::type_identity_t<Value<T>>& expected,
                    const std::type_identity_t<Value<T>>& desired, Ordering ordering = {},
                    const Where& where = Where::current()) {
  detail::at(where);
  return Value<T>{detail::atomic(detail::AtomicKind::CompareExchange, detail::address_of(place),
                                 {detail::ref_of(desired), detail::ref_of(expected)}, ordering)};
}

/// Atomically replaces 128 bits, and returns the old ones. They are `place`, which must be known to be aligned to 16
/// bytes, and the element after it in memory. It needs sm_90.
std::array<UInt64, 2> atomic_exchange_128(const Reference<std::uint64_t>& place, const std::array<UInt64, 2>& value,
                                          Ordering ordering = {}, const Where& where = Where::current());

/// Atomically stores `desired` if all 128 bits at `place` are those of `expected`, and returns what they were. `place`
/// is as for `atomic_exchange_128`.
std::array<UInt64, 2> atomic_cas_128(const Reference<std::uint64_t>& place, const std::array<UInt64, 2>& expected,
                                     const std::array<UInt64, 2>& desired, Ordering ordering = {},
                                     const Where& where = Where::current());

/// Atomically reads the element. It reads anew each time, so a loop can wait on it. By default it has acquire order.
template <Element T>
auto atomic_load(const Reference<T>& place, Ordering ordering = {MemoryOrder::Acquire},
                 const Where& where = Where::current()) {
  detail::at(where);
  return detail::ValueFor<T>{detail::atomic(detail::AtomicKind::Load, detail::address_of(place), {}, ordering)};
}

/// Atomically stores `value`. By default it has release order, so a thread that reads it with `atomic_load` also sees
/// this thread's earlier writes.
template <Element T>
  requires(!std::is_const_v<T>)
void atomic_store(const Reference<T>& place, const std::type_identity_t<Value<T>>& value,
                  Ordering ordering = {MemoryOrder::Release}, const Where& where = Where::current()) {
  detail::at(where);
  detail::atomic(detail::AtomicKind::Store, detail::address_of(place), detail::AtomicValues{detail::ref_of(value)},
                 ordering);
}

/// Orders this thread's accesses to memory, as `std::atomic_thread_fence` does. The default is CUDA's `__threadfence`.
void fence(Ordering ordering = {MemoryOrder::SeqCst}, const Where& where = Where::current());

}  // namespace cutejit
#pragma GCC visibility pop
