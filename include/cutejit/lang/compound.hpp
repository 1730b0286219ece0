// Run-time values of structs, small arrays and complex numbers.
#pragma once

#include <cutejit/core/compound_element.hpp>
#include <cutejit/lang/math.hpp>
#include <cutejit/lang/variable.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

template <CompoundElement T>
class Compound;

namespace detail {

template <class T>
struct TracedClass : std::type_identity<Value<T>> {};
template <CompoundElement T>
struct TracedClass<T> : std::type_identity<Compound<T>> {};

/// `Value<T>` or `Compound<T>`.
template <class T>
using TracedFor = TracedClass<std::remove_const_t<T>>::type;

template <class... Members>
std::tuple<TracedFor<Members>...> traced_members(TypeList<Members...>);

template <class T>
struct PartsOf : std::type_identity<decltype(traced_members(visit_members(std::declval<const T&>(), ListTypes{})))> {};
template <IsRow T>
struct PartsOf<T> : std::type_identity<std::array<TracedFor<typename Row<T>::Item>, Row<T>::count>> {};

/// Throws TraceError unless `i` is from 0 to below `count`.
void check_part(std::int64_t i, std::size_t count);

/// The value whose numbers start at `next`, which moves past them.
template <class T>
T take_numbers(const Ref*& next) {
  if constexpr (Traced<T>) {
    return T{*next++};
  } else {
    return T{next};
  }
}

template <class X>
void append_numbers(const X& x, Refs& numbers) {
  if constexpr (Traced<X>) {
    numbers.push_back(ref_of(x));
  } else {
    std::apply([&](const auto&... parts) { (append_numbers(parts, numbers), ...); }, Insider::inside(x));
  }
}

/// Each number of a `Compound`, in the order of their declarations.
template <class T>
Refs numbers_of(const Compound<T>& x) {
  Refs numbers;
  append_numbers(x, numbers);
  return numbers;
}

template <class T>
Compound<T> compound_of(const Refs& numbers) {
  const Ref* next = numbers.data();
  return Compound<T>{next};
}

}  // namespace detail

/// A run-time `T`. Its parts are `Value`s, or `Compound`s again. Take them by a structured binding, as `p[&T::mass]` of
/// a struct, as `v[2]` of an array, or as `z.real()`. Assigning to a part rebinds it, as for any `Value`.
template <CompoundElement T>
class Compound {
  using Parts = detail::PartsOf<T>::type;
  static constexpr std::size_t count = std::tuple_size_v<Parts>;

 public:
  /// Makes a compound whose numbers are all zero.
  Compound() = default;
  /// Makes a constant from a native `T`.
  Compound(const T& native) : Compound(constants_of(native)) {}
  /// Makes a compound from its parts, in the order of their declarations.
  template <class... Xs>
    requires(sizeof...(Xs) == count && (count > 1 || (Scalar<Xs> && ...)))
  Compound(const Xs&... parts) : parts_{parts...} {}
  explicit Compound(const detail::Ref*& next) : parts_(take(next, std::make_index_sequence<count>{})) {}
  Compound(const Compound&) = default;
  ~Compound() = default;

  /// Rebinds each part. A temporary cannot be assigned to, since nothing would come of it.
  Compound& operator=(const Compound&) & = default;

  /// Part `i`, for a structured binding.
  template <std::size_t i>
  [[nodiscard]] std::tuple_element_t<i, Parts> get() const {
    return std::get<i>(parts_);
  }

  /// The part that stands for a member of the struct, as in `p[&T::mass]`. Assigning to it rebinds that part.
  template <class M, std::same_as<T> Owner>
  detail::TracedFor<M>& operator[](M Owner::* member) & {
    return *find<M>(parts_, member);
  }
  template <class M, std::same_as<T> Owner>
  detail::TracedFor<M> operator[](M Owner::* member) const& {
    return *find<M>(parts_, member);
  }

  /// Item `i` of an array or a complex number. Throws TraceError if there is no such item.
  auto& operator[](std::int64_t i) &
    requires detail::IsRow<T>
  {
    detail::check_part(i, count);
    return parts_[i];
  }
  auto operator[](std::int64_t i) const&
    requires detail::IsRow<T>
  {
    detail::check_part(i, count);
    return parts_[i];
  }

  /// The real part of a complex number.
  [[nodiscard]] auto real() const
    requires detail::ComplexNumber<T>
  {
    return parts_[0];
  }
  /// The imaginary part of a complex number.
  [[nodiscard]] auto imag() const
    requires detail::ComplexNumber<T>
  {
    return parts_[1];
  }

 private:
  friend struct detail::Insider;

  [[nodiscard]] const Parts& inside() const { return parts_; }

  static Compound constants_of(const T& native) {
    detail::Refs numbers;
    detail::visit_numbers(native, [&](const auto& number) { numbers.push_back(detail::constant(number)); });
    return detail::compound_of<T>(numbers);
  }

  template <std::size_t... i>
  static Parts take(const detail::Ref*& next, std::index_sequence<i...> /*positions*/) {
    return Parts{detail::take_numbers<std::tuple_element_t<i, Parts>>(next)...};
  }

  /// The part that stands for `member`. Only its place in a real object tells which member that is.
  template <class M, class SomeParts>
  static auto* find(SomeParts& parts, const auto& member) {
    const T probe{};
    std::conditional_t<std::is_const_v<SomeParts>, const detail::TracedFor<M>, detail::TracedFor<M>>* found = nullptr;
    const auto compare = [&]<class Native>(const Native& native, auto& part) {
      if constexpr (std::same_as<const Native, const M>) found = &native == &(probe.*member) ? &part : found;
    };
    detail::visit_members(probe, [&](const auto&... natives) {
      std::apply([&](auto&... traced) { (compare(natives, traced), ...); }, parts);
    });
    return found;
  }

  Parts parts_;
};

/// `condition ? a : b` for compounds, number by number, with both sides evaluated.
template <class T>
Compound<T> select(const Boolean& condition, const Compound<T>& a, const std::type_identity_t<Compound<T>>& b,
                   const Where& where = Where::current()) {
  detail::at(where);
  detail::Refs numbers = detail::numbers_of(a);
  const detail::Refs others = detail::numbers_of(b);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = detail::choose(detail::ref_of(condition), numbers[i], others[i]);
  return detail::compound_of<T>(numbers);
}

/// A compound that keeps its value across run-time loops and branches. It starts as zeros.
template <CompoundElement T>
class Var<T> {
 public:
  Var(const Where& where = Where::current()) : Var(Compound<T>{}, where) {}
  template <std::convertible_to<Compound<T>> X>
  Var(const X& first, const Where& where = Where::current()) {
    const detail::Refs numbers = detail::numbers_of<T>(first);
    registers_.reserve(numbers.size());
    for (const detail::Ref number : numbers) registers_.emplace_back(number.type, where).write(number);
  }
  /// Copies a variable. Moving one copies it too, so that the source can be assigned again.
  Var(const Var& other, const Where& where = Where::current()) : Var(other.get(where), where) {}
  ~Var() = default;

  template <std::convertible_to<Compound<T>> X>
  Var& operator=(const X& value) {
    const detail::Refs numbers = detail::numbers_of<T>(value);
    for (std::size_t i = 0; i < numbers.size(); ++i) registers_[i].write(numbers[i]);
    return *this;
  }
  Var& operator=(const Var& other) { return *this = other.get({}); }  // NOLINT(bugprone-unhandled-self-assignment)
  Var& operator+=(const auto& x) { return *this = get({}) + x; }
  Var& operator-=(const auto& x) { return *this = get({}) - x; }
  Var& operator*=(const auto& x) { return *this = get({}) * x; }

  /// Reads the variable. Later assignments do not change the result.
  [[nodiscard]] Compound<T> get(const Where& where = Where::current()) const {
    detail::at(where);
    detail::Refs numbers;
    for (const detail::Register& held : registers_) numbers.push_back(held.read());
    return detail::compound_of<T>(numbers);
  }

 private:
  std::vector<detail::Register> registers_;
};

}  // namespace cutejit
#pragma GCC visibility pop

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard asks for these, for structured bindings.
template <class T>
struct std::tuple_size<cutejit::Compound<T>> : std::tuple_size<typename cutejit::detail::PartsOf<T>::type> {};
template <std::size_t i, class T>
struct std::tuple_element<i, cutejit::Compound<T>> : std::tuple_element<i, typename cutejit::detail::PartsOf<T>::type> {
};
// NOLINTEND(bugprone-std-namespace-modification)
