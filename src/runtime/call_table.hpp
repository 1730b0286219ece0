// Finding the specialisation for a call, in a time that does not grow with their number.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

namespace cutejit::detail {

class Specialisation;

/// A hash table from the words that identify a call's arguments. It is only ever added to, so `find` takes no lock and
/// may run beside `add`. Only one thread at a time may `add`.
class CallTable {
 public:
  using Key = std::span<const std::uint64_t>;

  CallTable() : current_(&tables_.emplace_back(first_bits)) {}

  /// Null if `key` has not been added.
  [[nodiscard]] const Specialisation* find(Key key) const {
    const std::uint64_t hash = hash_of(key);
    const Slots& table = *current_.load(std::memory_order_acquire);
    for (std::size_t slot = table.first(hash);; slot = table.next(slot)) {
      const Entry* entry = table.entries[slot].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->hash == hash && std::ranges::equal(key, entry->key, std::ranges::equal_to{})) return entry->value;
    }
  }

  /// `value` must outlive the table.
  void add(Key key, const Specialisation& value) {
    tables_.back().put(entries_.emplace_back(Entry{hash_of(key), {key.begin(), key.end()}, &value}));
    if (slots_per_entry * entries_.size() < tables_.back().entries.size()) return;
    // The smaller table stays, since a call may be searching it.
    Slots& larger = tables_.emplace_back(tables_.back().bits + 1);
    for (const Entry& entry : entries_) larger.put(entry);
    current_.store(&larger, std::memory_order_release);
  }

 private:
  static constexpr int first_bits = 4;
  static constexpr std::size_t slots_per_entry = 4;

  struct Entry {
    std::uint64_t hash;
    std::vector<std::uint64_t> key;
    const Specialisation* value;
  };

  /// Open addressing, by the high bits of the hash.
  struct Slots {
    explicit Slots(int index_bits) : bits(index_bits), entries(std::size_t{1} << bits) {}

    [[nodiscard]] std::size_t first(std::uint64_t hash) const { return hash >> (64 - bits); }
    [[nodiscard]] std::size_t next(std::size_t slot) const { return (slot + 1) & (entries.size() - 1); }

    void put(const Entry& entry) {
      std::size_t slot = first(entry.hash);
      while (entries[slot].load(std::memory_order_relaxed) != nullptr) slot = next(slot);
      entries[slot].store(&entry, std::memory_order_release);
    }

    int bits;
    std::vector<std::atomic<const Entry*>> entries;
  };

  /// Each word is multiplied on its own, so only a rotation and an addition wait for the word before.
  static std::uint64_t hash_of(Key key) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = 0;
    for (const std::uint64_t word : key) hash = std::rotl(hash, 29) + word * golden_ratio;
    return (hash ^ hash >> 32) * golden_ratio;
  }

  std::deque<Entry> entries_;
  std::deque<Slots> tables_;
  std::atomic<const Slots*> current_;
};

}  // namespace cutejit::detail
