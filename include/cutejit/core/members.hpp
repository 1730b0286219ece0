// Visiting the members of a user's struct. C++20 has no reflection, so their number is found by trying initialisers.
#pragma once

#include <exception>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)
namespace cutejit::detail {

/// Whether `text` is in the compiler's name for the type, which follows "P = ".
template <class P>
constexpr bool is_spelled_with(const char* text) {
  return std::string_view{__PRETTY_FUNCTION__}.find(text) != std::string_view::npos;
}

/// Whether `P` is a class of the standard library itself. One that derives from such a class may hold more.
template <class P>
inline constexpr bool is_standard = is_spelled_with<P>("P = std::");

/// A type that a structured binding takes apart by `get`, and not by its members.
template <class P>
concept HasTupleSize = requires { sizeof(std::tuple_size<P>); };

/// Initialises any member.
struct AnyMember {
  template <class M>
  operator M() const&& {
    std::terminate();
  }
};

/// Initialises only a base class of `P`.
template <class P>
struct AnyBase {
  template <class M>
    requires(std::is_base_of_v<M, P> && !std::is_same_v<M, P>)
  operator M() const&& {
    std::terminate();
  }
};

/// Initialises only a member that may be anonymous, which a structured binding refuses.
struct AnyAnonymous {
  template <class M>
    requires(std::is_union_v<M> || is_spelled_with<M>("<unnamed struct>]") || is_spelled_with<M>("(anonymous struct") ||
             is_spelled_with<M>("(unnamed struct"))
  operator M() const&& {
    std::terminate();
  }
};

/// AnyMember, once for each position. A plain alias would lose its parameter when nvcc writes the code out again.
template <std::size_t>
struct InitialiserAt : std::type_identity<AnyMember> {};
template <std::size_t i>
using AnyAt = InitialiserAt<i>::type;

template <class... Ts>
struct TypeList {};

// These take the types of the initialisers. Where their positions are expanded instead, nvcc accepts any number of
// them.
template <class P, class... Xs>
concept TakesList = requires { P{Xs{}...}; };
template <class P, class... Xs>
concept TakesArguments = requires { P(Xs{}...); };
template <class P, class... Before, class... After>
constexpr bool takes_braces(TypeList<After...> /*after*/) {
  return requires { P{Before{}..., {}, After{}...}; };
}

/// The initialiser lists that `P` takes, with one initialiser for each of `before` and `after`.
template <class P, class Before, class After>
struct Initialisers;

template <class P, std::size_t... before, std::size_t... after>
struct Initialisers<P, std::index_sequence<before...>, std::index_sequence<after...>> {
  template <class Middle>
  static constexpr bool around = TakesList<P, AnyAt<before>..., Middle, AnyAt<after>...>;
  /// Empty braces initialise a whole member, even an array.
  template <class Q = P>
  static constexpr bool around_braces = takes_braces<Q, AnyAt<before>...>(TypeList<AnyAt<after>...>{});
  /// In parentheses, an initialiser is never taken for an element of an array.
  template <class Q = P>
  static constexpr bool in_parentheses = TakesArguments<Q, AnyAt<before>...>;
};

template <class P, std::size_t before, std::size_t after = 0>
using Takes = Initialisers<P, std::make_index_sequence<before>, std::make_index_sequence<after>>;

inline constexpr std::size_t most_members = 24;
inline constexpr std::size_t most_initialisers = 64;

template <class P, std::size_t... i>
constexpr bool may_have_anonymous(std::index_sequence<i...> /*initialisers*/) {
  return (Takes<P, i, sizeof...(i) - i - 1>::template around<AnyAnonymous> || ...);
}

/// How many initialisers fill `P`, where each element of an array takes one. It is 0 if that cannot be told, or if a
/// structured binding might refuse `P`.
template <class P, std::size_t count = 1>
constexpr std::size_t count_initialisers() {
  if constexpr (count > most_initialisers) {
    return 0;
  } else if constexpr (Takes<P, count>::template around<AnyMember> ||
                       !Takes<P, count - 1>::template around<AnyMember>) {
    return count_initialisers<P, count + 1>();
  } else {
    const bool has_more = Takes<P, count>::template around_braces<>;
    const bool has_base = Takes<P, 0, count - 1>::template around<AnyBase<P>>;
    return has_more || has_base || may_have_anonymous<P>(std::make_index_sequence<count>{}) ? 0 : count;
  }
}

/// The number of members from initialiser `first` on, trying whether the first of them takes `width` of the `total`.
/// It exceeds `most_members` if that cannot be told.
template <class P, std::size_t total, std::size_t first = 0, std::size_t width = 1>
constexpr std::size_t count_members() {
  if constexpr (first == total) {
    return 0;
  } else if constexpr (first + width > total) {
    return most_members + 1;
  } else if constexpr (Takes<P, first, total - first - width>::template around_braces<>) {
    return 1 + count_members<P, total, first + width>();
  } else {
    return count_members<P, total, first, width + 1>();
  }
}

/// The number of members that `visit_members` gives, or 0 if it cannot take a `P` apart.
template <class P>
constexpr std::size_t visible_members() {
  if constexpr (std::is_class_v<P> && std::is_aggregate_v<P> && !HasTupleSize<P>) {
    constexpr std::size_t total = count_initialisers<P>();
    std::size_t count = total;
    if constexpr (total > 1 && !Takes<P, total>::template in_parentheses<>) count = count_members<P, total>();
    return count <= most_members ? count : 0;
  } else {
    return 0;
  }
}

/// What `visit` returns for all members of `object`.
template <class P, class Visit>
auto visit_members(const P& object, const Visit& visit) {
#define CUTEJIT_MEMBERS(count, ...)              \
  if constexpr (visible_members<P>() == count) { \
    const auto& [__VA_ARGS__] = object;          \
    return visit(__VA_ARGS__);                   \
  }
  CUTEJIT_MEMBERS(1, a)
  CUTEJIT_MEMBERS(2, a, b)
  CUTEJIT_MEMBERS(3, a, b, c)
  CUTEJIT_MEMBERS(4, a, b, c, d)
  CUTEJIT_MEMBERS(5, a, b, c, d, e)
  CUTEJIT_MEMBERS(6, a, b, c, d, e, f)
  CUTEJIT_MEMBERS(7, a, b, c, d, e, f, g)
  CUTEJIT_MEMBERS(8, a, b, c, d, e, f, g, h)
  CUTEJIT_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  CUTEJIT_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  CUTEJIT_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  CUTEJIT_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  CUTEJIT_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  CUTEJIT_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  CUTEJIT_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  CUTEJIT_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  CUTEJIT_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  CUTEJIT_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  CUTEJIT_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  CUTEJIT_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
  CUTEJIT_MEMBERS(21, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u)
  CUTEJIT_MEMBERS(22, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v)
  CUTEJIT_MEMBERS(23, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w)
  CUTEJIT_MEMBERS(24, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x)
#undef CUTEJIT_MEMBERS
}

/// A visitor whose result names the types of the members.
struct ListTypes {
  template <class... Ts>
  TypeList<std::remove_volatile_t<Ts>...> operator()(const Ts&... /*members*/) const {
    return {};
  }
};

}  // namespace cutejit::detail
#pragma GCC visibility pop
