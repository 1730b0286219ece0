// Exports both passes of causal attention, for heads of up to 64, so that PyTorch can train through them.
#include <cutejit/kernels/attention_backward.hpp>
#include <cutejit/runtime/export.hpp>

#include <iostream>

using namespace cutejit;
using HeadTensor = Tensor<bfloat16_t>;

constexpr int head_size = 64;

const auto attend = jit("attend", [](HeadTensor q, HeadTensor k, HeadTensor v, HeadTensor o, Tensor<float> log_sums,
                                     Float32 scale) {
  const kernels::AttentionConfig config{.causal = true, .tma = target_sm() == 90, .aligned = true, .size = head_size};
  kernels::attention(q, k, v, o, scale, config, {}, {.log_sums = log_sums});
});

const auto attend_backward =
    jit("attend_backward", [](HeadTensor q, HeadTensor k, HeadTensor v, HeadTensor o, Tensor<float> log_sums,
                              HeadTensor d_o, HeadTensor d_q, HeadTensor d_k, HeadTensor d_v, Float32 scale) {
      const bool is_hopper = target_sm() == 90;
      const kernels::AttentionBackwardConfig config{
          .causal = true, .tma = is_hopper, .aligned = true, .size = head_size, .one_pass = is_hopper};
      kernels::attention_backward({q, k, v}, o, d_o, {d_q, d_k, d_v}, scale, config, {.log_sums = log_sums});
    });

int main(int argc, char** argv) try {
  const std::filesystem::path folder = argc > 1 ? argv[1] : ".";
  const auto for_each_gpu = [&](const auto& function, const auto&... args) {
    export_to_c(folder, {compile(function, {GPUArch{"sm_90a"}, EnableTVMFFI}, args...),
                         compile(function, {GPUArch{"sm_80"}}, args...)});
  };
  // Any extents, and any strides that keep each head's vector in whole 16 bytes.
  const auto x = describe<bfloat16_t>({3, 3, 3, head_size}).mark_dynamic(3, 8);
  const auto log_sums = describe<float>({3, 3, 3});
  for_each_gpu(attend, x, x, x, x, log_sums, 1.0F);
  for_each_gpu(attend_backward, x, x, x, x, log_sums, x, x, x, x, 1.0F);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
