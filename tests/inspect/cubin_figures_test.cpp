// A figure that a cubin does not give is called not known.
#include "assembler/assembler.hpp"
#include "core/settings.hpp"
#include "support/sample.hpp"
#include "support/text.hpp"

using namespace cutejit;
using std::string;

namespace {

const string heading = ".version 8.0\n.target sm_90\n.address_size 64\n";

/// It keeps a word on its stack, and calls itself.
const string recursive = R"(
.visible .func (.param .b32 result) deep(.param .b32 n) {
  .reg .b32 %r<3>;
  .reg .pred %p;
  ld.param.b32 %r0, [n];
  mov.b32 %r2, 1;
  setp.eq.s32 %p, %r0, 0;
  @%p bra done;
  sub.s32 %r1, %r0, 1;
  { .param .b32 in; .param .b32 out; st.param.b32 [in], %r1; call (out), deep, (in); ld.param.b32 %r2, [out]; }
  mad.lo.s32 %r2, %r2, %r2, %r0;
done:
  st.param.b32 [result], %r2;
  ret;
}
)";

/// It has 32 KiB of shared memory, and calls `deep`.
const string caller = R"(
.visible .entry caller(.param .u64 p) .reqntid 128 {
  .shared .align 4 .b8 tile[32768];
  .reg .b32 %r<3>;
  .reg .b64 %a;
  ld.param.u64 %a, [p];
  ld.volatile.shared.b32 %r0, [tile];
  { .param .b32 in; .param .b32 out; st.param.b32 [in], %r0; call (out), deep, (in); ld.param.b32 %r1, [out]; }
  st.global.b32 [%a], %r1;
  ret;
}
)";

class Cubins {
 public:
  string assembled(const string& ptx, detail::Linkage linkage, const Options& options = {}) {
    return saved(detail::assemble(heading + ptx, {options, detail::Target::parse("sm_90")}, linkage).cubin);
  }

  string saved(std::string_view bytes) {
    const string path = folder.path() / fmt::format("{}.cubin", folder.names().size());
    test::write_file(path, bytes);
    return path;
  }

  test::TemporaryFolder folder;
};

string tool(std::vector<string> arguments) { return test::Sample::tool(std::move(arguments)).output; }

}  // namespace

TEST_CASE("inspect and diff say which figures a cubin does not give") {
  Cubins cubins;
  const string unlinked = cubins.assembled(recursive + caller, detail::Linkage::Relocatable);
  CHECK_THAT(tool({"inspect", unlinked}),
             Says("registers      not known until it is linked; at least", "local memory   not known",
                  "shared memory  not known until it is linked; at least 32768 bytes", "occupancy      not known"));

  const string whole = cubins.assembled(recursive + caller, detail::Linkage::Whole);
  CHECK_THAT(tool({"inspect", whole}), Says("if a function that it calls recurses", "occupancy      at most 38%"));
  CHECK_THAT(tool({"inspect", whole, "--smem", "0"}), Says("32768 bytes\n", "occupancy      38%"));
  CHECK_THAT(tool({"diff", unlinked, whole}), Says("occupancy      not known until it is linked -> at most 38%"));

  const string unbounded = cubins.assembled(recursive + caller, detail::Linkage::Whole, {PtxasOptions{"-g -O0"}});
  CHECK_THAT(tool({"inspect", unbounded}), Says("local memory   not known: the assembler found no bound"));
}

TEST_CASE("inspect counts the shared memory that a launch asks for") {
  Cubins cubins;
  const auto inspected = [&](int fixed_bytes) {
    const auto function = jit([&](Index bytes) {
      launch({.block = 128, .smem = fixed_bytes > 0 ? fixed_bytes : bytes},
             [] { make_smem_tensor<int>(make_layout(8))(0) = 1; });
    });
    const auto compiled = compile(function, {GPUArch{"sm_90"}}, 0);
    CHECK(compiled.kernels()[0].knows_shared_bytes == (fixed_bytes > 0));
    return tool(
        {"inspect", cubins.saved({reinterpret_cast<const char*>(compiled.cubin().data()), compiled.cubin().size()})});
  };
  CHECK_THAT(inspected(60000), Says("shared memory  60000 bytes\n", "limited by shared memory"));
  CHECK_THAT(inspected(0), Says("plus any --smem", "at most"));
}

TEST_CASE("a report says that the stack of a recursive library has no bound") {
  const test::TemporaryFolder folder;
  test::write_file(folder.path() / "deep.ptx", heading + recursive);
  const auto function = jit([](Tensor<int> x) {
    launch({}, [&] { x(0) = extern_function<int(int)>("deep", [](int n) { return n; })(x(1)); });
  });
  const auto compiled =
      compile(function, {GPUArch{"sm_90"}, LinkLibraries{folder.path() / "deep.ptx"}}, describe<int>({2}));
  CHECK(!compiled.kernels()[0].knows_local_bytes);
}
