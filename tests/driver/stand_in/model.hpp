// A CUDA driver with no GPU behind it. It models contexts, streams, captures and the order of work, and aborts with its
// latest calls when one breaks a rule: a dead handle, or memory that is freed while work may still use it.
//
// A kernel never ends by itself, but only when the host waits for it or calls `stand_in_advance`. So a host that has
// been blocked shows as a stream that is no longer busy. These variables, read at the first call, choose the machine:
//
//   STAND_IN_GPUS     such as "75 90-taken 90-no-pools 90": each GPU's compute capability. Default: three of sm_90.
//   STAND_IN_VERSION  as cuDriverGetVersion gives it. Default: 13000.
//   STAND_IN_MEMORY   of each GPU, in MiB. Default: 64.
//   STAND_IN_SMS      of each GPU. Default: 8.
#pragma once

#include <cuda.h>

#include <bit>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <source_location>
#include <string>
#include <thread>
#include <vector>

namespace stand_in {

using Id = unsigned long long;

struct Allocation {
  std::size_t bytes;
  Id id;
  int device;
  CUcontext context;  ///< Null for memory of a pool, which outlives contexts.
  CUmemorytype type = CU_MEMORYTYPE_DEVICE;
  bool managed = false;
};

/// What one call puts into a stream.
struct Work {
  std::function<void()> run;
  std::vector<CUdeviceptr> touches{};
  bool is_kernel = false;
  std::vector<std::shared_ptr<Work>> after{};
  bool done = false;
};

struct Gpu {
  /// The most that a block may have.
  [[nodiscard]] int shared_bytes() const { return (sm >= 90 && sm < 120 ? 227 : sm == 80 ? 163 : 99) << 10; }

  int sm;
  bool taken;  ///< It is in exclusive mode, and another process has it.
  bool has_pools;
  CUcontext primary = nullptr;
  std::size_t used = 0;
};

}  // namespace stand_in

struct CUstream_st {
  stand_in::Id id = 0;
  CUcontext context = nullptr;
  bool alive = false;
  bool blocking = false;  ///< It waits for its context's default stream, which also waits for it.
  std::shared_ptr<stand_in::Work> last{};
  CUgraph capture = nullptr;
  std::set<std::size_t> behind{};  ///< The work of that graph which its next work comes after.
};

struct CUctx_st {
  stand_in::Id id = 0;
  int device = 0;
  bool alive = false;
  CUstream default_stream = nullptr;
  std::map<std::thread::id, CUstream> per_thread{};
  std::vector<std::shared_ptr<stand_in::Work>> pending{};
  std::vector<std::shared_ptr<stand_in::Work>> since_default{};  ///< Of blocking streams, destroyed ones too.
};

struct CUevent_st {
  CUcontext context;
  stand_in::Id context_id;  ///< 0 once it is destroyed.
  std::shared_ptr<stand_in::Work> recorded{};
  stand_in::Id capture = 0;        ///< The capture that it was last recorded in, if any,
  std::set<std::size_t> behind{};  ///< and the work of that which it comes after.
};

struct CUuserObject_st {
  std::shared_ptr<void> references;
};

struct CUgraph_st {
  stand_in::Id id = 0;
  CUstream origin = nullptr;  ///< The stream that its capture began on.
  std::vector<stand_in::Work> work{};
  std::vector<std::shared_ptr<void>> owned{};
  bool invalidated = false;
};

namespace stand_in {

/// All of the driver's state. Handles of streams and contexts come back once they are destroyed, as real ones do.
struct Machine {
  Machine();

  int version;
  std::size_t memory_bytes;  ///< Of each GPU.
  int multiprocessors;
  bool started = false;
  bool shut_down = false;
  Id last_id = 0;
  std::vector<Gpu> gpus;
  std::deque<CUctx_st> contexts;
  std::deque<CUstream_st> streams;
  std::deque<CUevent_st> events;
  std::map<CUdeviceptr, Allocation> allocations;
  /// For `stand_in_count`: the living "events", "libraries" and "pooled" allocations, and the "kernels" that have run.
  std::map<std::string, int> counts;
  std::deque<std::string> log;
  std::recursive_mutex mutex;
};

Machine& machine();

extern constinit thread_local CUcontext current;
extern constinit thread_local CUstreamCaptureMode capture_mode;

/// Ends the call with this result.
struct Refusal {
  CUresult result;
};

inline void refuse_if(bool condition, CUresult result) {
  if (condition) throw Refusal{result};
}

/// Aborts, unless the caller has kept a rule whose breach the real driver would not report.
void demand(bool condition, const char* broken);

/// Runs the body of a call, and logs it with the contexts and streams that it touches.
CUresult call(const std::function<void()>& body, const std::source_location& where = std::source_location::current());

/// Adds to the log's line for this call.
void touch(const std::string& what);

/// The living context that `handle` names, by default the current one.
CUctx_st& context_of(CUcontext handle = nullptr);

/// Likewise a stream. The default and per-thread streams are those of the current context.
CUstream_st& stream_of(CUstream handle);

CUstream new_stream(CUctx_st& context, bool blocking);

/// The allocation that holds `address`, or the end of them all.
std::map<CUdeviceptr, Allocation>::iterator allocation_at(CUdeviceptr address);
void deallocate(CUdeviceptr address);

/// Puts `work` into `stream`. Unless it is a kernel, it runs as soon as what is ahead of it has.
std::shared_ptr<Work> enqueue(CUstream_st& stream, Work work);

/// As `enqueue`, except that a capturing stream adds the work to its graph.
void submit(CUstream_st& stream, Work work);

/// Runs `work`, and first all that it comes after.
void finish(const std::shared_ptr<Work>& work);
void finish_all(CUctx_st& context);

/// Refuses the call, and invalidates the captures on those streams that `conflicts` holds for, if there are any.
void end_captures_if(const std::function<bool(const CUstream_st&)>& conflicts);

/// For a call that may not be made during any capture: it ends them all, unless the thread's mode is relaxed.
void forbid_in_capture();

}  // namespace stand_in
