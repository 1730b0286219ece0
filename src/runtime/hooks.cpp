#include <cutejit/runtime/hooks.hpp>

#include <mutex>
#include <thread>

namespace cutejit::detail {
namespace {

/// The hooks of all threads. A list for each thread would be destroyed before a hook with static lifetime is.
struct Registry {
  struct Entry {
    const void* hook;
    std::thread::id thread;
  };
  std::mutex mutex;
  std::vector<Entry> entries;
};

template <class Event>
Registry& registry() {
  static auto* const hooks = new Registry;
  return *hooks;
}

}  // namespace

template <class Event>
Hook<Event>::Hook(std::function<void(const Event&)> call) : call_(std::move(call)) {
  const std::scoped_lock lock{registry<Event>().mutex};
  registry<Event>().entries.push_back({this, std::this_thread::get_id()});
}

template <class Event>
Hook<Event>::~Hook() {
  const std::scoped_lock lock{registry<Event>().mutex};
  std::erase_if(registry<Event>().entries, [&](const Registry::Entry& entry) { return entry.hook == this; });
}

template <class Event>
void Hook<Event>::run_all(const Event& event) {
  std::unique_lock lock{registry<Event>().mutex};
  const std::vector<Registry::Entry> entries = registry<Event>().entries;
  lock.unlock();
  for (const auto& [hook, thread] : entries) {
    if (thread == std::this_thread::get_id()) static_cast<const Hook*>(hook)->call_(event);
  }
}

template class Hook<StageEvent>;
template class Hook<CompiledFunction>;

}  // namespace cutejit::detail
