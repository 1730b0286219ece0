// Any number of separate arrays, among which a kernel chooses at run time.
#pragma once

#include <cutejit/runtime/composites.hpp>
#include <cutejit/tensor/pointer_value.hpp>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// A table on the device, with a row for each of its targets: the address, and the bytes from there on.
struct AddressTable {
  /// Throws ArgumentError for an array that is only described, or is not on the current device.
  explicit AddressTable(std::vector<AnyArray> targets);

  int alignment;  ///< What every target's address is a multiple of, in bytes.
  Array<const std::uint64_t> rows;
};

}  // namespace detail

/// The addresses of arrays, in the current device's memory: what a `PointerTable` parameter takes. Copies share it. It
/// keeps the arrays alive. They count as used by every stream, as they do after a call of `data()`.
template <Element T>
class PointerArray {
 public:
  /// Copies the addresses of `arrays` to the current device. Throws ArgumentError for an array that is only described,
  /// or is on another device.
  template <std::ranges::input_range R = std::initializer_list<Array<T>>>
    requires std::convertible_to<std::ranges::range_reference_t<const R>, Array<T>>
  explicit PointerArray(const R& arrays, const Where& where = Where::current()) : table_(erased(arrays, where)) {}

  /// The number of arrays.
  [[nodiscard]] std::int64_t size() const { return table_.rows.shape()[0]; }

 private:
  friend struct detail::Insider;

  static std::vector<AnyArray> erased(const auto& arrays, const Where& where) {
    detail::at(where);
    std::vector<AnyArray> all;
    std::ranges::copy(arrays, std::back_inserter(all));
    return all;
  }

  [[nodiscard]] const detail::AddressTable& inside() const { return table_; }

  detail::AddressTable table_;
};

/// A parameter of a jit function that takes a `PointerArray`. Unlike a `std::vector` of pointers it is indexed at run
/// time, and one specialisation serves every length.
template <Element T>
class PointerTable {
 public:
  PointerTable(const Tensor<const std::uint64_t>& rows, int alignment) : rows_(rows), alignment_(alignment) {}

  /// The number of arrays.
  [[nodiscard]] Index size() const { return cutejit::size<0>(rows_); }

  /// The start of array `i`. Its bounds are checked as those of any pointer are.
  Pointer<T> operator[](const detail::Operand& i) const {
    const Index row{detail::coerce(i, detail::Type::Index)};
    const UInt64 address = rows_(row, 0, {});
    return Pointer<T>{detail::address_from(detail::ref_of(address), detail::type_of<T>, alignment_,
                                           detail::ref_of(Index{rows_(row, 1, {})}))};
  }

  /// The number of elements of array `i`, from its first to its last in memory.
  [[nodiscard]] Index extent(const Index& i, const Where& where = Where::current()) const {
    return rows_(i, 1, where) / sizeof(T);
  }

 private:
  Tensor<const std::uint64_t> rows_;
  int alignment_;
};

namespace detail {

template <class T>
inline constexpr bool is_array_parameter<PointerTable<T>> = true;

template <class T>
class Binding<PointerTable<T>> {
  using Rows = Tensor<const std::uint64_t>;

 public:
  struct Passed {
    const AddressTable* table;

    template <Element U>
      requires(std::same_as<U, T> || std::same_as<const U, T>)
    Passed(const PointerArray<U>& given) : table(&Insider::inside(given)) {}
  };

  static ArgumentParts erase(Passed passed) {
    ArgumentParts parts{std::is_const_v<T> ? Argument::Kind::Record : Argument::Kind::WritableTable, 2};
    parts.add_passed<Rows>(passed.table->rows);
    parts.add_passed<int>(passed.table->alignment);
    return parts;
  }
  static PointerTable<T> receive(const Parameter& parameter) {
    return {Binding<Rows>::receive(parameter.parts[0]), Binding<int>::receive(parameter.parts[1])};
  }
};

}  // namespace detail
}  // namespace cutejit
#pragma GCC visibility pop
