#include "runtime/profiled_module.hpp"

#include "core/format.hpp"
#include "core/option_values.hpp"
#include "inspect/artifacts.hpp"
#include "inspect/timeline.hpp"
#include "inspect/trace_file.hpp"
#include "runtime/capture.hpp"
#include "runtime/program.hpp"

#include <unistd.h>

#include <cstdlib>
#include <thread>

namespace cutejit::detail {
namespace {

using namespace std::chrono_literals;
using inst::TimelineRecord;

constexpr std::int64_t most_buffer_bytes = std::int64_t{1} << 30;

/// How long the host waits for a recorded launch, so that its timeline is saved even if the program crashes later. It
/// cannot wait for ever, since the kernel may be waiting for something that the host has yet to do.
constexpr auto patience = 1s;
constexpr auto time_between_looks = 50us;

/// Unlike that of any other launch in any process. Such names sort by time.
std::string new_file_name() {
  static std::atomic<std::uint64_t> count;
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{}-{}-{}.json", now.count(), getpid(), count++);
}

/// One chosen launch, from before it starts until its trace is written. Until then its file says why it has no
/// timeline.
class LaunchRecording {
 public:
  LaunchRecording(Program& program, Backend& backend, const LaunchRequest& request, std::int64_t number)
      : program_(program.shared_from_this()),
        backend_(backend),
        launch_{program, program.kernels()[request.kernel], number, backend.properties.name,
                Capture::of_this_thread() != nullptr || backend.is_captured_by_driver(request.stream)},
        layout_(program.graph(), launch_.kernel, profile().blocks, request.shape),
        file_(std::filesystem::absolute(profile().folder) / new_file_name()) {
    if (layout_.records() > most_buffer_bytes / std::int64_t{sizeof(TimelineRecord)}) {
      throw ArgumentError(
          fmt::format("a timeline of {} blocks of {} warps, with room for {} events in each, would take "
                      "more than {}. Choose fewer blocks or fewer events.",
                      layout_.blocks, layout_.warps, profile().events, size_text(most_buffer_bytes)),
          program.graph()[launch_.kernel.launch].where);
    }
    if (layout_.blocks == 0) {
      give_up(fmt::format("its grid of {} has none of the chosen blocks", volume(request.shape.grid)));
      return;
    }
    give_up(launch_.is_captured ? "it is in a graph, and the program did not exit normally"
                                : "it failed, or had not ended when the program did");
    buffer_ = backend.allocate(bytes(), nullptr, true);
  }

  /// It has no address if the launch has nothing to record.
  [[nodiscard]] const OwnedMemory& buffer() const { return buffer_; }

  /// Comes just after the launch. Returns false if the timeline has to be saved later, by `save_at_exit`.
  bool save_soon(CUstream_st* stream) {
    if (launch_.is_captured) return false;
    end_ = backend_.streams().record_event(stream);
    for (const auto limit = std::chrono::steady_clock::now() + patience; !end_->is_done();) {
      if (std::chrono::steady_clock::now() > limit) return false;
      std::this_thread::sleep_for(time_between_looks);
    }
    const std::array leases{buffer_.lease.get()};
    save([&](void* host) { backend_.streams().download(host, buffer_.address, bytes(), {stream, leases}); });
    return true;
  }

  /// Whether the launch is known not to have ended. A graph's replays cannot be seen.
  [[nodiscard]] bool is_running() const { return end_ && !end_->is_done(); }

  /// Waits for all of the device's work.
  void save_at_exit() {
    save([&](void* host) { backend_.download(host, buffer_.address, bytes()); });
  }

  /// `reason` completes "the launch has no timeline, since".
  void give_up(std::string_view reason) const { write_artifact(*program_, file_, empty_trace_text(launch_, reason)); }

 private:
  [[nodiscard]] const ProfileSettings& profile() const { return program_->settings().profile; }
  [[nodiscard]] std::size_t bytes() const { return layout_.records() * sizeof(TimelineRecord); }

  void save(FunctionRef<void(void*)> download) {
    std::vector<TimelineRecord> records(layout_.records());
    download(records.data());
    Timeline timeline{program_->graph(), launch_.kernel, profile(), layout_, records, backend_.is_emulator()};
    timeline.launch = launch_.number;
    if (timeline.tracks.empty()) {
      return give_up(fmt::format("{}no warp has a lane {}", launch_.is_captured ? "its graph never ran, or " : "",
                                 profile().lane));
    }
    write_artifact(*program_, file_, trace_text(launch_, timeline));
    program_->show(timeline);
  }

  std::shared_ptr<Program> program_;
  Backend& backend_;
  ChosenLaunch launch_;
  TrackLayout layout_;
  std::filesystem::path file_;
  OwnedMemory buffer_;
  std::unique_ptr<DeviceEvent> end_;
};

/// The recordings that are saved when the program exits: those in graphs, which each replay writes anew, and those of
/// launches that outlasted the host's patience.
class LateRecordings {
 public:
  static void add(std::unique_ptr<LaunchRecording> recording) {
    static LateRecordings all;
    const std::scoped_lock lock{all.mutex_};
    // The library's calls of atexit do nothing: see core/statics.cpp. This handler is newer than the driver's, so it
    // runs while the driver still works.
    if (all.waiting_.empty())
      on_exit([](int /*status*/, void* self) { static_cast<LateRecordings*>(self)->save(); }, &all);
    all.waiting_.push_back(std::move(recording));
  }

 private:
  void save() noexcept {
    if (getpid() != process_) return;  // A child of fork has no use of its parent's GPU.
    const std::scoped_lock lock{mutex_};
    try {
      // Reading any of them would wait for the one that is running, which may never end.
      const bool can_read = std::ranges::none_of(waiting_, &LaunchRecording::is_running);
      for (const auto& recording : waiting_)
        can_read ? recording->save_at_exit() : recording->give_up("the GPU was still busy when the program ended");
    } catch (const std::exception& error) {
      notify(fmt::format("warning: a timeline was lost at exit: {}", error.what()));
    }
    waiting_.clear();
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<LaunchRecording>> waiting_;
  pid_t process_ = getpid();
};

class ProfiledModule final : public Module {
 public:
  ProfiledModule(std::unique_ptr<Module> kernels, Program& program, Backend& backend)
      : kernels_(std::move(kernels)), program_(program), backend_(backend), launches_(program.kernels().size()) {}

  void launch(const LaunchRequest& request) const override {
    const std::vector<NodeId>& parameters = program_.kernels()[request.kernel].parameters;
    const auto buffer =
        std::ranges::find_if(parameters, [&](NodeId id) { return isa<inst::TimelineBuffer>(program_.graph()[id]); });
    const std::int64_t number = launches_[request.kernel]++;
    if (buffer == parameters.end() || !program_.settings().profile.launches.contains(number))
      return kernels_->launch(request);

    auto recording = std::make_unique<LaunchRecording>(program_, backend_, request, number);
    const OwnedMemory& memory = recording->buffer();
    if (memory.address == nullptr) return kernels_->launch(request);
    *static_cast<void**>(request.parameters[buffer - parameters.begin()]) = memory.address;
    std::vector<Lease*> leases(request.leases.begin(), request.leases.end());
    leases.push_back(memory.lease.get());
    LaunchRequest recorded = request;
    recorded.leases = leases;
    kernels_->launch(recorded);
    try {
      if (!recording->save_soon(request.stream)) LateRecordings::add(std::move(recording));
    } catch (const DriverError& error) {
      // A fault of the GPU lasts, so the program meets it where it would have without a timeline.
      notify(fmt::format("warning: a timeline was lost: {}", error.what()));
    }
  }

 private:
  std::unique_ptr<Module> kernels_;
  Program& program_;
  Backend& backend_;
  mutable std::vector<std::atomic<std::int64_t>> launches_;  ///< How many each kernel has had.
};

}  // namespace

std::unique_ptr<Module> with_timelines(std::unique_ptr<Module> kernels, Program& program, Backend& backend) {
  return std::make_unique<ProfiledModule>(std::move(kernels), program, backend);
}

}  // namespace cutejit::detail
