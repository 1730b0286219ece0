// The scratch memory of one call.
#pragma once

#include "driver/scratch_contract.hpp"
#include "driver/streams.hpp"

#include <list>
#include <ranges>
#include <vector>

namespace cutejit::detail {

/// Where all these Launch nodes get their stream, if that is certainly one stream in every call.
std::optional<StreamSource> common_stream(const Graph& graph, std::ranges::input_range auto&& launches) {
  std::optional<StreamSource> common;
  for (const NodeId launch : launches) {
    const Node& stream = graph[as<inst::Launch>(graph[launch]).stream];
    const auto parameter = try_as<inst::Parameter>(stream);
    const StreamSource source = parameter ? StreamSource{parameter->word} : StreamSource{};
    if ((!parameter && !isa<inst::Constant>(stream)) || (common && *common != source)) return std::nullopt;
    common = source;
  }
  return common.value_or(StreamSource{});
}

/// The scratch tensors of one call. Its destructor gives their memory back, once the call has made its launches.
class CallScratch {
 public:
  /// `only_stream` is that of all the call's launches, if they have one. The spans are those of the call's arguments.
  CallScratch(Backend& backend, std::optional<CUstream_st*> only_stream, std::span<const Buffer> buffers,
              std::span<Lease* const> leases);
  CallScratch(const CallScratch&) = delete;
  CallScratch& operator=(const CallScratch&) = delete;
  ~CallScratch();

  /// Carries out a Scratch node, and returns the address. Throws ArgumentError if it is beyond the limit of an array.
  std::uint64_t allocate(const Node& node, const std::uint64_t* extents);

  // Those of the arguments and of the scratch so far. They last until the next allocation.
  [[nodiscard]] std::span<const Buffer> buffers() const { return buffers_; }
  [[nodiscard]] std::span<Lease* const> leases() const { return leases_; }

 private:
  Backend& backend_;
  Streams& streams_;
  std::optional<CUstream_st*> only_stream_;
  std::vector<Buffer> buffers_;
  std::vector<Lease*> leases_;
  std::vector<ScratchBlock> blocks_;
  std::list<std::vector<std::int64_t>> numbers_;  ///< The shapes and strides of the buffers.
};

}  // namespace cutejit::detail
