// Graphs: work that is captured once and replayed many times.
#pragma once

#include <cutejit/runtime/device.hpp>

#include <memory>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {
class RecordedGraph;
}

/// Work that `capture_graph` has captured, to be replayed. It keeps alive the code, and the arrays, pinned buffers and
/// scratch memory, that its work uses; borrowed memory must outlive it. Copies are the same graph. It may be dropped
/// while a replay runs.
class CapturedGraph {
 public:
  CapturedGraph(std::shared_ptr<detail::RecordedGraph> graph, Device device)
      : graph_(std::move(graph)), device_(device) {}
  // It has no move, which would leave a graph with nothing to replay.
  CapturedGraph(const CapturedGraph&) = default;
  CapturedGraph& operator=(const CapturedGraph&) = default;
  ~CapturedGraph() = default;

  /// Puts all the work into `stream`, without waiting. It has the addresses, shapes and numbers that it was captured
  /// with, and reads what the memory holds when it runs. Replays of one graph never overlap.
  void replay(Stream stream = {}, const Where& where = Where::current()) const;

  /// The device that the work runs on.
  [[nodiscard]] Device device() const { return device_; }

 private:
  std::shared_ptr<detail::RecordedGraph> graph_;
  Device device_;
};

namespace detail {
CapturedGraph captured_graph_of(Trace work, Stream stream, const Where& where);
}

/// Calls `work`, and keeps the launches, copies and fills that it gives the current device, instead of running them.
///
/// It captures `stream`, which the default stream stands for while `work` runs. Another stream joins in by waiting for
/// an event that was recorded in the capture. The graph ends when all those streams have.
///
/// What a graph cannot hold throws CaptureError: a wait of the host, a copy with ordinary host memory, `zeros` and
/// `to_device`, work on other streams or devices, and another capture or a replay.
[[nodiscard]] CapturedGraph capture_graph(Body auto&& work, Stream stream = {}, const Where& where = Where::current()) {
  return detail::captured_graph_of([&] { work(); }, stream, where);
}

}  // namespace cutejit
#pragma GCC visibility pop
