#include "memory.hpp"

namespace ptx_runner {
namespace {

// No pointer of the host reaches these.
constexpr int window_shift = 60;
constexpr Bits shared_window = Bits{1} << window_shift;
constexpr Bits local_window = Bits{2} << window_shift;
constexpr Bits parameter_window = Bits{3} << window_shift;

/// An address in a space that is not generic.
struct Resolved {
  Space space;
  Bits address;
};

Resolved resolve(Thread thread, const Address& address) {
  const Bits value = address.of(thread);
  if (address.space == Space::generic) return {space_of(value), value - window_of(space_of(value))};
  // The small spaces take registers of 32 bits too, whose slots have no meaning above those.
  return {address.space, address.space == Space::global ? value : field(value, 0, 32)};
}

SharedPlace place_of(Thread thread, const Resolved& at) {
  const Bits rank = at.address >> rank_shift;
  const Bits offset = field(at.address, 0, rank_shift);
  if (at.space == Space::cluster) return {&thread.cluster().block(rank), offset};
  require(at.space == Space::shared, "the address is not one of shared memory");
  require(rank == static_cast<Bits>(thread.block().rank), "the .shared::cta address ", Hex{at.address},
          " is out of bounds for the block of rank ", thread.block().rank);
  return {&thread.block(), offset};
}

Byte* locate(Thread thread, const Resolved& at, std::size_t count, std::size_t alignment) {
  require(at.address % alignment == 0, "the address ", Hex{at.address}, " is not a multiple of ", alignment);
  Grid& grid = thread.cluster().grid;
  if (at.space == Space::global) return grid.global(at.address, count);
  if (at.space == Space::shared || at.space == Space::cluster) return place_of(thread, at).bytes(count, alignment);
  const bool is_local = at.space == Space::local;
  const std::size_t size = is_local ? grid.kernel.local_bytes : grid.kernel.parameter_bytes;
  require(at.address + count <= size, count, " bytes at ", at.address, " are out of bounds: there are ", size,
          is_local ? " of local memory" : " of parameters");
  return (is_local ? thread.warp.local_memory.data() + thread.lane * size : grid.launch.parameters.data()) + at.address;
}

}  // namespace

Bits window_of(Space space) {
  switch (space) {
    case Space::shared:
    case Space::cluster: return shared_window;
    case Space::local: return local_window;
    case Space::parameter: return parameter_window;
    default: return 0;
  }
}

Space space_of(Bits generic) {
  switch (generic & ~low_bits(window_shift)) {
    case shared_window: return Space::cluster;
    case local_window: return Space::local;
    case parameter_window: return Space::parameter;
    default: return Space::global;
  }
}

const Byte* readable(Thread thread, const Address& address, std::size_t count, std::size_t alignment) {
  return locate(thread, resolve(thread, address), count, alignment);
}

Byte* writable(Thread thread, const Address& address, std::size_t count, std::size_t alignment) {
  const Resolved at = resolve(thread, address);
  require(at.space != Space::parameter, "a kernel's parameters cannot be written");
  thread.cluster().has_progressed = true;
  return locate(thread, at, count, alignment);
}

SharedPlace shared_place(Thread thread, const Address& address) { return place_of(thread, resolve(thread, address)); }

}  // namespace ptx_runner
