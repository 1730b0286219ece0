// Finding or making the specialisation for a call.
#include <cutejit/runtime/jit.hpp>

#include "core/support.hpp"
#include "graph/builder.hpp"
#include "runtime/program.hpp"
#include "runtime/signature.hpp"

#include <shared_mutex>

namespace cutejit {
namespace detail {

/// A program, the arguments that it is right for, and the words that its trace bound.
class Specialisation {
 public:
  Specialisation(const std::string& name, const Call& call, Tracer tracer, Signature assumed, const Options& options)
      : signature(std::move(assumed)) {
    Backend& backend = signature.device().backend();
    Settings settings{options, *backend.properties.target};
    std::vector<std::uint64_t> words;
    std::vector<Buffer> buffers;
    marshal(call.arguments, words, buffers);

    Stopwatch watch;
    Builder builder{name, settings, words.size()};
    tracer(signature.declare(call.arguments));
    builder.finish();
    watch.lap("trace");
    bound_words_ = builder.bound_words();
    program = std::make_shared<Program>(builder.graph(), std::move(settings), backend, std::move(watch));
  }

  void run(const Call& call) const {
    // Kept, so that a call allocates nothing. Nothing that a host function does comes back here.
    thread_local std::vector<std::uint64_t> words;
    thread_local std::vector<Buffer> buffers;
    marshal(call.arguments, words, buffers);
    words.insert(words.end(), bound_words_.begin(), bound_words_.end());
    at(call.where);
    program->run(words, buffers, call.stream.handle());
  }

  Signature signature;
  std::shared_ptr<Program> program;

 private:
  std::vector<std::uint64_t> bound_words_;
};

namespace {

void begin_call(const Call& call, std::string_view name) {
  at(call.where);
  if (Builder::current_or_null() != nullptr) {
    fail<TraceError>(quote(name), " is called while another jit function is being traced, so it would run only now. ",
                     "To share code between jit functions, use a plain function or lambda.");
  }
}

/// A function without captures is traced once, so it cannot follow a global that changes.
void check_unchanged(const Specialisation& first, const Specialisation& again) {
  const Node* changed = first_difference(first.program->graph(), again.program->graph());
  if (changed == nullptr) return;
  throw TraceError(
      cat(quote(first.program->graph().name), " now differs from its first trace. It reads a global or static ",
          "that has changed, and without CUTE_DEBUG it would keep the old value. Pass that as an argument."),
      changed->where);
}

Device device_for(const Call& call, std::string_view name) {
  const std::optional<Device> device = device_of(call.arguments, name);
  return device ? *device : Device::current();
}

}  // namespace

class Specialisations {
 public:
  Specialisations(std::string function, bool has_captures) : name(std::move(function)), has_captures_(has_captures) {}

  void call(const Call& call, Tracer tracer) {
    const Device device = device_for(call, name);
    if (has_captures_) {
      retraced(call, tracer, device).run(call);
      return;
    }
    const Specialisation* found = find(call, device);
    if (found == nullptr) {
      const std::scoped_lock one_at_a_time{compiling_};
      found = find(call, device);
      if (found == nullptr) found = &keep(call, {name, call, tracer, {call.arguments, device, true}, {}});
    }
    if (found->program->settings().debug)
      check_unchanged(*found, {name, call, tracer, {call.arguments, device, true}, {}});
    found->run(call);
  }

  const std::string name;

 private:
  const Specialisation* find(const Call& call, Device device) {
    const std::shared_lock lock{mutex_};
    for (const auto& known : known_) {
      if (known->signature.device() == device &&
          known->signature.first_difference(call.arguments) == call.arguments.size())
        return known.get();
    }
    return nullptr;
  }

  /// Captures may have changed, so only a new trace can tell which program is the right one.
  Specialisation retraced(const Call& call, Tracer tracer, Device device) {
    Specialisation fresh{name, call, tracer, {call.arguments, device, true}, {}};
    const std::scoped_lock one_at_a_time{compiling_};
    for (const auto& known : known_) {
      if (known->signature.device() != device || known->program->key() != fresh.program->key()) continue;
      if (!std::exchange(advised_, true)) {
        notify(
            cat(quote(name), " has captures, so each call traces it again. compile() gives a function that does not."));
      }
      fresh.program = known->program;
      return fresh;
    }
    return keep(call, std::move(fresh));
  }

  const Specialisation& keep(const Call& call, Specialisation fresh) {
    constexpr std::size_t many = 16;
    fresh.program->compile();
    if (known_.size() + 1 == many) {
      const std::size_t varying = known_.back()->signature.first_difference(call.arguments);
      notify(cat("warning: ", quote(name), " now has ", many, " specialisations, because ",
                 varying < call.arguments.size() ? cat("argument ", varying + 1) : "a capture",
                 " keeps changing. Pass a number as a run-time value such as Int32, or use compile()."));
    }
    const std::scoped_lock lock{mutex_};
    return *known_.emplace_back(std::make_unique<Specialisation>(std::move(fresh)));
  }

  bool has_captures_;
  bool advised_ = false;
  std::mutex compiling_;     ///< Held by whoever may add to `known_`. Calls that hit do not wait for it.
  std::shared_mutex mutex_;  ///< Guards `known_` itself.
  std::vector<std::unique_ptr<Specialisation>> known_;
};

JitFunction::JitFunction(std::string name, bool has_captures)
    : state_(std::make_shared<Specialisations>(std::move(name), has_captures)) {}

void JitFunction::call(const Call& call, Tracer tracer) const {
  begin_call(call, state_->name);
  state_->call(call, tracer);
}

std::shared_ptr<const Specialisation> JitFunction::compile(const Call& call, Tracer tracer,
                                                           const Options& options) const {
  const std::string& name = state_->name;
  auto result = std::make_shared<const Specialisation>(
      name, call, tracer, Signature{call.arguments, device_for(call, name), false}, options);
  result->program->compile();
  return result;
}

}  // namespace detail

std::string_view CompiledFunction::arch() const { return specialisation_->program->target().name; }
std::string CompiledFunction::graph() const { return to_string(specialisation_->program->graph()); }
std::string CompiledFunction::llvm_ir() const { return specialisation_->program->llvm_ir(); }
std::string_view CompiledFunction::ptx() const { return specialisation_->program->ptx(); }
std::span<const std::byte> CompiledFunction::cubin() const {
  return std::as_bytes(std::span<const char>{specialisation_->program->cubin()});
}
std::vector<KernelReport> CompiledFunction::kernels() const { return specialisation_->program->reports(); }
std::vector<StageTime> CompiledFunction::stage_times() const { return specialisation_->program->stage_times(); }
bool CompiledFunction::from_cache() const { return specialisation_->program->from_cache(); }

void CompiledFunction::run(const detail::Call& call) const {
  const std::string& name = specialisation_->program->graph().name;
  detail::begin_call(call, name);
  specialisation_->signature.check(call.arguments, name);
  specialisation_->run(call);
}

}  // namespace cutejit
