// How the quantising kernels share out a matrix.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cutejit::kernels {

/// A thread's part of a matrix: one run of neighbours in each of a few rows. Its registers are (run, rows).
struct RowRuns {
  /// The row of run `i`.
  [[nodiscard]] Index row(int i) const { return first_row + i * row_step; }

  /// Loads what lies inside `matrix`, and leaves the rest of `held` as it is.
  template <Element T>
  void load(const Tensor<T>& matrix, const Tensor<T>& held) const {
    for_each(matrix, held, [](const Tensor<T>& part, const Tensor<T>& own) { copy(part, own); });
  }

  /// Stores what lies inside `matrix`.
  template <Element T>
  void store(const Tensor<T>& held, const Tensor<T>& matrix) const {
    for_each(matrix, held, [](const Tensor<T>& part, const Tensor<T>& own) { copy(own, part); });
  }

  Index first_row;  ///< The row of run 0.
  int row_step;     ///< The rows from each run to the next.
  Index number;     ///< Which run of its row each one is.

 private:
  template <Element T>
  void for_each(const Tensor<T>& matrix, const Tensor<T>& held, const auto& move) const {
    const auto run = static_cast<int>(size<0>(held).value());
    const auto rows = static_cast<int>(size<1>(held).value());
    const auto run_of = [&](int i) { return local_tile(matrix(row(i), _), run, number); };
    if_(row(rows - 1) < size<0>(matrix) && (number + 1) * run <= size<1>(matrix), [&] {
      for (int i = 0; i < rows; ++i) move(run_of(i), held(_, i));
    }).else_([&] {
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < run; ++j) {
          if_(row(i) < size<0>(matrix) && number * run + j < size<1>(matrix),
              [&] { move(local_tile(run_of(i), 1, j), local_tile(held(_, i), 1, j)); });
        }
      }
    });
  }
};

}  // namespace cutejit::kernels
