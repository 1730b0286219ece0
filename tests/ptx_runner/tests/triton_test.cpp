// Triton is widely used on Blackwell GPUs, so the runner must get exact products from its GEMMs.
#include "tests/harness.hpp"

#include <deque>
#include <random>

namespace ptx_runner {
namespace {

using Element = TensorMap::Element;

/// Each computes C = A B^T in tiles of 128 columns. A step along K is 128 bytes of each row.
struct TritonKernel {
  std::string file;
  const FloatFormat* input;
  const FloatFormat* scale = nullptr;
  int values_per_scale = 0;
  int tile_rows = 128;
  Swizzle scale_swizzle{};  ///< With one, the kernel loads each step's scales as two boxes of that width.
};

const std::vector<TritonKernel> kernels{
    {"tma_sm100a", &f16},
    {.file = "tma_m64_sm100a", .input = &f16, .tile_rows = 64},
    {"tma_specialized_sm100a", &f16},
    {"mxfp8_sm100a", &e4m3, &ue8m0, 32},
    {"mxfp4_sm100a", &e2m1, &ue8m0, 32},
    {"nvfp4_sm100a", &e2m1, &ue4m3, 16},
    {"mxfp8_sm120a", &e4m3, &ue8m0, 32},
    {.file = "nvfp4_sm120a", .input = &e2m1, .scale = &ue4m3, .values_per_scale = 16, .scale_swizzle = {128}}};

constexpr int rows = 256;   // Of A and of B.
constexpr int k_steps = 5;  // More than the kernels have stages.
constexpr int step_bytes = 128;
constexpr int tile_columns = 128;

/// A block of scales has four for each of 128 rows.
constexpr int block_rows = 128;
constexpr int block_scales = 4;

class Gemm {
 public:
  explicit Gemm(const TritonKernel& kernel) : kernel_(kernel), k_(k_steps * step_bytes * 8 / kernel.input->bits()) {
    a_ = add_input(kernel.tile_rows);
    b_ = add_input(tile_columns);
    if (kernel.scale != nullptr) {
      add_scales(a_);
      add_scales(b_);
    }
    c_ = &buffers_.emplace_back(rows * rows * sizeof(std::uint16_t), poison_byte);
    add_matrix_map(*c_, 2, rows * 2, kernel.tile_rows);
  }

  /// Runs `text`, and counts the elements of C that are not the exact sum, rounded to f16.
  int wrong_elements(const std::string& text) {
    Module module{text};
    const Kernel& kernel = module.kernel(kernel_.scale != nullptr ? "scaled" : "tma");
    Launch launch{.grid = {static_cast<unsigned>(rows / kernel_.tile_rows), rows / tile_columns, 1},
                  .block = kernel.source->required_block.value(),
                  .shared_bytes = kernel_.file.ends_with("120a") ? 99U << 10 : 227U << 10,
                  .parameters = parameters(kernel)};
    for (const Buffer& buffer : buffers_) launch.memory.push_back(buffer.bytes);
    run(kernel, launch);

    int wrong = 0;
    for (int i = 0; i < rows * rows; ++i) {
      const double* a = &a_[i / rows * k_];
      const double* b = &b_[i % rows * k_];
      double sum = 0;
      for (int k = 0; k < k_; ++k) sum += a[k] * b[k];
      wrong += int{f16.decode(c_->get(i, 16)) != f16.decode(f16.encode(sum))};
    }
    return wrong;
  }

 private:
  int random(int lowest, int highest) { return lowest + static_cast<int>(random_() % (highest - lowest + 1)); }

  void add_matrix_map(const Buffer& buffer, int element_bytes, Bits row_bytes, int box_rows) {
    maps_.push_back(
        {.address = buffer.address(),
         .extents = {row_bytes / element_bytes, rows},
         .strides = {0, row_bytes},
         .box = {static_cast<std::uint16_t>(step_bytes / element_bytes), static_cast<std::uint16_t>(box_rows)},
         .element = element_bytes == 2 ? Element::f16 : Element::u8,
         .rank = 2,
         .swizzle = {step_bytes}});
  }

  std::vector<double> add_input(int box_rows) {
    Buffer& buffer = buffers_.emplace_back(rows * k_steps * step_bytes);
    std::vector<double> values(rows * k_);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = random(-3, 3);
      buffer.put(i, kernel_.input->bits(), kernel_.input->encode(values[i]));
    }
    add_matrix_map(buffer, kernel_.input == &f16 ? 2 : 1, k_steps * step_bytes, box_rows);
    return values;
  }

  /// Triton takes the blocks as a tensor of (1, tiles of rows, blocks along K, 2, 256).
  void add_scales(std::vector<double>& values) {
    constexpr int block_bytes = block_rows * block_scales;
    const int per_row = k_ / kernel_.values_per_scale;
    const Bits blocks = per_row / block_scales;
    Buffer& buffer = buffers_.emplace_back(rows * per_row);
    for (int row = 0; row < rows; ++row) {
      for (int s = 0; s < per_row; ++s) {
        const double scale = (1 << random(0, 2)) / 2.0;
        const Bits block = row / block_rows * blocks + s / block_scales;
        buffer.put(block * block_bytes + row % 32 * 16 + row % block_rows / 32 * 4 + s % block_scales, 8,
                   kernel_.scale->encode(scale));
        for (int i = 0; i < kernel_.values_per_scale; ++i) values[row * k_ + s * kernel_.values_per_scale + i] *= scale;
      }
    }
    const Swizzle swizzle = kernel_.scale_swizzle;
    const auto width = static_cast<std::uint16_t>(swizzle.is_none() ? block_bytes / 2 : swizzle.span);
    maps_.push_back({.address = buffer.address(),
                     .extents = {block_bytes / 2, 2, blocks, rows / block_rows, 1},
                     .strides = {0, block_bytes / 2, block_bytes, blocks * block_bytes, buffer.bytes.size()},
                     .box = {width, 2, static_cast<std::uint16_t>(blocks / k_steps), 1, 1},
                     .rank = 5,
                     .swizzle = swizzle});
  }

  /// Each map is followed by its shape and strides, which these kernels do not read. K comes before two unused
  /// pointers.
  [[nodiscard]] std::vector<Byte> parameters(const Kernel& kernel) const {
    const Bits unused = 0;
    std::vector<const void*> values;
    auto map = maps_.begin();
    for (const Kernel::Parameter& parameter : kernel.parameters)
      values.push_back(parameter.bytes == sizeof(TensorMap) ? static_cast<const void*>(&*map++) : &unused);
    values[values.size() - 3] = &k_;
    return kernel.pack(values.data());
  }

  TritonKernel kernel_;
  int k_;
  std::mt19937 random_{1};
  std::deque<Buffer> buffers_;
  std::vector<TensorMap> maps_;
  std::vector<double> a_;
  std::vector<double> b_;
  Buffer* c_;
};

std::string text_of(const TritonKernel& kernel) { return read_oracle("triton/" + kernel.file + ".ptx"); }

/// The kernel's text, with some bits flipped wherever it has the number `constant`.
std::string corrupted(const TritonKernel& kernel, Bits constant, Bits flipped) {
  std::string text = text_of(kernel);
  const std::string old = join(constant, ";");
  REQUIRE(text.find(old) != std::string::npos);
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos;)
    text.replace(at, old.size(), join(constant ^ flipped, ";"));
  return text;
}

TEST_CASE("Triton's kernels give exact products") {
  const TritonKernel kernel = GENERATE(from_range(kernels));
  INFO(kernel.file);
  CHECK(Gemm{kernel}.wrong_elements(text_of(kernel)) == 0);
}

TEST_CASE("a corrupted descriptor is refused, or gives a wrong product") {
  constexpr Bits matrix = 0x4000'4040'0000'0000;
  constexpr Bits f16_instruction = 0x0820'0010;
  constexpr Bits nvfp4_instruction = 0x0820'0480;
  const auto wrong_with = [](const TritonKernel& kernel, Bits descriptor, int bit) {
    return Gemm{kernel}.wrong_elements(corrupted(kernel, descriptor, Bits{1} << bit));
  };
  const TritonKernel& plain = kernels[0];
  const TritonKernel& nvfp4 = kernels[5];
  CHECK_THROWS_WITH(wrong_with(plain, matrix, 46),
                    ContainsSubstring("PTX line 129 (tcgen05.mma") && ContainsSubstring("bit 46"));
  CHECK_THROWS_WITH(wrong_with(plain, matrix, 61), ContainsSubstring("swizzle mode 3"));
  CHECK_THROWS_WITH(wrong_with(plain, f16_instruction, 6), ContainsSubstring("reserved bits 0x40"));
  CHECK_THROWS_WITH(wrong_with(nvfp4, nvfp4_instruction, 9), ContainsSubstring("gives A the type 5"));
  CHECK(wrong_with(plain, matrix, 63) > 0);             // Another swizzle.
  CHECK(wrong_with(plain, matrix, 38) > 0);             // Another stride.
  CHECK(wrong_with(plain, f16_instruction, 13) > 0);    // A is negated.
  CHECK(wrong_with(nvfp4, nvfp4_instruction, 23) > 0);  // The scales are ue8m0.
}

}  // namespace
}  // namespace ptx_runner
