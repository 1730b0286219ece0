// Finding or making the specialisation for a call.
#include <cutejit/runtime/jit.hpp>

#include "assembler/toolkit.hpp"
#include "core/format.hpp"
#include "core/support.hpp"
#include "runtime/argument_names.hpp"
#include "runtime/call_table.hpp"
#include "runtime/specialisation.hpp"

#include <map>

namespace cutejit {
namespace detail {
namespace {

[[noreturn]] void refuse_nested_call(std::string_view name) {
  fail<TraceError>(
      "{} is called while another jit function is being traced, so it would run only now. To share code between jit "
      "functions, use a plain function or lambda.",
      quote(name));
}

void begin_call(const Call& call, std::string_view name) {
  at(call.where);
  if (cursor.trace != 0) refuse_nested_call(name);
}

/// A function without captures is traced once, so it cannot follow a global that changes.
void check_unchanged(const Specialisation& first, const Specialisation& again) {
  const Node* changed = first_difference(first.program->graph(), again.program->graph());
  if (changed == nullptr) return;
  throw TraceError(fmt::format("{} now differs from its first trace. It reads a global or static that has changed, and "
                               "without CUTE_DEBUG it would keep the old value. Pass that as an argument.",
                               quote(first.program->graph().name)),
                   changed->where);
}

Device device_for(const Call& call, std::string_view name) {
  const Device* device = device_of(call.arguments, name);
  return device != nullptr ? *device : device_to_compile_for();
}

}  // namespace

class Specialisations {
 public:
  Specialisations(std::string function, bool has_captures, int expected)
      : name(std::move(function)), has_captures_(has_captures), expected_(expected) {}

  [[gnu::hot, gnu::always_inline]] void call(const Call& call, Tracer tracer) {
    const Device device = device_for(call, name);
    if (has_captures_) return retrace_and_run(call, tracer, device);
    Identity identity;
    identify(call.arguments, device, identity);
    if (!identity.is_complete()) return retrace_and_run(call, tracer, device);
    const Specialisation* found = find(call, identity.words());
    if (found == nullptr) return first_call(call, tracer, device, identity.words());
    if (found->program->settings().debug) check_unchanged(*found, *trace(call, tracer, found->signature));
    found->run(call);
  }

  const std::string name;

 private:
  /// A constant that keeps changing in a part that is never read would fill memory with specialisations of one
  /// program. Past this many that share their program, further ones are traced on each call instead.
  static constexpr std::size_t most_sharing = 4096;

  [[nodiscard]] std::shared_ptr<Specialisation> trace(const Call& call, Tracer tracer, Signature signature) const {
    return std::make_shared<Specialisation>(name, call, tracer, std::move(signature), Options{});
  }

  [[nodiscard, gnu::always_inline]] const Specialisation* find(const Call& call, CallTable::Key key) const {
    const Specialisation* found = table_.find(key);
    if (found == nullptr || found->suits_overlaps(call)) return found;
    found = other_overlaps_.find(key);
    return found != nullptr && found->suits_overlaps(call) ? found : nullptr;
  }

  void remember(CallTable::Key key, const Specialisation& found) {
    CallTable& table = table_.find(key) == nullptr ? table_ : other_overlaps_;
    if (table.find(key) == nullptr) table.add(key, found);
  }

  [[gnu::noinline]] void first_call(const Call& call, Tracer tracer, Device device, CallTable::Key key) {
    std::unique_lock one_at_a_time{compiling_};
    std::shared_ptr<Specialisation> fresh;
    const Specialisation* found = find(call, key);
    if (found == nullptr) {
      Signature wanted{call.arguments, device, true};
      const auto serves = [&](const auto& known) {
        return known->signature.serves(wanted, call.arguments) && known->suits_overlaps(call);
      };
      if (const auto serving = std::ranges::find_if(known_, serves); serving != known_.end()) {
        found = serving->get();
        remember(key, *found);
      } else {
        fresh = trace(call, tracer, std::move(wanted));
        found = fresh.get();
        if (compile_or_share(*fresh) || known_.size() < programs_.size() + most_sharing) {
          count(known_.emplace_back(fresh), call);
          remember(key, *found);
        }
      }
    }
    one_at_a_time.unlock();
    found->run(call);
  }

  /// Captures, or what a constant points to, may have changed. Only a new trace can tell which program is right.
  [[gnu::noinline]] void retrace_and_run(const Call& call, Tracer tracer, Device device) {
    const auto fresh = trace(call, tracer, {call.arguments, device, true});
    if (const std::scoped_lock one_at_a_time{compiling_}; compile_or_share(*fresh)) {
      count(fresh, call);
    } else if (!std::exchange(advised_, true)) {
      notify(
          has_captures_
              ? fmt::format("{} has captures, so each call traces it again. compile() gives a function that does not.",
                            quote(name))
              : fmt::format("{} of {} holds a pointer or private state, so each call traces it again. A "
                            "jit_key() in its type would spare that.",
                            names_of(call.arguments)[fresh->signature.first_opaque()], quote(name)));
    }
    fresh->run(call);
  }

  /// Gives `fresh` the program that an earlier trace of the same graph made, or else compiles its own and returns true.
  bool compile_or_share(Specialisation& fresh) {
    const std::pair key{&backend_of(fresh.signature.device()), fresh.program->key()};
    if (const auto known = programs_.find(key); known != programs_.end()) {
      fresh.program = known->second;
      return false;
    }
    fresh.compile();
    programs_.emplace(key, fresh.program);
    return true;
  }

  /// Counts a new specialisation. When there are `expected_` of them, it warns and names the argument that keeps
  /// changing.
  void count(const std::shared_ptr<const Specialisation>& fresh, const Call& call) {
    if (++count_ == expected_) {
      const std::size_t varying =
          std::min(newest_->signature.first_difference(fresh->signature), fresh->signature.first_opaque());
      notify(fmt::format(
          "warning: {} now has {} specialisations, because {} keeps changing. Pass a number as a run-time value such "
          "as Int32, or use compile().",
          quote(name), expected_,
          varying < fresh->signature.entries().size() ? names_of(call.arguments)[varying] : "a capture"));
    }
    newest_ = fresh;
  }

  bool has_captures_;
  CallTable table_;
  CallTable other_overlaps_;        ///< For the calls whose overlaps do not suit what `table_` has for them.
  std::recursive_mutex compiling_;  ///< Held to add to the table, and for all that follows. Calls that hit do not wait.
  std::vector<std::shared_ptr<const Specialisation>> known_;  ///< Those that the table leads to.
  std::map<std::pair<const Backend*, Digest>, std::shared_ptr<Program>> programs_;
  std::shared_ptr<const Specialisation> newest_;
  int count_ = 0;
  int expected_;
  bool advised_ = false;
};

JitFunction::JitFunction(std::string name, bool has_captures, int warn_at)
    : state_(std::make_shared<Specialisations>(std::move(name), has_captures, warn_at < 2 ? 0 : warn_at)) {}

[[gnu::hot]] void JitFunction::call(const Call& call, Tracer tracer) const {
  begin_call(call, state_->name);
  state_->call(call, tracer);
}

std::shared_ptr<const Specialisation> JitFunction::trace(const Call& call, Tracer tracer, const Options& options,
                                                         bool as_called, KeptTracer kept) const {
  const std::string& name = state_->name;
  const Device device = device_for(call, name);
  if (!as_called) return Specialisation::frozen(name, call, tracer, device, options, std::move(kept));
  return std::make_shared<Specialisation>(name, call, tracer, Signature{call.arguments, device, true}, options);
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

std::vector<AccessCounts> CompiledFunction::access_counts() const {
  if (specialisation_->program->access_totals() == nullptr)
    detail::fail<ArgumentError>("{} counts no accesses. Compile it with CountAccesses, for the emulator.",
                                detail::quote(name()));
  detail::AccessTotals both;
  for (const detail::Specialisation* code = specialisation_.get(); code != nullptr; code = code->general.get()) {
    for (const AccessCounts& line : code->program->access_totals()->lines()) both.add(line);
  }
  return both.lines();
}

std::vector<StageTime> CompiledFunction::stage_times() const { return specialisation_->program->stage_times(); }
bool CompiledFunction::from_cache() const { return specialisation_->program->from_cache(); }

[[gnu::hot]] void CompiledFunction::run(const detail::Call& call) const {
  detail::begin_call(call, name());
  specialisation_->check_and_run(call);
}

}  // namespace cutejit
