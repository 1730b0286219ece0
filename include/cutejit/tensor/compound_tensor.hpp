// Tensors of structs, small arrays and complex numbers. Their layouts count whole elements.
#pragma once

#include <cutejit/lang/compound_math.hpp>
#include <cutejit/tensor/allocate.hpp>
#include <cutejit/tensor/copy.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// Where a compound has one of its numbers.
struct Field {
  std::ptrdiff_t offset;
  Type type;
};

template <class T>
std::vector<Field> fields_of() {
  const T probe{};
  std::vector<Field> fields;
  visit_numbers(probe, [&]<class E>(const E& number) { fields.push_back({offset_in(probe, number), type_of<E>}); });
  return fields;
}

// `start` leads to the `words` of one compound. These throw TraceError if it is packed, or has bit-fields.
Refs load_fields(const Address& start, int words, std::span<const Field> fields);
void store_fields(const Address& start, int words, std::span<const Field> fields, const Refs& numbers);
/// The place `offset` bytes from `start`, as one of `type`.
Address field_address(const Address& start, std::ptrdiff_t offset, Type type);

/// The layout of the words of the compounds of `layout`: (word, element).
Layout layout_of_words(const Layout& layout, int words);

}  // namespace detail

/// A compound in memory, as `x(i)` gives it: the value that was there when it was written down. Assigning to the
/// temporary stores all of it, with zeros for its padding. A part of the temporary, such as `x(i)[&T::mass]`, is an
/// element in memory itself, so assigning to that stores the part alone.
template <CompoundElement T>
class CompoundReference : public Compound<std::remove_const_t<T>> {
  using Native = std::remove_const_t<T>;
  using Loaded = Compound<Native>;

 public:
  explicit CompoundReference(const detail::Address& address)
      : Loaded(detail::compound_of<Native>(
            detail::load_fields(address, detail::words_in<T>, detail::fields_of<Native>()))),
        address_(address),
        where_(detail::here()) {}
  CompoundReference(const CompoundReference&) = default;
  ~CompoundReference() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment): as for a Reference.
  void operator=(const Loaded& value) &&
    requires(!std::is_const_v<T>)
  {
    detail::at(where_);
    detail::store_fields(address_, detail::words_in<T>, detail::fields_of<Native>(), detail::numbers_of(value));
  }
  void operator=(const CompoundReference& value) && { std::move(*this) = static_cast<const Loaded&>(value); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)

  template <class M, std::same_as<Native> Owner>
  auto operator[](M Owner::* member) && {
    const Native probe{};
    return part<M>(detail::offset_in(probe, probe.*member));
  }
  auto operator[](std::int64_t i) &&
    requires detail::IsRow<Native>
  {
    using Item = detail::Row<Native>::Item;
    detail::check_part(i, detail::Row<Native>::count);
    return part<Item>(i * static_cast<std::ptrdiff_t>(sizeof(Item)));
  }
  /// A part of a reference that has a name. It is only the value that was loaded, and assigning to it stores nothing.
  template <class M, std::same_as<Native> Owner>
  auto operator[](M Owner::* member) const& {
    return static_cast<const Loaded&>(*this)[member];
  }
  auto operator[](std::int64_t i) const&
    requires detail::IsRow<Native>
  {
    return static_cast<const Loaded&>(*this)[i];
  }

 private:
  template <class M>
  [[nodiscard]] auto part(std::ptrdiff_t offset) const {
    using Held = std::conditional_t<std::is_const_v<T>, const M, M>;
    detail::at(where_);
    if constexpr (Element<M>) {
      return Reference<Held>{detail::field_address(address_, offset, detail::type_of<M>)};
    } else {
      return CompoundReference<Held>{detail::field_address(address_, offset, detail::word_type<M>)};
    }
  }

  detail::Address address_;
  Where where_;
};

/// A pointer to compounds.
template <CompoundElement T>
class Pointer<T> {
 public:
  /// The native type of an element.
  using value_type = std::remove_const_t<T>;

  explicit Pointer(const detail::Address& words) : address_(words) {}
  template <class U>
    requires std::same_as<const U, T>
  Pointer(const Pointer<U>& writable) : address_(detail::address_of(writable)) {}

  /// The kind of memory that it points into.
  [[nodiscard]] Space space() const { return address_.space(); }

  Pointer operator+(const Index& elements) const { return Pointer{address_.advanced(elements * detail::words_in<T>)}; }
  CompoundReference<T> operator[](const Index& i) const { return CompoundReference<T>{(*this + i).address_}; }

 private:
  friend struct detail::Insider;
  friend class Tensor<T>;

  [[nodiscard]] const detail::Address& address() const { return address_; }
  [[nodiscard]] Pointer moved(const detail::Offset& offset) const { return *this + Index{offset.linear}; }
  [[nodiscard]] CompoundReference<T> element(const Layout& layout, const Coord& coord) const {
    return CompoundReference<T>{address_.element_at(detail::layout_of_words(layout, detail::words_in<T>)[1], coord)};
  }

  detail::Address address_;
};

/// Allocates a tensor of compounds in a thread's own registers, zero at first.
template <CompoundElement T>
Tensor<T> make_fragment(const Shape& shape, const Where& where = Where::current()) {
  const Layout layout = make_layout(shape, LayoutLeft{}, where);
  return {Pointer<T>{
              detail::allocate_registers(detail::word_type<T>, detail::layout_of_words(layout, detail::words_in<T>))},
          layout};
}

/// Allocates a tensor of compounds in the block's shared memory, and does not initialise it.
template <CompoundElement T>
Tensor<T> make_smem_tensor(const Layout& layout, int alignment = 16, const Where& where = Where::current()) {
  detail::at(where);
  return {Pointer<T>{detail::allocate_shared(detail::word_type<T>, detail::layout_of_words(layout, detail::words_in<T>),
                                             alignment)},
          layout};
}

/// Copies each compound of `from` to `to`. The sizes must be equal.
template <CompoundElement To, class From>
  requires std::same_as<std::remove_const_t<From>, To>
void copy(const Tensor<From>& from, const Tensor<To>& to, const Where& where = Where::current()) {
  detail::at(where);
  const auto words = [](const auto& x) {
    return detail::View{detail::address_of(x.data()), detail::layout_of_words(x.layout(), detail::words_in<To>)};
  };
  detail::copy_elements(words(from), words(to));
}

}  // namespace cutejit
#pragma GCC visibility pop

// NOLINTBEGIN(bugprone-std-namespace-modification): the standard asks for these, for structured bindings.
template <class T>
struct std::tuple_size<cutejit::CompoundReference<T>> : std::tuple_size<cutejit::Compound<std::remove_const_t<T>>> {};
template <std::size_t i, class T>
struct std::tuple_element<i, cutejit::CompoundReference<T>>
    : std::tuple_element<i, cutejit::Compound<std::remove_const_t<T>>> {};
// NOLINTEND(bugprone-std-namespace-modification)
