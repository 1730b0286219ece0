#include "runtime/specialisation.hpp"

#include "graph/builder.hpp"

#include <cstring>

namespace cutejit::detail {
namespace {

TracedArgument traced_argument(const Argument& argument, int most_values) {
  constexpr std::array kinds{"Tensor", "Pointer", "Value", "constant"};
  TracedArgument traced{kinds[static_cast<std::size_t>(argument.kind)], argument.type};
  if (argument.kind == Argument::Kind::Scalar) traced.values.push_back({argument.bits, 0, argument.type});
  if (argument.array == nullptr) return traced;
  const ArrayInfo& array = *argument.array;
  const int bytes = bytes_of(array.element);
  traced.shape.assign(array.shape.begin(), array.shape.end());
  traced.strides.assign(array.strides.begin(), array.strides.end());
  traced.device = array.device.id();
  traced.bytes = array.span * bytes;
  traced.alignment = traits_of(argument, false).alignment;
  const std::int64_t count = array.described ? 0 : std::min<std::int64_t>(array.size, most_values);
  std::vector<std::byte> host(count * bytes);
  array.download(host.data(), count);
  for (std::int64_t i = 0; i < count; ++i) {
    Ref value{0, 0, array.element == Type::Bool ? array.element : integer_type(bytes, false)};
    std::memcpy(&value.bits, &host[i * bytes], bytes);
    traced.values.push_back(bitcast(value, array.element));
  }
  return traced;
}

}  // namespace

Specialisation::Specialisation(const std::string& name, const Call& call, Tracer tracer, Signature assumed,
                               const Options& options)
    : signature(std::move(assumed)) {
  Backend& backend = backend_of(signature.device());
  Settings settings{options, *backend.properties.target};
  for (const Argument& argument : call.arguments) {
    described_ = described_ || (argument.array != nullptr && argument.array->described);
    if (settings.debug)
      traced_arguments_.push_back(
          traced_argument(argument, settings.debug_trace.args ? settings.debug_trace.max_elements : 0));
  }
  Stage tracing{"trace"};
  Builder builder{name, settings, signature.words()};
  tracer(signature.declare(call.arguments));
  bound_words = builder.bound_words();
  Graph graph = builder.finish();
  program = std::make_shared<Program>(std::move(graph), std::move(settings), backend, tracing.end());
}

void Specialisation::compile() const {
  program->compile(described_);
  if (program->settings().debug) write_debug_trace(*program, traced_arguments_);
  CompileHook::run_all(CompiledFunction{shared_from_this()});
}

[[gnu::hot]] void Specialisation::run(const Call& call) const {
  if (!program->prepare()) return;
  // A call on a GPU allocates nothing, unless it has scores of arguments.
  std::array<std::uint64_t, 256> few;
  const std::size_t count = signature.words() + bound_words.size();
  std::vector<std::uint64_t> many(count > few.size() ? count : 0);
  std::uint64_t* const words = many.empty() ? few.data() : many.data();
  std::ranges::copy(bound_words, marshal(call.arguments, words));
  const bool is_emulated = backend_of(signature.device()).is_emulator();
  program->run({words, count}, is_emulated ? buffers_of(call.arguments) : std::vector<Buffer>{}, call.stream.handle());
}

}  // namespace cutejit::detail
