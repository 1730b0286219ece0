#include "model.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>

namespace stand_in {
namespace {

constexpr std::size_t longest_log = 2000;
constexpr std::size_t shown_calls = 40;

std::string variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): tests set it while they have one thread.
  return value != nullptr ? value : otherwise;
}

void run(Work& work) {
  for (const CUdeviceptr address : work.touches)
    demand(allocation_at(address) != machine().allocations.end(), "work ran on memory that had been freed");
  work.done = true;
  work.after.clear();
  if (work.run) std::exchange(work.run, {})();
}

void run_with_earlier(Work& work) {
  if (work.done) return;
  for (const auto& earlier : work.after) run_with_earlier(*earlier);
  run(work);
}

/// Runs the copies, frees and events that no kernel holds up.
void settle() {
  for (CUctx_st& context : machine().contexts) {
    for (const auto& work : context.pending) {
      if (!work->done && !work->is_kernel && std::ranges::all_of(work->after, &Work::done)) run(*work);
    }
    std::erase_if(context.pending, std::mem_fn(&Work::done));
    std::erase_if(context.since_default, std::mem_fn(&Work::done));
  }
}

}  // namespace

constinit thread_local CUcontext current = nullptr;
constinit thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

Machine::Machine()
    : version(std::stoi(variable("STAND_IN_VERSION", "13000"))),
      memory_bytes(std::stoull(variable("STAND_IN_MEMORY", "64")) << 20),
      multiprocessors(std::stoi(variable("STAND_IN_SMS", "8"))) {
  std::istringstream words{variable("STAND_IN_GPUS", "90 90 90")};
  for (std::string word; words >> word;)
    gpus.push_back({std::stoi(word), word.ends_with("-taken"), !word.ends_with("-no-pools")});
}

Machine& machine() {
  static auto* const state = new Machine;
  return *state;
}

void demand(bool condition, const char* broken) {
  if (condition) return;
  const auto& log = machine().log;
  for (std::size_t i = log.size() - std::min(log.size(), shown_calls); i < log.size(); ++i)
    std::fprintf(stderr, "  %s\n", log[i].c_str());
  std::fprintf(stderr, "stand-in driver: %s.\n", broken);
  std::abort();
}

CUresult call(const std::function<void()>& body, const std::source_location& where) {
  Machine& state = machine();
  const std::scoped_lock lock{state.mutex};
  if (state.shut_down) return CUDA_ERROR_DEINITIALIZED;
  if (!state.started) return CUDA_ERROR_NOT_INITIALIZED;
  const std::string signature = where.function_name();
  const std::string name = signature.substr(0, signature.find('('));
  if (state.log.size() == longest_log) state.log.pop_front();
  state.log.push_back(name.substr(name.rfind(' ') + 1));
  try {
    body();
    return CUDA_SUCCESS;
  } catch (const Refusal& refusal) {
    touch("-> " + std::to_string(refusal.result));
    return refusal.result;
  }
}

void touch(const std::string& what) { machine().log.back() += ' ' + what; }

CUctx_st& context_of(CUcontext handle) {
  CUcontext context = handle != nullptr ? handle : current;
  refuse_if(context == nullptr, CUDA_ERROR_INVALID_CONTEXT);
  demand(context->alive || machine().gpus[context->device].primary == context, "a destroyed context was used");
  touch("cuda:" + std::to_string(context->device) + " context " + std::to_string(context->id));
  refuse_if(!context->alive, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return *context;
}

CUstream new_stream(CUctx_st& context, bool blocking) {
  auto& streams = machine().streams;
  const auto dead = std::ranges::find(streams, false, &CUstream_st::alive);
  CUstream_st& stream = dead != streams.end() ? *dead : streams.emplace_back();
  stream = {++machine().last_id, &context, true, blocking};
  return &stream;
}

CUstream_st& stream_of(CUstream handle) {
  if (handle == nullptr || handle == CU_STREAM_LEGACY) {
    const CUctx_st& context = context_of();
    end_captures_if([&](const CUstream_st& other) { return other.context == &context && other.blocking; });
    handle = context.default_stream;
  } else if (handle == CU_STREAM_PER_THREAD) {
    CUstream& own = context_of().per_thread[std::this_thread::get_id()];
    handle = own = own != nullptr ? own : new_stream(*current, true);
  } else {
    demand(handle->alive, "a destroyed stream was used");
    context_of(handle->context);
  }
  touch("stream " + std::to_string(handle->id));
  return *handle;
}

std::map<CUdeviceptr, Allocation>::iterator allocation_at(CUdeviceptr address) {
  auto& all = machine().allocations;
  auto found = all.upper_bound(address);
  if (found == all.begin()) return all.end();
  --found;
  return address - found->first < found->second.bytes ? found : all.end();
}

void deallocate(CUdeviceptr address) {
  const auto freed = machine().allocations.extract(address);
  demand(!freed.empty(), "memory was freed twice");
  if (freed.mapped().type == CU_MEMORYTYPE_DEVICE) machine().gpus[freed.mapped().device].used -= freed.mapped().bytes;
  std::free(std::bit_cast<void*>(address));
}

std::shared_ptr<Work> enqueue(CUstream_st& stream, Work work) {
  CUctx_st& context = *stream.context;
  const auto queued = std::make_shared<Work>(std::move(work));
  if (&stream == context.default_stream) queued->after = std::exchange(context.since_default, {});
  for (const auto& earlier : {stream.last, stream.blocking ? context.default_stream->last : nullptr}) {
    if (earlier && !earlier->done) queued->after.push_back(earlier);
  }
  if (stream.blocking) context.since_default.push_back(queued);
  context.pending.push_back(stream.last = queued);
  settle();
  return queued;
}

void submit(CUstream_st& stream, Work work) {
  if (stream.capture == nullptr) return void(enqueue(stream, std::move(work)));
  stream.behind.insert(stream.capture->work.size());
  stream.capture->work.push_back(std::move(work));
}

void finish(const std::shared_ptr<Work>& work) {
  if (work) run_with_earlier(*work);
  settle();
}

void finish_all(CUctx_st& context) {
  for (const auto& work : context.pending) run_with_earlier(*work);
  settle();
}

void end_captures_if(const std::function<bool(const CUstream_st&)>& conflicts) {
  bool any = false;
  for (const CUstream_st& stream : machine().streams) {
    if (stream.alive && stream.capture != nullptr && conflicts(stream)) any = stream.capture->invalidated = true;
  }
  refuse_if(any, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void forbid_in_capture() {
  end_captures_if([](const CUstream_st& /*stream*/) { return capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED; });
}

}  // namespace stand_in

using namespace stand_in;

/// The calls since this was last asked, one on each line, with the GPUs, contexts and streams that they touched.
extern "C" const char* stand_in_log() {
  static std::string text;
  const std::scoped_lock lock{machine().mutex};
  text.clear();
  for (const std::string& line : std::exchange(machine().log, {})) text += line + '\n';
  return text.c_str();
}

/// Lets one piece of pending work end, with all that it comes after. `choice` picks it.
extern "C" void stand_in_advance(unsigned choice) {
  const std::scoped_lock lock{machine().mutex};
  std::vector<std::shared_ptr<Work>> pending;
  for (const CUctx_st& context : machine().contexts)
    pending.insert(pending.end(), context.pending.begin(), context.pending.end());
  if (!pending.empty()) finish(pending[choice % pending.size()]);
}

/// How many "events" or "libraries" are alive, how many "pooled" allocations there are, or how many "kernels" have
/// ended.
extern "C" int stand_in_count(const char* what) {
  const std::scoped_lock lock{machine().mutex};
  return machine().counts[what];
}
