#include "emulator/ordering.hpp"

namespace cutejit::detail {
namespace {

/// The scopes that differ on one device, with the knowledge that belongs to each.
struct Level {
  ThreadScope scope;
  Knowledge fenced;
  Knowledge seen;
};
constexpr std::array levels{Level{ThreadScope::Block, Knowledge::FencedForBlock, Knowledge::SeenInBlock},
                            Level{ThreadScope::Cluster, Knowledge::FencedForCluster, Knowledge::SeenInCluster},
                            Level{ThreadScope::Device, Knowledge::FencedForDevice, Knowledge::SeenInDevice}};

/// One atomic operation's dealings with what its place passes on.
class FlagAccess {
 public:
  FlagAccess(Thread& thread, const inst::Atomic& atomic)
      : thread_(thread),
        cluster_(*thread.block->cluster),
        atomic_(atomic),
        site_(cluster_.launch.kernel.sites[cluster_.id_of(*thread.node)]),
        is_global_(site_.array != Site::no_array),
        publications_(is_global_ ? cluster_.launch.publications : cluster_.publications),
        address_(thread.operand(atomic.pointer)) {}

  void run() {
    if (is_global_ && !cluster_.launch.kernel.communicates) return;
    const auto found = publications_.find(address_);
    Publication* publication = found != publications_.end() ? &found->second : nullptr;
    if (publication != nullptr && site_.observes) read(*publication);
    if (atomic_.kind == AtomicKind::Load) return;
    // Read-modify-writes carry earlier releases along. A store ends them, unless it follows its own thread's release.
    if (publication != nullptr && atomic_.kind == AtomicKind::Store && publication->last_releaser != own_number())
      *publication = {};
    write();
  }

 private:
  [[nodiscard]] std::uint64_t own_number() const { return cluster_.first_thread + thread_.actor; }

  /// Whether the operation takes part in releases and acquires at this level.
  [[nodiscard]] bool reaches(const Level& level) const {
    // In a kernel with no narrow scope all levels would pass on the same, so only the widest one is kept.
    const ThreadScope widest = is_global_ ? ThreadScope::Device : ThreadScope::Cluster;
    return cluster_.launch.kernel.has_narrow_scopes ? level.scope <= std::min(atomic_.scope, widest)
                                                    : level.scope == widest;
  }

  Clock& clock_at(Publication& publication, const Level& level) const {
    if (level.scope == ThreadScope::Device) return publication.to_device;
    if (is_global_) cluster_.published.insert(&publication);
    return level.scope == ThreadScope::Cluster ? publication.to_cluster[cluster_.number]
                                               : publication.to_block[{cluster_.number, thread_.block->rank}];
  }

  void read(Publication& publication) const {
    for (const Level& level : levels) {
      if (!reaches(level)) continue;
      const Clock& published = clock_at(publication, level);
      if (published.shares({})) continue;
      if (is_acquire(atomic_.order)) {
        cluster_.acquire(thread_, published);
      } else {
        Clock seen = published.publishing(level.seen, published[Knowledge::Ordered]);
        seen.edit(Knowledge::Ended) = {};
        thread_.known.join(seen);
      }
    }
  }

  void write() const {
    const Times past = is_release(atomic_.order) ? thread_.past() : Times{};
    for (const Level& level : levels) {
      const Times& times = is_release(atomic_.order) ? past : thread_.known[level.fenced];
      if (!reaches(level) || times.empty()) continue;
      const Clock published = thread_.known.publishing(Knowledge::Ordered, times);
      Publication& publication = publications_[address_];
      publication.last_releaser = own_number();
      clock_at(publication, level)
          .join(level.scope == ThreadScope::Device ? publish_to_grid(cluster_, published) : published);
    }
  }

  Thread& thread_;
  Cluster& cluster_;
  const inst::Atomic& atomic_;
  const Site& site_;
  bool is_global_;
  Publications& publications_;
  std::uint64_t address_;
};

}  // namespace

void order_by_atomic(Thread& thread, const inst::Atomic& atomic) { FlagAccess{thread, atomic}.run(); }

// A fence and its flag may be in different threads with a barrier between them, as in `fence(); sync_threads();` and
// then one thread's relaxed atomic. PTX's patterns name one thread, but this is common, and right on every GPU.
void order_by_fence(Thread& thread, const inst::Fence& fence) {
  for (const Level& level : levels) {
    if (!is_acquire(fence.order) || level.scope > fence.scope || thread.known[level.seen].empty()) continue;
    const Times seen = thread.known[level.seen];
    thread.known.edit(Knowledge::Ordered).join(seen);
  }
  if (!is_release(fence.order)) return;
  const Times past = thread.past();
  for (const Level& level : levels) {
    if (level.scope <= fence.scope) thread.known.edit(level.fenced) = past;
  }
}

void order_by_proxy_fence(Thread& thread, const inst::ProxyFence& fence) {
  const Times past = thread.past();
  thread.known.edit(Knowledge::SharedProxy) = past;
  if (fence.global_too) thread.known.edit(Knowledge::GlobalProxy) = past;
}

Clock arrival_from_peer(Thread& thread) {
  Clock published = thread.known.publishing(Knowledge::Ended, thread.past());
  published.edit(Knowledge::SeenInCluster) = thread.known[Knowledge::FencedForCluster];
  return published;
}

Clock relaxed_cluster_arrival(const Thread& thread) {
  Clock published = thread.known.publishing(Knowledge::Ordered, thread.known[Knowledge::FencedForCluster]);
  published.edit(Knowledge::Ended).raise(thread.actor, thread.fenced_inits);
  return published;
}

Clock publish_to_grid(Cluster& cluster, const Clock& known) {
  for (const Knowledge kind : {Knowledge::Ordered, Knowledge::Ended}) cluster.released.join(known[kind]);
  return known.exported(cluster.number);
}

}  // namespace cutejit::detail
