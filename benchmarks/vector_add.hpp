// The small kernel of several suites.
#pragma once

#include <cutejit/cute.hpp>

inline const auto vector_add =
    cute::jit("vector_add", [](cute::Tensor<float> a, cute::Tensor<float> b, cute::Tensor<float> out) {
      cute::launch({.grid = cute::ceil_div(cute::size(out), 256), .block = 256}, [&] {
        auto i = cute::block_idx().x * 256 + cute::thread_idx().x;
        cute::if_(i < cute::size(out), [&] { out(i) = a(i) + b(i); });
      });
    });
