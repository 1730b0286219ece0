// Moving and filling a thread's own tensors.
#pragma once

#include <cutejit/lang/control.hpp>
#include <cutejit/tensor/partition.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

Boolean all_of(std::span<const Ref> conditions);
void copy_elements(const View& from, const View& to);
void copy_elements_if(const View& predicate, const View& from, const View& to);
void fill_elements(const View& to, Ref value);

}  // namespace detail

/// Elements of type `From` can be copied to a tensor of `To`.
template <class From, class To>
concept CopyableTo = Element<To> && std::same_as<std::remove_const_t<From>, To>;

/// `to(i) = from(i)` for every i. The sizes must be equal. Each side uses the widest accesses that its layout and
/// alignment make certain; a run-time size becomes a loop.
template <Element To, CopyableTo<To> From>
void copy(const Tensor<From>& from, const Tensor<To>& to, const Where& where = Where::current()) {
  detail::at(where);
  detail::copy_elements(detail::view_of(from), detail::view_of(to));
}

/// Copies 4-bit elements, as whole bytes.
template <Packed To, Packed From>
  requires std::same_as<std::remove_const_t<From>, To>
void copy(const Tensor<From>& from, const Tensor<To>& to, const Where& where = Where::current()) {
  cutejit::copy(recast<std::uint8_t>(from, where), recast<std::uint8_t>(to), where);
}

/// Copies the elements of `from` to `to` where `predicate` is true. A predicate with fewer elements guards equal runs
/// of them, such as the vectors of a partitioned tensor's first mode.
template <Element To, CopyableTo<To> From>
void copy_if(const Tensor<bool>& predicate, const Tensor<From>& from, const Tensor<To>& to,
             const Where& where = Where::current()) {
  detail::at(where);
  detail::copy_elements_if(detail::view_of(predicate), detail::view_of(from), detail::view_of(to));
}

/// Stores `value` in every element.
template <Element T>
void fill(const Tensor<T>& tensor, const std::type_identity_t<Value<T>>& value, const Where& where = Where::current()) {
  detail::at(where);
  detail::fill_elements(detail::view_of(tensor), detail::ref_of(value));
}

/// Stores zero in every element.
template <Element T>
void clear(const Tensor<T>& tensor, const Where& where = Where::current()) {
  fill(tensor, Value<T>{}, where);
}

}  // namespace cutejit
#pragma GCC visibility pop
