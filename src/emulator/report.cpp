#include "emulator/report.hpp"

#include <cutejit/layout/swizzle.hpp>

#include "core/format.hpp"
#include "emulator/cluster.hpp"

#include <numeric>

namespace cutejit::detail {
namespace {

template <class Range>
std::string tuple_text(const Range& numbers) {
  return fmt::format("({})", join(numbers, ","));
}

std::int64_t floor_quotient(std::int64_t a, std::int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }

}  // namespace

std::string describe(const Block& block) { return fmt::format("block {}", tuple_text(block.index)); }

std::string describe(const Thread& thread) {
  std::vector<std::uint32_t> index;
  for (const inst::PositionRegister axis : inst::thread_axes)
    index.push_back(thread.position[static_cast<std::size_t>(axis)]);
  return fmt::format("thread {} of {}", tuple_text(index), describe(*thread.block));
}

std::string describe_thread(const LaunchShape& shape, std::int64_t number) {
  const std::int64_t block = number / volume(shape.block);
  const std::int64_t blocks = volume(shape.cluster);
  return fmt::format("thread {} of block {}", tuple_text(unflatten(number % volume(shape.block), shape.block)),
                     tuple_text(block_index(shape, block / blocks, block % blocks)));
}

std::string in_kernel(std::string_view problem, const KernelSource& kernel, std::string_view thread) {
  return fmt::format("{}\n  in kernel {}, {}", problem, quote(kernel.name), thread);
}

void fault_at(const Thread& thread, const Node& node, std::string_view problem) {
  throw EmulationError(in_kernel(problem, *thread.block->cluster->launch.kernel.source, describe(thread)), node.where);
}

std::string describe_element(const Node& allocation, std::int64_t offset) {
  const auto allocated = as<inst::SharedAlloc>(allocation);
  if (allocated.takes_the_rest) return fmt::format("byte {} of shared memory", allocated.offset + offset);
  const Layout layout = Layout::parse(allocated.layout);
  const Swizzle swizzle{allocated.swizzle_bits, allocated.swizzle_base, allocated.swizzle_shift};
  const std::int64_t element = floor_quotient(offset, bytes_of(allocated.element));
  const Shape shape = layout.shape().is_leaf() ? layout.shape() : product_each(layout.shape());
  const std::string tensor =
      fmt::format(" of the shared tensor of shape {} declared at {}", shape, file_and_line(allocation.where));
  const Index plain = swizzle(element);  // A swizzle is its own inverse.
  for (int i = 0; element >= 0 && i < size(layout); ++i) {
    if (layout(i) == plain) return fmt::format("element {}{}", idx2crd(i, shape), tensor);
  }
  return fmt::format("offset {}{}", element, tensor);
}

std::string describe_shared(const Cluster& cluster, std::uint32_t address) {
  const std::int64_t offset = address % ThreadState::shared_window;
  for (const Node* allocation : cluster.launch.kernel.allocations) {
    const auto allocated = as<inst::SharedAlloc>(*allocation);
    const std::int64_t inside = offset - allocated.offset;
    if (inside >= 0 && inside < allocated.bytes) return describe_element(*allocation, inside);
  }
  return fmt::format("byte {} of shared memory", offset);
}

std::string describe_global(const Buffer& buffer, std::int64_t offset) {
  // The mode with the largest stride takes whatever is out of range.
  std::vector<std::size_t> modes(buffer.shape.size());
  std::iota(modes.begin(), modes.end(), 0);
  std::ranges::stable_sort(modes, std::greater{}, [&](std::size_t mode) { return buffer.strides[mode]; });
  const std::int64_t element = floor_quotient(offset, bytes_of(buffer.element));
  std::vector<std::int64_t> coordinate(modes.size());
  std::int64_t rest = element;
  for (const std::size_t mode : modes) {
    if (buffer.strides[mode] == 0) continue;
    coordinate[mode] = floor_quotient(rest, buffer.strides[mode]);
    rest -= coordinate[mode] * buffer.strides[mode];
  }
  const std::string place =
      rest != 0 ? fmt::format("offset {}", element)
                : fmt::format("element {}", modes.size() == 1 ? fmt::to_string(coordinate[0]) : tuple_text(coordinate));
  return fmt::format("{} of {}, which has the shape {}", place, buffer.name, tuple_text(buffer.shape));
}

std::optional<std::string> describe_global(std::span<const Buffer> buffers, std::uint64_t address) {
  for (const Buffer& buffer : buffers) {
    const std::uint64_t offset = address - buffer.address;
    if (offset < buffer.bytes) return describe_global(buffer, static_cast<std::int64_t>(offset));
  }
  return std::nullopt;
}

std::string describe_global(const Launch& launch, NodeId node, std::uint64_t address) {
  const std::uint32_t array = launch.kernel.sites[node].array;
  const std::span<const Buffer> candidates = launch.arrays[array].bytes == 0
                                                 ? launch.request.buffers
                                                 : std::span{&launch.buffer_of(*launch.kernel.arrays[array].origin), 1};
  return describe_global(candidates, address).value_or(fmt::format("address {:#x}", address));
}

}  // namespace cutejit::detail
