#include "runtime/signature.hpp"

#include "graph/builder.hpp"

#include <algorithm>

namespace cutejit::detail {
namespace {

static_assert(Extents::max_rank == max_array_rank);

ArrayGeometry geometry_of(const ArrayInfo& array) {
  return {std::bit_cast<std::uint64_t>(array.data), array.shape, array.strides, array.size, array.span};
}

template <class... Parts>
[[noreturn, gnu::noinline]] void refuse(std::size_t position, std::string_view function, const Parts&... parts) {
  fail<ArgumentError>("argument ", position + 1, " of ", quote(function), ' ', parts...);
}

AssumedLayout assumed_layout(const Argument& argument, const ArrayTraits& traits) {
  AssumedLayout layout;
  for (std::size_t mode = 0; mode < traits.rank; ++mode) {
    const ArrayInfo& array = *argument.array;
    const std::int64_t whole = vector_bytes / bytes_of(array.element);
    const std::int64_t marked = array.steering.modes[mode];
    Assumed& extent = layout[2 * mode];
    Assumed& stride = layout[2 * mode + 1];
    if (marked == Steering::fixed) {
      extent.constant = array.shape[mode];
      stride.constant = geometry_of(array).step(mode);
      continue;
    }
    extent.divisor = marked != 0 ? marked : (traits.whole_extents >> mode & 1) != 0 ? whole : 1;
    if (mode == traits.unit_mode) continue;
    if ((traits.whole_strides >> mode & 1) != 0) stride.divisor = whole;
    for (const std::int64_t divisor : array.steering.modes) {
      if (divisor > stride.divisor && geometry_of(array).step(mode) % divisor == 0) stride.divisor = divisor;
    }
  }
  return layout;
}

class Declarer {
 public:
  Parameter declare(const Argument& argument, const Signature::Entry& entry) {
    const ArrayTraits& traits = entry.contract.traits;
    ++argument_;
    if (argument.kind == Argument::Kind::Constant) return {.constant = argument.constant};
    if (argument.kind == Argument::Kind::Scalar) return {.value = next(argument.type)};
    Address address{next(Type::GlobalPtr), argument.type, traits.alignment, traits.narrow};
    address.limit = next(Type::Index);
    if (argument.kind == Argument::Kind::Pointer) return {.address = address};

    const std::int64_t limit = traits.narrow ? narrow_limit : wide_limit;
    const auto number = [&](const Assumed& assumed) {
      const Ref value = next(Type::Index);
      Builder::current().refine(value, {0, limit, assumed.divisor});
      return assumed.constant >= 0 ? Index{assumed.constant} : Index{value};
    };
    std::vector<Tuple> shape;
    std::vector<Tuple> stride;
    for (std::size_t mode = 0; mode < traits.rank; ++mode) {
      shape.emplace_back(number(entry.contract.layout[2 * mode]));
      const Index step = number(entry.contract.layout[2 * mode + 1]);
      stride.emplace_back(mode == traits.unit_mode ? Index{1} : step);
    }
    const Layout layout{Tuple(std::move(shape)), Tuple(std::move(stride))};
    Builder::current().refine(ref_of(size(layout)), {0, limit});
    return {.address = address, .layout = layout};
  }

 private:
  Ref next(Type type) { return emit(Op::Param, type, {}, {word_++, argument_}); }

  std::int64_t word_ = 0;
  std::int64_t argument_ = -1;
};

}  // namespace

std::uint64_t scalar_argument(const Operand& number, Type type, const Where& where) {
  try {
    return coerce(number, type).bits;
  } catch (const TraceError&) {
    throw ArgumentError(cat("this argument does not fit its parameter, which is of type ", type, "."), where);
  }
}

[[gnu::hot]] ArrayTraits traits_of(const Argument& argument, bool divisibility) {
  if (argument.array == nullptr) return {};
  const ArrayInfo& array = *argument.array;
  const auto address = reinterpret_cast<std::uintptr_t>(array.data) | vector_bytes;
  ArrayTraits traits{.alignment = static_cast<std::uint16_t>(array.steering.alignment != 0 ? array.steering.alignment
                                                                                           : address & -address),
                     .steered = array.steering.any,
                     .narrow = array.traits.narrow};
  if (argument.kind == Argument::Kind::Pointer) return traits;

  traits.rank = static_cast<std::uint8_t>(array.shape.size());
  traits.unit_mode = array.traits.unit_mode;
  if (!divisibility) return traits;
  traits.whole_extents = array.traits.whole_extents;
  traits.whole_strides = array.traits.whole_strides;
  for (int mode = 0; traits.steered && mode < traits.rank; ++mode) {
    if (array.steering.modes[mode] != 0) traits.whole_extents &= ~(1 << mode);
  }
  return traits;
}

Signature::Signature(std::span<const Argument> arguments, Device device, bool divisibility)
    : device_(device), divisibility_(divisibility) {
  for (const Argument& argument : arguments) {
    const bool is_constant = argument.kind == Argument::Kind::Constant;
    const ArrayTraits traits = traits_of(argument, divisibility);
    entries_.push_back({argument.kind,
                        argument.type,
                        is_constant ? argument.constant_type->copy(argument.constant) : nullptr,
                        {argument.kind == Argument::Kind::Tensor, traits, assumed_layout(argument, traits)}});
    words_ += is_constant ? 0 : argument.kind == Argument::Kind::Scalar ? 1 : 2 + 2 * traits.rank;
  }
}

[[gnu::hot, gnu::flatten]] std::size_t Signature::first_difference(std::span<const Argument> arguments) const {
  const auto same = [&](const Argument& argument, const Entry& entry) {
    if (argument.kind == Argument::Kind::Constant)
      return argument.constant_type->equal(argument.constant, entry.constant.get());
    return traits_of(argument, divisibility_) == entry.contract.traits &&
           (!entry.contract.traits.steered || assumed_layout(argument, entry.contract.traits) == entry.contract.layout);
  };
  return std::ranges::mismatch(arguments, entries_, same).in1 - arguments.begin();
}

[[gnu::hot, gnu::flatten]] void Signature::check(std::span<const Argument> arguments, std::string_view function) const {
  if (const Device* device = device_of(arguments, function); device != nullptr && *device != device_) {
    fail<ArgumentError>("the arrays are on ", device->id(), ", and ", quote(function), " was compiled for ",
                        device_.id(), ".");
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (ArrayContract::Complaint complaint;
        argument.array != nullptr && !entries_[i].contract.admits(geometry_of(*argument.array), complaint))
      refuse(i, function, complaint.data(), ". Compile it again for this array.");
    if (argument.kind == Argument::Kind::Constant &&
        !argument.constant_type->equal(argument.constant, entries_[i].constant.get())) {
      refuse(i, function, "is a trace-time constant, and differs from the one that the function was compiled for. ",
             "Compile it again, or give the parameter a run-time type such as Int32.");
    }
  }
}

std::vector<Parameter> Signature::declare(std::span<const Argument> arguments) const {
  Declarer declarer;
  std::vector<Parameter> parameters;
  parameters.reserve(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) parameters.push_back(declarer.declare(arguments[i], entries_[i]));
  return parameters;
}

[[gnu::hot]] const Device* device_of(std::span<const Argument> arguments, std::string_view function) {
  const Device* device = nullptr;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ArrayInfo* array = arguments[i].array;
    if (array == nullptr) continue;
    if (array->element != arguments[i].type)
      refuse(i, function, "holds ", array->element, ", and the parameter takes ", arguments[i].type, ".");
    if (device != nullptr && *device != array->device)
      refuse(i, function, "is on ", array->device.id(), ", and an earlier one is on ", device->id(), ".");
    device = &array->device;
  }
  return device;
}

[[gnu::hot]] std::uint64_t* marshal(std::span<const Argument> arguments, std::uint64_t* words) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::Scalar) *words++ = argument.bits;
    if (argument.array == nullptr) continue;
    const ArrayInfo& array = *argument.array;
    if (array.described) {
      fail<ArgumentError>("argument ", &argument - arguments.data() + 1,
                          " only describes an array. A call needs one with memory.");
    }
    words = geometry_of(array).marshal(bytes_of(array.element),
                                       argument.kind == Argument::Kind::Tensor ? array.shape.size() : 0, words);
  }
  return words;
}

std::vector<Buffer> buffers_of(std::span<const Argument> arguments) {
  std::vector<Buffer> buffers(arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (const ArrayInfo* array = arguments[i].array) {
      buffers[i] = {std::bit_cast<std::uint64_t>(array->data),
                    static_cast<std::uint64_t>(array->span) * bytes_of(array->element), array->element, array->shape,
                    array->strides};
    }
  }
  return buffers;
}

}  // namespace cutejit::detail
