// Parameters that are made of other parameters: lists, optional ones, tuples and structs.
#pragma once

#include <cutejit/runtime/arguments.hpp>

#pragma GCC visibility push(default)
namespace cutejit::detail {

template <class P>
inline constexpr bool is_vector = false;
template <class T>
inline constexpr bool is_vector<std::vector<T>> = true;

/// A standard tuple, pair or array, or a plain struct that has no key of its own.
template <class P>
concept Record = (is_standard<P> && HasTupleSize<P>) ||
                 (!is_standard<P> && !requires(const P& value) { value.jit_key(); } && visible_members<P>() > 0);

/// What `visit` returns for all members of `record`.
template <Record P, class Visit>
auto with_members(const P& record, const Visit& visit) {
  if constexpr (HasTupleSize<P>) {
    return [&]<std::size_t... i>(std::index_sequence<i...>) {
      return visit(get<i>(record)...);
    }(std::make_index_sequence<std::tuple_size_v<P>>{});
  } else {
    return visit_members(record, visit);
  }
}

template <Record P>
using MembersOf = decltype(with_members(std::declval<const P&>(), ListTypes{}));

/// The most that a type holds, at any depth.
enum class Holds : std::uint8_t { Constants, Scalars, Arrays };

/// The most that `P` holds. `Outer` are the types that `P` lies in. A tree holds its own type, which must not be
/// entered again.
template <class P, class... Outer>
constexpr Holds holds() {
  if constexpr (!requires { sizeof(P); } || (std::same_as<P, Outer> || ...)) {  // NOLINT(bugprone-branch-clone)
    return Holds::Constants;
  } else if constexpr (is_array_parameter<P> || is_scalar_parameter<P>) {
    return is_array_parameter<P> ? Holds::Arrays : Holds::Scalars;
  } else if constexpr (is_vector<P> || is_optional<P>) {
    return holds<typename P::value_type, P, Outer...>();
  } else if constexpr (IsRow<P>) {
    return holds<std::remove_cv_t<typename Row<P>::Item>, Outer...>();
  } else if constexpr (Record<P>) {
    return []<class... Members>(TypeList<Members...>) {
      return std::max({Holds::Constants, holds<Members, P, Outer...>()...});
    }(MembersOf<P>{});
  } else {
    return Holds::Constants;
  }
}

/// A parameter with run-time parts, such as a list of tensors. One that has none is a single trace-time constant.
template <class P>
concept Composite = !is_array_parameter<P> && !is_scalar_parameter<P> && holds<P>() != Holds::Constants;

/// Whether a `Given` may be passed for a parameter of type `P`.
template <class Given, class P>
concept PassableAs = std::is_convertible_v<const Given&, Passed<P>>;

/// The arguments that one composite becomes: a heading, and then those of each part.
class ArgumentParts {
 public:
  ArgumentParts(Argument::Kind kind, std::size_t most_parts) {
    arguments_.reserve(1 + most_parts);
    arguments_.push_back({.kind = kind});
  }

  [[nodiscard]] std::span<const Argument> arguments() const { return arguments_; }

  /// Adds a part of type `P`. Its arrays and constants must live until the call ends.
  template <class P>
  void add_passed(const Passed<P>& passed) {
    ++arguments_.front().bits;
    append(Binding<P>::erase(passed));
  }

  void add_erased(const Argument& argument) {
    ++arguments_.front().bits;
    append(argument);
  }

  /// As `add_passed`, for what has yet to be converted.
  template <class P, class Given>
  void add(const Given& given) {
    // A conversion makes a temporary, and so does reading a number that may be a bit-field.
    if constexpr (std::is_reference_v<Passed<P>> && (!std::same_as<P, Given> || std::is_scalar_v<P>)) {
      add_passed<P>(keep<P>(given));
    } else {
      add_passed<P>(given);
    }
  }

  /// A copy that lives as long as these arguments.
  template <class P>
  const P& keep(P value) {
    return *static_cast<const P*>(kept_.emplace_back(std::make_shared<const P>(std::move(value))).get());
  }

 private:
  void append(const Argument& argument) { arguments_.push_back(argument); }
  void append(const ArgumentParts& inner) {
    arguments_.insert(arguments_.end(), inner.arguments_.begin(), inner.arguments_.end());
    kept_.insert(kept_.end(), inner.kept_.begin(), inner.kept_.end());
  }

  std::vector<Argument> arguments_;
  std::vector<std::shared_ptr<const void>> kept_;
};

template <class Item>
  requires Composite<std::vector<Item>>
class Binding<std::vector<Item>> {
 public:
  struct Passed : ArgumentParts {
    Passed(std::initializer_list<detail::Passed<Item>> items) : ArgumentParts(Argument::Kind::List, items.size()) {
      for (const auto& item : items) add_passed<Item>(item);
    }

    template <std::ranges::forward_range R>
      requires PassableAs<std::ranges::range_value_t<R>, Item>
    Passed(const R& items) : ArgumentParts(Argument::Kind::List, std::ranges::distance(items)) {
      for (const auto& item : items) {
        if constexpr (std::is_lvalue_reference_v<std::ranges::range_reference_t<const R>>) {
          add<Item>(item);
        } else {
          add<Item>(keep<std::ranges::range_value_t<R>>(item));
        }
      }
    }
  };

  static const ArgumentParts& erase(const Passed& passed) { return passed; }
  static std::vector<Item> receive(const Parameter& parameter) {
    std::vector<Item> items;
    items.reserve(parameter.parts.size());
    for (const Parameter& part : parameter.parts) items.push_back(Binding<Item>::receive(part));
    return items;
  }
};

template <class Held>
  requires Composite<std::optional<Held>>
class Binding<std::optional<Held>> {
 public:
  struct Passed : ArgumentParts {
    Passed(std::nullopt_t /*nothing*/ = std::nullopt) : ArgumentParts(Argument::Kind::Optional, 1) {}
    Passed(const detail::Passed<Held>& held) : Passed() { add_passed<Held>(held); }

    template <PassableAs<Held> Given>
    Passed(const Given& given) : Passed() {
      add<Held>(given);
    }

    template <PassableAs<Held> Given>
    Passed(const std::optional<Given>& given) : Passed() {
      if (given) add<Held>(*given);
    }
  };

  static const ArgumentParts& erase(const Passed& passed) { return passed; }
  static std::optional<Held> receive(const Parameter& parameter) {
    if (parameter.parts.empty()) return std::nullopt;
    return Binding<Held>::receive(parameter.parts.front());
  }
};

template <class Given, class Wanted>
inline constexpr bool members_pass = false;
template <class... Given, class... Wanted>
  requires(sizeof...(Given) == sizeof...(Wanted))
inline constexpr bool members_pass<TypeList<Given...>, TypeList<Wanted...>> = (PassableAs<Given, Wanted> && ...);

template <class P, class Members = MembersOf<P>>
class RecordBinding;

template <class P, class... Members>
class RecordBinding<P, TypeList<Members...>> {
  static_assert(!(std::is_array_v<Members> || ...),
                "a struct with run-time members cannot hold a built-in array. Use std::array.");

  template <Record Given>
  static ArgumentParts parts_of(const Given& given) {
    ArgumentParts parts{Argument::Kind::Record, sizeof...(Members)};
    with_members(given, [&](const auto&... members) { (parts.add<Members>(members), ...); });
    return parts;
  }

  /// What stands for a record with arrays, which a caller cannot make, since it has no tensors.
  struct StandIn : ArgumentParts {
    StandIn(const detail::Passed<Members>&... members) : ArgumentParts(Argument::Kind::Record, sizeof...(Members)) {
      (add_passed<Members>(members), ...);
    }

    template <Record Given>
      requires members_pass<MembersOf<Given>, TypeList<Members...>>
    StandIn(const Given& given) : ArgumentParts(parts_of(given)) {}
  };

 public:
  using Passed = std::conditional_t<holds<P>() == Holds::Arrays, StandIn, const P&>;

  static const ArgumentParts& erase(const StandIn& passed) { return passed; }
  static ArgumentParts erase(const P& passed) { return parts_of(passed); }
  static P receive(const Parameter& parameter) {
    auto part = parameter.parts.begin();
    return P{Binding<Members>::receive(*part++)...};
  }
};

template <class P>
  requires Record<P> && Composite<P>
class Binding<P> : public RecordBinding<P> {};

/// The arguments of one call. They need no allocation unless some are composites.
template <class... Params>
auto arguments_of(const Passed<Params>&... passed) {
  if constexpr ((std::same_as<decltype(Binding<Params>::erase(passed)), Argument> && ...)) {
    return std::array<Argument, sizeof...(Params)>{Binding<Params>::erase(passed)...};
  } else {
    struct All : ArgumentParts {
      using ArgumentParts::ArgumentParts;
      operator std::span<const Argument>() const { return arguments().subspan(1); }
    };
    constexpr std::size_t usual_count = 15;
    All all{Argument::Kind::Record, usual_count};
    (all.template add_passed<Params>(passed), ...);
    return all;
  }
}

}  // namespace cutejit::detail
#pragma GCC visibility pop
