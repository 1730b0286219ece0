// Other libraries' arrays as arguments.
#include <cutejit/dlpack.hpp>
#include <cutejit/mdspan.hpp>

#include "support/support.hpp"

using namespace cute;

namespace {

/// A column-major 3x2 matrix, with what `borrow` needs of std::mdspan.
struct View {
  float* data;
  static constexpr std::size_t rank() { return 2; }
  [[nodiscard]] float* data_handle() const { return data; }
  static int extent(std::size_t mode) { return mode == 0 ? 3 : 2; }
  static int stride(std::size_t mode) { return mode == 0 ? 1 : 3; }
};

const std::vector six{1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F};
const std::vector transposed{1.0F, 4.0F, 2.0F, 5.0F, 3.0F, 6.0F};

}  // namespace

TEST_CASE("a view like mdspan is borrowed") {
  const auto owner = to_device(six);
  CHECK(borrow(View{owner.data()}).to_host() == transposed);
}

TEST_CASE("an array goes out and comes back through DLPack, which keeps its memory") {
  DLManagedTensorVersioned* tensor = to_dlpack(to_device(six).view({3, 2}, {1, 3}));
  CHECK(tensor->dl_tensor.dtype.code == kDLFloat);
  CHECK(tensor->dl_tensor.device.device_type == (Device::current().is_emulator() ? kDLCPU : kDLCUDA));
  CHECK_THAT(error_of<ArgumentError>([&] { from_dlpack<int>(tensor); }), Says("does not hold i32"));

  DLTensor dense = tensor->dl_tensor;
  dense.strides = nullptr;
  CHECK(from_dlpack<float>(dense).to_host() == six);
  dense.ndim = 1;
  dense.byte_offset = 8;
  CHECK(from_dlpack<float>(dense).to_host() == std::vector{3.0F, 4.0F, 5.0F});
  dense.device.device_type = kDLVulkan;
  CHECK_THAT(error_of<ArgumentError>([&] { from_dlpack<float>(dense); }), Says("neither"));

  static int deletions = 0;
  static const auto deleter = tensor->deleter;
  tensor->deleter = [](DLManagedTensorVersioned* self) {
    ++deletions;
    deleter(self);
  };
  tensor->flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  CHECK_THAT(error_of<ArgumentError>([&] { from_dlpack<float>(tensor); }), Says("read-only"));
  {
    const auto back = from_dlpack<const float>(tensor);
    CHECK(back.to_host() == transposed);
    CHECK(deletions == 0);
  }
  CHECK(deletions == 1);
}

TEST_CASE("steering makes constants and divisors, which calls are held to") {
  const auto touch = jit([](Tensor<float> x) { print("{}", x.layout()); });
  const auto x = zeros<float>({4, 16});
  const auto steered = x.mark_static(0).mark_dynamic(1, 8).assume_aligned(32);
  CHECK(test::output_of([&] { compile(touch, steered); }) == "(4,?):(16,1)\n");
  const auto compiled = compile(touch, steered);
  const auto refusal = [&](const Array<float>& y) { return error_of<ArgumentError>([&] { compiled(y); }); };
  compiled(x.view({4, 8}, {16, 1}));
  CHECK_THAT(refusal(x.view({3, 8}, {16, 1})), Says("extent 3"));
  CHECK_THAT(refusal(x.view({4, 12}, {16, 1})), Says("a multiple of 8"));
  CHECK_THAT(refusal(x.view({4, 8}, {16, 1}, 4)), Says("aligned to 16"));
  CHECK_THAT(error_of<ArgumentError>([&] { std::ignore = x.mark_dynamic(1, 5); }), Says("5"));
}
