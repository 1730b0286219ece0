// Cluster launch control, on the emulator. The hardware promises no order and may refuse at any time, so here too the
// clusters come from either end of the grid, and some requests fail while others remain.
#pragma once

#include "emulator/instructions/tma.hpp"

namespace cutejit::detail::emulated {

/// What an answer holds here. Its halves are complements, which tells it from other bits.
struct Answer {
  static constexpr std::uint64_t refusal = 0xdead'0000'0000;

  /// The number of the cancelled cluster, if there is one.
  static std::optional<std::int64_t> read(const Thread& thread, const inst::CancelAnswer& answer) {
    const std::uint64_t bits = thread.operand(answer.high);
    if (thread.operand(answer.low) != ~bits) fault(thread, "this is not an answer of try_cancel_cluster.");
    return bits == refusal ? std::nullopt : std::optional{static_cast<std::int64_t>(bits)};
  }

  std::uint64_t low;
  std::uint64_t high;
};

inline void emulate(Thread& thread, const inst::TryCancel& request) {
  Cluster& cluster = *thread.block->cluster;
  if (const Node* seen = thread.block->saw_refusal) {
    fault(
        thread,
        fmt::format("this asks to cancel a cluster after its block has seen a request fail at {}, which is undefined.",
                    file_and_line(seen->where)));
  }
  const std::optional<std::int64_t> cancelled = cluster.launch.unstarted.cancel();
  const std::uint64_t bits = cancelled ? static_cast<std::uint64_t>(*cancelled) : Answer::refusal;
  for (const Block& block : request.to_all_blocks ? std::span{cluster.blocks} : std::span{thread.block, 1}) {
    const std::uint32_t address = in_block(block.rank, thread.word(request.answer));
    start_load(
        thread, {request.answer, address, sizeof(Answer), sizeof(Answer)}, request.barrier,
        in_block(block.rank, thread.word(request.barrier)),
        [to = cluster.shared(address), answer = Answer{~bits, bits}] { std::memcpy(to, &answer, sizeof answer); });
  }
}

inline void emulate(Thread& thread, const inst::WasCancelled& query) {
  const bool was_cancelled = Answer::read(thread, query.answer).has_value();
  if (!was_cancelled) thread.block->saw_refusal = thread.node;
  thread.set_result(was_cancelled ? 1 : 0);
}

inline void emulate(Thread& thread, const inst::CancelledBlock& query) {
  const std::optional<std::int64_t> cancelled = Answer::read(thread, query.answer);
  if (!cancelled) fault(thread, "this request has failed, so its answer names no block. Ask was_cancelled first.");
  std::ranges::copy(block_index(thread.block->cluster->launch.request.shape, *cancelled, 0), thread.results);
}

}  // namespace cutejit::detail::emulated
