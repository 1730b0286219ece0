// A kernel's tensor memory, from its allocation to its release.
#pragma once

#include <cutejit/arch/tensor_memory.hpp>
#include <cutejit/tensor/tensor.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// Allocates columns of tensor memory, and hands them out as tensors.
class TensorMemory {
 public:
  /// Allocates `columns` columns. Every thread of the cluster calls it, before the threads branch into their roles: the
  /// first warp allocates, and all wait for that. `columns` is rounded up to what the hardware can allocate.
  explicit TensorMemory(int columns = tmem_columns, BlockGroup group = BlockGroup::One,
                        const Where& where = Where::current());

  /// The columns that a tensor of `T` with this layout covers.
  template <Element T>
  [[nodiscard]] static int columns_of(const Layout& layout, const Where& where = Where::current()) {
    return columns_of(layout, sizeof(T), where);
  }

  /// A tensor in the next free columns. Throws TraceError if there are too few.
  template <Element T>
  [[nodiscard]] Tensor<T> make_tensor(const Layout& layout, const Where& where = Where::current()) {
    return {make_tmem_ptr<T>(take(columns_of<T>(layout, where), where), where), layout};
  }

  /// `stages` tensors of `layout` side by side in the next free columns, with a further mode that counts them.
  template <Element T>
  [[nodiscard]] Tensor<T> make_tensor(const Layout& layout, int stages, const Where& where = Where::current()) {
    const int columns = rounded(columns_of<T>(layout, where));
    return make_tensor<T>(append(layout, Layout{stages, columns * static_cast<int>(sizeof(std::uint32_t) / sizeof(T))}),
                          where);
  }

  /// Waits for all threads of the cluster, and frees the memory. Each of them calls it at the end of the kernel. Some
  /// thread must have waited for each MMA by then, and each warp for its own loads and stores.
  void release(const Where& where = Where::current()) const;

 private:
  static int columns_of(const Layout& layout, int element_bytes, const Where& where);
  static int rounded(int columns);
  UInt32 take(int columns, const Where& where);

  int columns_;
  int taken_ = 0;
  UInt32 start_;
};

}  // namespace cutejit
#pragma GCC visibility pop
