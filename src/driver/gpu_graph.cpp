// Graphs on a GPU, through the driver's stream capture. Each launch and copy lends the graph what it uses: see
// `StreamScope::prepare_for_work`.
#include "core/format.hpp"
#include "driver/stream_scope.hpp"

namespace cutejit::detail {
namespace {

struct DestroyGraph {
  void operator()(CUgraph graph) const { cuda().destroy_graph(graph); }
};
using UniqueGraph = std::unique_ptr<CUgraph_st, DestroyGraph>;

struct DestroyStream {
  void operator()(CUstream stream) const { cuda().destroy_stream(stream); }
};

class GpuGraph final : public RecordedGraph {
 public:
  /// The context that `graph` was captured in must be current.
  GpuGraph(Gpu& gpu, CUgraph graph) : gpu_(gpu), context_(id_of()) {
    const OutsideCapture outside;
    gpu.contexts.latest().failures.check(cuda().instantiate_graph(&runnable_, graph, 0ULL), "preparing a graph");
  }
  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;
  /// The driver lets a replay that has been launched run to its end.
  ~GpuGraph() override {
    const OutsideCapture outside;
    if (gpu_.contexts.is_alive(context_)) cuda().destroy_runnable_graph(runnable_);
  }

  void replay(CUstream stream) override {
    if (!gpu_.contexts.is_alive(context_))
      fail<DriverError>("this graph has gone, since {} was reset or the graph's context destroyed.",
                        gpu_.properties.id);
    const StreamScope scope{gpu_, stream, {}, "the graph"};
    if (is_captured(stream))
      fail<CaptureError>("a replay cannot be captured. Capture the calls that the graph was made of.");
    scope.prepare_for_work();
    const std::scoped_lock lock{mutex_};
    scope.check(cuda().launch_graph(runnable_, stream), "replaying a graph");
  }

 private:
  Gpu& gpu_;
  ContextId context_;
  std::mutex mutex_;  ///< The driver does not let two threads use one graph at once.
  CUgraphExec runnable_ = nullptr;
};

class GpuRecording final : public Recording {
 public:
  GpuRecording(Gpu& gpu, CUstream stream) : gpu_(gpu), stream_(stream) {
    const StreamScope scope{gpu, stream, {}, "the capture"};
    if (is_default(stream)) {
      // While a blocking stream captures, no thread could use the default stream.
      scope.check(cuda().create_stream(&stream_, CU_STREAM_NON_BLOCKING), "creating a stream");
      own_stream_.reset(stream_);
    } else if (!is_outside_capture(stream)) {
      fail<CaptureError>("this stream is being captured already.");
    }
    // In this mode the driver refuses what this thread cannot capture, and leaves other threads alone.
    scope.check(cuda().begin_capture(stream_, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "beginning a capture");
  }
  GpuRecording(const GpuRecording&) = delete;
  GpuRecording& operator=(const GpuRecording&) = delete;
  ~GpuRecording() override {
    if (UniqueGraph abandoned; !has_ended_) end(abandoned);
  }

  [[nodiscard]] CUstream stream() const override { return stream_; }

  std::unique_ptr<RecordedGraph> finish() override {
    const StreamScope scope{gpu_, stream_, {}, "the capture"};
    UniqueGraph graph;
    const CUresult result = end(graph);
    if (result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED || result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED)
      fail<CaptureError>("other CUDA code has spoilt this capture: {}.", describe_cuda(result));
    scope.check(result, "ending a capture");
    return std::make_unique<GpuGraph>(gpu_, graph.get());
  }

 private:
  CUresult end(UniqueGraph& graph) noexcept {
    has_ended_ = true;
    CUgraph captured = nullptr;
    const CUresult result = cuda().end_capture(stream_, &captured);
    if (result == CUDA_SUCCESS) graph.reset(captured);
    return result;
  }

  Gpu& gpu_;
  CUstream stream_;
  std::unique_ptr<CUstream_st, DestroyStream> own_stream_;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<Recording> GpuStreams::begin_capture(CUstream stream) {
  return std::make_unique<GpuRecording>(gpu_, stream);
}

}  // namespace cutejit::detail
