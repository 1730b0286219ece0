// Telling the kernels of one cubin apart.
#include "assembler/cubin.hpp"
#include "support/support.hpp"

using namespace cutejit;

TEST_CASE("a kernel whose symbol starts another's has its own shared memory") {
  const auto allocate = [](int count) { make_smem_tensor<int>(make_layout(count))(0) = 1; };
  const auto both = jit([&] {
    kernel("stage_1", [&] { allocate(64); })().launch({});
    kernel("stage", [&] { allocate(1024); })().launch({});
  });
  const auto compiled = compile(both);
  const detail::Cubin cubin =
      detail::read_cubin({reinterpret_cast<const char*>(compiled.cubin().data()), compiled.cubin().size()});
  REQUIRE(cubin.kernels.size() == 2);
  CHECK(cubin.kernels[0].symbol == "stage_1");
  CHECK(cubin.kernels[0].dynamic_shared_bytes == 4096);
  CHECK(cubin.kernels[1].symbol == "stage_1_0");
  CHECK(cubin.kernels[1].dynamic_shared_bytes == 256);
}
