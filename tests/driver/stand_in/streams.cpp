// The stand-in's streams, events and graphs.
#include "model.hpp"

#include <algorithm>
#include <utility>

using namespace stand_in;

namespace {

/// The stream, for a call that a capture on it does not survive.
CUstream_st& uncaptured(CUstream handle) {
  CUstream_st& stream = stream_of(handle);
  end_captures_if([&](const CUstream_st& other) { return &other == &stream; });
  return stream;
}

CUevent_st& event_of(CUevent event) {
  demand(event->context->alive && event->context->id == event->context_id, "a destroyed event was used");
  return *event;
}

/// Whether an event that the host asks about has been reached.
bool is_reached(CUevent event) {
  refuse_if(event_of(event).capture != 0, CUDA_ERROR_CAPTURED_EVENT);
  return !event->recorded || event->recorded->done;
}

CUstreamCaptureStatus status_of(const CUstream_st& stream) {
  if (stream.capture == nullptr) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return call([&] { *stream = new_stream(context_of(), flags != CU_STREAM_NON_BLOCKING); });
}

CUresult cuStreamDestroy(CUstream stream) {
  return call([&] {
    demand(stream_of(stream).capture == nullptr, "a stream was destroyed while it was capturing");
    stream->alive = false;
  });
}

CUresult cuStreamGetId(CUstream stream, Id* id) {
  return call([&] { *id = uncaptured(stream).id; });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return call([&] {
    const auto& found = stream_of(stream);
    refuse_if(found.capture != nullptr && found.capture->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    *context = found.context;
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return call([&] {
    forbid_in_capture();
    finish(enqueue(uncaptured(stream), {}));
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return call([&] {
    *event = &machine().events.emplace_back(CUevent_st{current, context_of().id});
    ++machine().counts["events"];
  });
}

CUresult cuEventDestroy(CUevent event) {
  return call([&] {
    event_of(event) = {event->context, 0};
    --machine().counts["events"];
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return call([&] {
    CUstream_st& order = stream_of(stream);
    refuse_if(event_of(event).context != order.context, CUDA_ERROR_INVALID_HANDLE);
    event->capture = order.capture != nullptr ? order.capture->id : 0;
    event->behind = order.behind;
    event->recorded = order.capture != nullptr ? nullptr : enqueue(order, {});
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return call([&] {
    if (event_of(event).capture == 0) {
      CUstream_st& order = uncaptured(stream);
      if (event->recorded) enqueue(order, {.run = {}, .after = {event->recorded}});
      return;
    }
    const auto origin = std::ranges::find_if(machine().streams, [&](const CUstream_st& other) {
      return other.alive && other.capture != nullptr && other.capture->id == event->capture;
    });
    refuse_if(origin == machine().streams.end(), CUDA_ERROR_CAPTURED_EVENT);
    CUstream_st& order = stream_of(stream);
    refuse_if(order.capture != nullptr && order.capture != origin->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
    order.capture = origin->capture;
    order.behind.insert(event->behind.begin(), event->behind.end());
  });
}

CUresult cuEventQuery(CUevent event) {
  return call([&] {
    forbid_in_capture();
    refuse_if(!is_reached(event), CUDA_ERROR_NOT_READY);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return call([&] {
    forbid_in_capture();
    if (!is_reached(event)) finish(event->recorded);
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return call([&] {
    refuse_if(!is_reached(start) || !is_reached(end), CUDA_ERROR_NOT_READY);
    *milliseconds = 1;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return call([&] {
    refuse_if(stream == nullptr || stream == CU_STREAM_LEGACY, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUstream_st& origin = uncaptured(stream);
    origin.capture = new CUgraph_st{++machine().last_id, &origin};
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return call([&] {
    const CUstream_st& origin = stream_of(stream);
    refuse_if(origin.capture == nullptr || origin.capture->origin != &origin, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    std::unique_ptr<CUgraph_st> captured{origin.capture};
    const bool is_joined = origin.behind.size() == captured->work.size();
    for (CUstream_st& member : machine().streams) {
      if (member.capture != captured.get()) continue;
      member.capture = nullptr;
      member.behind.clear();
    }
    refuse_if(captured->invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    refuse_if(!is_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    *graph = captured.release();
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return call([&] { *status = status_of(stream_of(stream)); });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/, CUgraph* graph,
                                const CUgraphNode** /*after*/, const CUgraphEdgeData** /*edges*/,
                                std::size_t* /*count*/) {
  return call([&] {
    const CUstream_st& asked = stream_of(stream);
    *status = status_of(asked);
    *graph = asked.capture;
  });
}

CUresult cuUserObjectCreate(CUuserObject* object, void* data, CUhostFn destroy, unsigned /*count*/,
                            unsigned /*flags*/) {
  return call([&] { *object = new CUuserObject_st{{data, destroy}}; });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned /*count*/) {
  return call([&] { delete object; });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned /*count*/, unsigned /*flags*/) {
  return call([&] { graph->owned.push_back(object->references); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return call([&] { delete graph; });
}

struct CUgraphExec_st : CUgraph_st {};

CUresult cuGraphInstantiate(CUgraphExec* runnable, CUgraph graph, unsigned long long /*flags*/) {
  return call([&] { *runnable = new CUgraphExec_st{*graph}; });
}

CUresult cuGraphLaunch(CUgraphExec runnable, CUstream stream) {
  return call([&] {
    for (const Work& work : runnable->work) enqueue(uncaptured(stream), work);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec runnable) {
  return call([&] { delete runnable; });
}
