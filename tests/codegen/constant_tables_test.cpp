// Where the tables of make_constant_tensor lie in a module.
#include "support/support.hpp"

using namespace cutejit;

TEST_CASE("a constant tensor of zeros does not lie in the words that report a failed check") {
  const auto clear = jit([](Tensor<int> x) {
    launch({.block = 4}, [&] {
      const Index i = thread_idx().x;
      require(x(i) >= 0, "an element is negative");
      x(i) = make_constant_tensor(std::array{0, 0, 0, 0})(i);
    });
  });
  const auto x = to_device(std::vector{1, 2, 3, 4});
  const auto compiled = compile(clear, {EnableAssertions}, x);
  compiled(x);
  CHECK(x.to_host() == std::vector{0, 0, 0, 0});

  // The emulator has no such words, so there only the PTX can tell. LLVM may fold the table away, but then the load
  // too.
  const std::string ptx{compiled.ptx()};
  CHECK_THAT(ptx, Says("cutejit_failed_check") && (Says(".b8 constants") || !Says("ld.global.nc")));
}
