// Finding or making the specialisation for a call.
#include <cutejit/runtime/jit.hpp>

#include "assembler/toolkit.hpp"
#include "core/support.hpp"
#include "runtime/specialisation.hpp"

#include <list>

namespace cutejit {
namespace detail {
namespace {

[[noreturn]] void refuse_nested_call(std::string_view name) {
  fail<TraceError>(quote(name), " is called while another jit function is being traced, so it would run only now. ",
                   "To share code between jit functions, use a plain function or lambda.");
}

void begin_call(const Call& call, std::string_view name) {
  at(call.where);
  if (cursor.trace != 0) refuse_nested_call(name);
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
  const Device* device = device_of(call.arguments, name);
  return device != nullptr ? *device : Device::current();
}

}  // namespace

class Specialisations {
 public:
  Specialisations(std::string function, bool has_captures, int expected)
      : name(std::move(function)), has_captures_(has_captures), expected_(expected) {}

  [[gnu::hot]] void call(const Call& call, Tracer tracer) {
    const Device device = device_for(call, name);
    if (has_captures_) return retraced(call, tracer, device)->run(call);
    const Specialisation* found = find(call, device);
    if (found == nullptr) {
      const std::scoped_lock one_at_a_time{compiling_};
      found = find(call, device);
      if (found == nullptr) found = keep(call, trace(call, tracer, device)).get();
    } else if (found->program->settings().debug) {
      check_unchanged(*found, *trace(call, tracer, device));
    }
    found->run(call);
  }

  const std::string name;

 private:
  /// Only ever added to, so that calls can search it with no lock.
  struct Known {
    std::shared_ptr<const Specialisation> specialisation;
    const Known* older;
  };

  [[nodiscard]] std::shared_ptr<Specialisation> trace(const Call& call, Tracer tracer, Device device) const {
    return std::make_shared<Specialisation>(name, call, tracer, Signature{call.arguments, device, true}, Options{});
  }

  [[nodiscard]] const Specialisation* find(const Call& call, Device device) const {
    for (const Known* known = newest_; known != nullptr; known = known->older) {
      const Signature& signature = known->specialisation->signature;
      if (signature.device() == device && signature.first_difference(call.arguments) == call.arguments.size())
        return known->specialisation.get();
    }
    return nullptr;
  }

  /// Captures may have changed, so only a new trace can tell which program is the right one.
  std::shared_ptr<const Specialisation> retraced(const Call& call, Tracer tracer, Device device) {
    const auto fresh = trace(call, tracer, device);
    const std::scoped_lock one_at_a_time{compiling_};
    for (const auto& [known, older] : known_) {
      if (known->signature.device() != device || known->program->key() != fresh->program->key()) continue;
      if (!std::exchange(advised_, true))
        notify(
            cat(quote(name), " has captures, so each call traces it again. compile() gives a function that does not."));
      fresh->program = known->program;
      return fresh;
    }
    return keep(call, fresh);
  }

  std::shared_ptr<const Specialisation> keep(const Call& call, std::shared_ptr<const Specialisation> fresh) {
    fresh->compile();
    if (std::ssize(known_) + 1 == expected_) {
      const std::size_t varying = known_.back().specialisation->signature.first_difference(call.arguments);
      notify(cat("warning: ", quote(name), " now has ", expected_, " specialisations, because ",
                 varying < call.arguments.size() ? cat("argument ", varying + 1) : "a capture",
                 " keeps changing. Pass a number as a run-time value such as Int32, or use compile()."));
    }
    newest_ = &known_.emplace_back(Known{fresh, newest_});
    return fresh;
  }

  bool has_captures_;
  int expected_;
  bool advised_ = false;
  std::recursive_mutex compiling_;  ///< Held by whoever may add to `known_`. Calls that hit do not wait for it.
  std::list<Known> known_;
  std::atomic<const Known*> newest_ = nullptr;
};

JitFunction::JitFunction(std::string name, bool has_captures, int warn_at)
    : state_(std::make_shared<Specialisations>(std::move(name), has_captures, warn_at < 2 ? 0 : warn_at)) {}

[[gnu::hot]] void JitFunction::call(const Call& call, Tracer tracer) const {
  begin_call(call, state_->name);
  state_->call(call, tracer);
}

std::shared_ptr<const Specialisation> JitFunction::trace(const Call& call, Tracer tracer, const Options& options,
                                                         bool as_called) const {
  const std::string& name = state_->name;
  return std::make_shared<Specialisation>(name, call, tracer,
                                          Signature{call.arguments, device_for(call, name), as_called}, options);
}

std::shared_ptr<const Specialisation> compiled(std::shared_ptr<const Specialisation> traced) {
  traced->compile();
  return traced;
}

}  // namespace detail

std::string_view CompiledFunction::name() const { return specialisation_->program->graph().name; }
std::string_view CompiledFunction::arch() const { return specialisation_->program->target().name; }
std::string CompiledFunction::key() const { return detail::to_hex(specialisation_->program->key()); }
std::string CompiledFunction::graph() const { return to_string(specialisation_->program->graph()); }
std::string CompiledFunction::llvm_ir() const { return specialisation_->program->llvm_ir(); }
std::string_view CompiledFunction::ptx() const { return specialisation_->program->ptx(); }
std::span<const std::byte> CompiledFunction::cubin() const {
  return std::as_bytes(std::span<const char>{specialisation_->program->cubin()});
}
std::string CompiledFunction::sass() const { return detail::disassemble(specialisation_->program->cubin()); }
std::vector<KernelReport> CompiledFunction::kernels() const { return specialisation_->program->reports(); }
std::vector<StageTime> CompiledFunction::stage_times() const { return specialisation_->program->stage_times(); }
bool CompiledFunction::from_cache() const { return specialisation_->program->from_cache(); }

[[gnu::hot]] void CompiledFunction::run(const detail::Call& call) const {
  detail::begin_call(call, name());
  specialisation_->signature.check(call.arguments, name());
  specialisation_->run(call);
}

}  // namespace cutejit
