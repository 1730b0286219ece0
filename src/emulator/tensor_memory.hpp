// A block's tensor memory: its cells, who has allocated them, and the checks of their use.
#pragma once

#include <cutejit/core/function_ref.hpp>

#include "emulator/access.hpp"
#include "graph/instructions/tensor_memory.hpp"

#include <list>

namespace cutejit::detail {

struct Thread;

/// The cells that an instruction uses: some columns of some lanes. Both ends of the lanes are multiples of 16.
struct TmemArea {
  std::uint32_t first_lane;
  std::uint32_t lanes;
  std::uint32_t first_column;
  std::uint32_t columns;
};

/// A place in tensor memory, from its address. The top two bits may name a byte of a scale, and are ignored.
struct TmemPlace {
  explicit TmemPlace(std::uint32_t address)
      : lane(address / inst::TensorMemory::lane_stride % (1 << 14)),
        column(address % inst::TensorMemory::lane_stride) {}

  std::uint32_t lane;
  std::uint32_t column;
};

class EmulatedTensorMemory {
 public:
  /// What an instruction does with an area.
  struct Use {
    Access access;
    /// For the sums of an MMA: their address and shape. One MMA may follow another that has the same without a wait.
    std::uint64_t sums = 0;
  };

  std::uint32_t& cell(std::uint32_t lane, std::uint32_t column) {
    return cells_[lane * inst::TensorMemory::columns + column];
  }

  /// Checks a request against the block's earlier ones.
  void note_request(const Thread& thread, int columns);
  /// The address of new columns, if there is room. It is not 0 unless it has to be.
  std::optional<std::uint32_t> allocate(const Node& by, int columns);
  void free(const Thread& thread, std::uint32_t address, int columns);
  void relinquish(const Node& by) { relinquished_ = &by; }
  /// The first allocation that has not been freed.
  [[nodiscard]] const Node* leak() const { return allocations_.empty() ? nullptr : allocations_.front().node; }

  /// Faults unless `area` is allocated. With checks, it also faults unless the thread is ordered after all that
  /// conflicts, and for a read unless the area has been written; and it records the use.
  void read(const Thread& thread, const TmemArea& area, const Use& use);
  void write(const Thread& thread, const TmemArea& area, const Use& use);

  /// The warps that wait in an allocation, for room or for the other block of their pair.
  std::list<std::vector<Thread*>> requests;

 private:
  /// No instruction uses fewer lanes, so the records are kept for strips of this many.
  static constexpr std::uint32_t strip_lanes = 16;

  struct Allocation {
    std::uint32_t first;
    std::uint32_t end;
    const Node* node;
  };
  struct History {
    std::optional<Use> write;
    std::vector<Access> reads;  ///< Since that write: the last of each actor.
  };

  void for_each_history(const Thread& thread, const TmemArea& area,
                        FunctionRef<void(History&, std::uint32_t lane, std::uint32_t column)> visit);

  std::vector<std::uint32_t> cells_ =
      std::vector(std::size_t{inst::TensorMemory::lanes} * inst::TensorMemory::columns, ~0U);
  std::vector<History> histories_ = std::vector<History>(cells_.size() / strip_lanes);
  std::vector<Allocation> allocations_;
  int last_request_ = inst::TensorMemory::columns;
  const Node* relinquished_ = nullptr;
};

}  // namespace cutejit::detail
