// Naming a stream, and what has to happen around any work that is put into it.
#pragma once

#include "driver/gpu.hpp"

namespace cutejit::detail {

inline bool is_default(CUstream stream) { return stream == nullptr || stream == CU_STREAM_LEGACY; }

/// The stream whose id this thread last asked for.
struct NamedStream {
  CUstream handle = nullptr;
  StreamId id = any_stream;
};
inline constinit thread_local NamedStream last_named;

[[gnu::always_inline]] inline bool is_outside_capture(CUstream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  return cuda().capture_status(stream, &capture) == CUDA_SUCCESS && capture == CU_STREAM_CAPTURE_STATUS_NONE;
}

/// Whether anyone, this library or other CUDA code, is capturing `stream`. The default stream cannot be captured.
inline bool is_captured(CUstream stream) { return !is_default(stream) && !is_outside_capture(stream); }

/// The stream's id, or `any_stream` if it is capturing, since asking for the id would then end the capture.
[[gnu::always_inline]] inline StreamId identify(CUstream stream) {
  // The default stream never captures, and goes by its context's id. No stream of the driver's has so large a one.
  if (is_default(stream)) return StreamId{1} << 62 | id_of();
  StreamId id = 0;
  if (!is_outside_capture(stream) || cuda().stream_id(stream, &id) != CUDA_SUCCESS) return any_stream;
  last_named = {stream, id};
  return id;
}

/// As `identify`, with one call to the driver fewer for the same handle as last time. If that handle has come back as
/// another stream, this gives the id of the destroyed one. That is safe: no event is ever recorded for it again, so
/// what is noted under it is given back only after a wait for the whole GPU. And if the new stream is in another
/// context, the driver refuses to launch a function of the old one there.
[[gnu::always_inline]] inline StreamId identify_quickly(CUstream stream) {
  if (is_default(stream) || stream != last_named.handle) return identify(stream);
  return is_outside_capture(stream) ? last_named.id : any_stream;
}

/// Makes a stream's context current while it lives.
class StreamScope {
 public:
  /// `leases` are those of the memory that the work uses. Errors call the work `work`, and are at `where`. Throws
  /// ArgumentError if the stream belongs to another GPU, and DriverError if a reset has destroyed the memory.
  StreamScope(Gpu& gpu, CUstream stream, std::span<Lease* const> leases, std::string_view work,
              const Where& where = here());

  [[nodiscard]] PrimaryContext& primary() const { return contexts_.primary; }
  [[nodiscard]] bool is_in_primary() const { return is_in_primary_; }

  /// `any_stream` for a stream that is capturing, or is outside the primary context.
  [[nodiscard]] StreamId id() const { return id_; }

  /// Comes just before the work. If the stream is capturing, its graph now keeps the leases, and `code` if that is
  /// given. Otherwise the stream gets the event that dropped memory waits for.
  void prepare_for_work(Lease* code = nullptr) const;

  /// As `FailureWatch::check`.
  void check(CUresult result, std::string_view doing) const { primary().failures.check(result, doing); }

 private:
  Gpu& gpu_;
  CUstream stream_;
  std::span<Lease* const> leases_;
  ContextScope contexts_;
  std::optional<CurrentContext> current_;
  bool is_in_primary_;
  StreamId id_;
};

}  // namespace cutejit::detail
