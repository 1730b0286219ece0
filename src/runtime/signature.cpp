#include "runtime/signature.hpp"

#include "graph/builder.hpp"

#include <algorithm>

namespace cutejit::detail {
namespace {

constexpr int vector_bytes = 16;
constexpr std::int64_t narrow_limit = 0x7fffffff;
constexpr std::int64_t wide_limit = std::int64_t{1} << 48;

/// The stride of a mode of extent 1 is never used, so it stands at a value that meets any demand.
std::int64_t effective_stride(const ArrayInfo& array, std::size_t mode) {
  return array.size == 0 || array.shape[mode] == 1 ? 0 : array.strides[mode];
}

bool is_narrow(const ArrayInfo& array) {
  return array.size == 0 ? std::ranges::all_of(array.shape, [](std::int64_t n) { return n <= narrow_limit; })
                         : std::max(array.size, array.span) <= narrow_limit;
}

template <class... Parts>
[[noreturn]] void refuse(std::size_t position, std::string_view function, const Parts&... parts) {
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
      stride.constant = effective_stride(array, mode);
      continue;
    }
    extent.divisor = marked != 0 ? marked : (traits.whole_extents >> mode & 1) != 0 ? whole : 1;
    if (mode == traits.unit_mode) continue;
    if ((traits.whole_strides >> mode & 1) != 0) stride.divisor = whole;
    for (const std::int64_t divisor : array.steering.modes) {
      if (divisor > stride.divisor && effective_stride(array, mode) % divisor == 0) stride.divisor = divisor;
    }
  }
  return layout;
}

void check_array(const Signature::Entry& entry, const Argument& argument, std::size_t position,
                 std::string_view function) {
  const ArrayTraits& wanted = entry.traits;
  const std::size_t rank = argument.array->shape.size();
  const auto mismatch = [&](const std::string& is, const std::string& was) {
    refuse(position, function, is, ", and the function was compiled for ", was, ". Compile it again for this array.");
  };
  if (rank != wanted.rank) mismatch(cat("has rank ", rank), cat("rank ", wanted.rank));
  if (wanted.unit_mode < wanted.rank && argument.array->size > 0 && argument.array->shape[wanted.unit_mode] > 1 &&
      argument.array->strides[wanted.unit_mode] != 1) {
    mismatch(cat("has stride ", argument.array->strides[wanted.unit_mode], " in mode ", wanted.unit_mode),
             "stride 1 there");
  }
  if (const auto address = reinterpret_cast<std::uintptr_t>(argument.array->data);
      (address & (wanted.alignment - 1)) != 0)
    mismatch(cat("is aligned to ", address & -address, " bytes"), cat(wanted.alignment));
  for (std::size_t i = 0; wanted.steered && i < std::size_t{2} * wanted.rank; ++i) {
    const auto [constant, divisor] = entry.layout[i];
    const bool is_stride = i % 2 == 1;
    const std::int64_t number = is_stride ? effective_stride(*argument.array, i / 2) : argument.array->shape[i / 2];
    if (constant >= 0 ? number == constant || (is_stride && argument.array->size == 0) : number % divisor == 0)
      continue;
    mismatch(cat(is_stride ? "has stride " : "has extent ", number, " in mode ", i / 2),
             constant >= 0 ? cat(constant) : cat("a multiple of ", divisor));
  }
  if (wanted.narrow && !is_narrow(*argument.array)) mismatch("spans 2^31 elements or more", "32-bit offsets");
}

class Declarer {
 public:
  Parameter declare(const Argument& argument, const Signature::Entry& entry) {
    const ArrayTraits& traits = entry.traits;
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
      shape.emplace_back(number(entry.layout[2 * mode]));
      const Index step = number(entry.layout[2 * mode + 1]);
      stride.emplace_back(mode == traits.unit_mode ? Index{1} : step);
    }
    const Layout layout{Tuple(std::move(shape)), Tuple(std::move(stride))};
    Builder::current().refine(size(layout).ref(), {0, limit});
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

ArrayTraits ArrayTraits::of(const Argument& argument, bool divisibility) {
  if (argument.array == nullptr) return {};
  const ArrayInfo& array = *argument.array;
  const auto address = reinterpret_cast<std::uintptr_t>(array.data) | vector_bytes;
  ArrayTraits traits{.alignment = static_cast<std::uint16_t>(array.steering.alignment != 0 ? array.steering.alignment
                                                                                           : address & -address),
                     .steered = array.steering.any,
                     .narrow = is_narrow(array)};
  if (argument.kind == Argument::Kind::Pointer) return traits;

  traits.rank = static_cast<std::uint8_t>(array.shape.size());
  const auto bit_if_whole = [&](std::int64_t elements, int mode) {
    return divisibility && elements * bytes_of(array.element) % vector_bytes == 0 ? 1 << mode : 0;
  };
  for (std::uint8_t mode = 0; mode < traits.rank; ++mode) {
    if (array.steering.modes[mode] == 0) traits.whole_extents |= bit_if_whole(array.shape[mode], mode);
    traits.whole_strides |= bit_if_whole(effective_stride(array, mode), mode);
    // A mode of extent 1 has whatever stride its maker gave it, so it yields to a longer one.
    const bool yields = array.shape[mode] == 1 && traits.unit_mode < mode && array.shape[traits.unit_mode] > 1;
    if (array.strides[mode] == 1 && !yields) traits.unit_mode = mode;
  }
  return traits;
}

Signature::Signature(std::span<const Argument> arguments, Device device, bool divisibility)
    : device_(device), divisibility_(divisibility) {
  for (const Argument& argument : arguments) {
    const bool is_constant = argument.kind == Argument::Kind::Constant;
    const ArrayTraits traits = ArrayTraits::of(argument, divisibility);
    entries_.push_back({argument.kind, argument.type, traits, assumed_layout(argument, traits),
                        is_constant ? argument.constant_type->copy(argument.constant) : nullptr});
  }
}

std::size_t Signature::words() const {
  std::size_t count = 0;
  for (const Entry& entry : entries_)
    count += entry.kind == Argument::Kind::Constant ? 0
             : entry.kind == Argument::Kind::Scalar ? 1
                                                    : 2 + 2 * entry.traits.rank;
  return count;
}

std::size_t Signature::first_difference(std::span<const Argument> arguments) const {
  const auto same = [&](const Argument& argument, const Entry& entry) {
    if (argument.kind == Argument::Kind::Constant)
      return argument.constant_type->equal(argument.constant, entry.constant.get());
    return ArrayTraits::of(argument, divisibility_) == entry.traits &&
           (!entry.traits.steered || assumed_layout(argument, entry.traits) == entry.layout);
  };
  return std::ranges::mismatch(arguments, entries_, same).in1 - arguments.begin();
}

void Signature::check(std::span<const Argument> arguments, std::string_view function) const {
  if (const auto device = device_of(arguments, function); device && *device != device_) {
    fail<ArgumentError>("the arrays are on ", device->id(), ", and ", quote(function), " was compiled for ",
                        device_.id(), ".");
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.array != nullptr) check_array(entries_[i], argument, i, function);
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

std::optional<Device> device_of(std::span<const Argument> arguments, std::string_view function) {
  std::optional<Device> device;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ArrayInfo* array = arguments[i].array;
    if (array == nullptr) continue;
    if (array->element != arguments[i].type)
      refuse(i, function, "holds ", array->element, ", and the parameter takes ", arguments[i].type, ".");
    if (device && *device != array->device)
      refuse(i, function, "is on ", array->device.id(), ", and an earlier one is on ", device->id(), ".");
    device = array->device;
  }
  return device;
}

void marshal(std::span<const Argument> arguments, Marshalled& result) {
  auto& [words, buffers] = result;
  words.clear();
  buffers.clear();
  for (const Argument& argument : arguments) {
    Buffer& buffer = buffers.emplace_back();
    if (argument.kind == Argument::Kind::Scalar) words.push_back(argument.bits);
    if (argument.array == nullptr) continue;
    const ArrayInfo& array = *argument.array;
    if (array.described)
      fail<ArgumentError>("argument ", buffers.size(), " only describes an array. A call needs one with memory.");
    buffer = {std::bit_cast<std::uint64_t>(array.data),
              static_cast<std::uint64_t>(array.span) * bytes_of(array.element), array.element, array.shape,
              array.strides};
    words.push_back(buffer.address);
    words.push_back(buffer.bytes);
    if (argument.kind == Argument::Kind::Pointer) continue;
    for (std::size_t mode = 0; mode < array.shape.size(); ++mode) {
      words.push_back(array.shape[mode]);
      words.push_back(effective_stride(array, mode));
    }
  }
}

}  // namespace cutejit::detail
