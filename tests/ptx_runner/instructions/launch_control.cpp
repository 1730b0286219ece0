// Cluster launch control, by which a running cluster takes over the work of one that has not started.
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

/// The 16 opaque bytes that `try_cancel` writes.
struct Answer {
  enum class Outcome : std::uint32_t { cancelled = 0x7365'7963, failed = 0x6f6e'6f63 };

  Outcome outcome;
  Extents first_block;
};

/// The multicast form answers in every block of the cluster.
Action try_cancel(Decoder& in) {
  in.ignore({"async", "b128"});
  in.one_of({"mbarrier::complete_tx::bytes"});
  const bool is_multicast = in.has("multicast::cluster::all");
  const Space space = in.space();
  const Address result = in.address(space);
  return per_thread([=, barrier = in.address(space)](Thread t) {
    require(!t.block().saw_cancel_fail, "the block asks again, after it has seen a request fail");
    Cluster& cluster = t.cluster();
    const std::optional<Extents> taken = cluster.grid.cancel_cluster();
    constexpr auto nowhere = static_cast<unsigned>(poison);
    const Answer answer = taken ? Answer{Answer::Outcome::cancelled, *taken}
                                : Answer{Answer::Outcome::failed, {nowhere, nowhere, nowhere}};
    for (const Block& block : cluster.blocks) {
      if (!is_multicast && &block != &t.block()) continue;
      const SharedPlace to = shared_place(t, result).in_block(block.rank);
      const SharedPlace counter = shared_place(t, barrier).in_block(block.rank);
      cluster.in_flight.push_back(t.warp.deferred([=] {
        std::memcpy(to.bytes(sizeof answer, sizeof answer), &answer, sizeof answer);
        Mbarrier::at(counter).complete_bytes(sizeof answer);
      }));
    }
  });
}

/// The register of 128 bits that holds an answer.
struct AnswerOperand {
  explicit AnswerOperand(Decoder& in) : halves(in.sources()) {
    in.one_of({"b128"});
    require(halves.size() == 2, "the answer must be a register of 128 bits");
  }

  [[nodiscard]] Answer of(Thread t) const {
    const auto answer = std::bit_cast<Answer>(std::array{t[halves[0]], t[halves[1]]});
    require(answer.outcome == Answer::Outcome::cancelled || answer.outcome == Answer::Outcome::failed,
            "the register does not hold an answer of try_cancel");
    return answer;
  }

  std::vector<Slot> halves;
};

Action is_cancelled(Decoder& in) {
  in.one_of({"pred"});
  const Slot p = in.target();
  return per_thread([=, answer = AnswerOperand{in}](Thread t) {
    const bool cancelled = answer.of(t).outcome == Answer::Outcome::cancelled;
    t[p] = Bits{cancelled};
    if (!cancelled) t.block().saw_cancel_fail = true;
  });
}

/// After a failure it gives nonsense, but is no error: a compiler may move it ahead of the test.
template <std::size_t first_axis, std::size_t axes>
Action first_block(Decoder& in) {
  in.one_of({"b32"});
  const std::vector<Slot> to = in.targets();
  require(std::ssize(to) == in.numbered("v").value_or(1) && to.size() >= axes, "the registers do not match the query");
  return per_thread([=, answer = AnswerOperand{in}](Thread t) {
    const Extents index = answer.of(t).first_block;
    for (std::size_t i = 0; i < to.size(); ++i) t[to[i]] = i < axes ? index[first_axis + i] : poison;
  });
}

}  // namespace

Instructions launch_control_instructions() {
  return {{"clusterlaunchcontrol.try_cancel", try_cancel},
          {"clusterlaunchcontrol.query_cancel.is_canceled", is_cancelled},
          {"clusterlaunchcontrol.query_cancel.get_first_ctaid", first_block<0, 3>},
          {"clusterlaunchcontrol.query_cancel.get_first_ctaid::x", first_block<0, 1>},
          {"clusterlaunchcontrol.query_cancel.get_first_ctaid::y", first_block<1, 1>},
          {"clusterlaunchcontrol.query_cancel.get_first_ctaid::z", first_block<2, 1>}};
}

}  // namespace ptx_runner
