// Hopper's warpgroup MMA: its thread-value layouts, and its instructions.
#include <cutejit/arch/barrier.hpp>
#include <cutejit/atom/sparse.hpp>

#include "atom/matrix_descriptor.hpp"
#include "atom/mma_step.hpp"
#include "atom/sparse_step.hpp"
#include "atom/support.hpp"
#include "core/format.hpp"
#include "graph/emit.hpp"

#include "tensor/access.hpp"

namespace cutejit::detail {
namespace {

constexpr int wgmma_m = inst::Wgmma::m;
constexpr int k_bytes = inst::Wgmma::k_bytes;

TileDescriptor describe(const View& view, std::string_view name, std::int64_t rows, int depth_bytes) {
  const Layout tile =
      composition(view.layout, make_layout(make_shape(rows, depth_bytes / bytes_of(view.address.element))));
  return describe_tile({view.address, tile}, TileReader::Wgmma, name);
}

class WarpgroupMma final : public MmaInstruction {
 public:
  WarpgroupMma(Type a, Type b, Type c, int n, OperandSource a_source)
      : MmaInstruction(a, b, c), n_(n), a_source_(a_source) {}

  void issue(const MmaOperands& operands) const override {
    const Address& c = operands.c.address;
    if (c.space() != Space::Register || element_of(c.base) != c.element || !c.offset.is_constant()) {
      fail<TraceError>("the accumulators of a wgmma must be a fragment of their own type, at constant positions.");
    }
    // An instruction that wrote one of these registers after the fence would make the assembler serialise the batch.
    Refs a_registers = a_source_ == OperandSource::Registers ? pinned(pack_registers(load_all(operands.a))) : Refs{};
    Refs metadata = metadata_layout ? pinned(metadata_registers(operands)) : Refs{};
    if (!a_registers.empty() || !metadata.empty()) emit(inst::WgmmaFence{});
    const int b_bytes = metadata_layout ? inst::sparsity * k_bytes : k_bytes;
    operands.for_each_step([&](int m, int n, int k) {
      const TileDescriptor b = describe(slice_view(operands.b, {_, n, k}), "B", n_, b_bytes);
      inst::Wgmma step{.accumulator = c.base,
                       .accumulate = k == 0 ? ref_of(operands.accumulate) : constant(true),
                       .b_descriptor = b.bits,
                       .types = {a_type, b_type, c_type},
                       .n = n_,
                       .transpose_b = b.major == Major::MN};
      if (a_source_ == OperandSource::Registers) {
        step.a_registers = values_at(a_registers, operands.a, m, k);
      } else {
        const TileDescriptor a = describe(slice_view(operands.a, {_, m, k}), "A", wgmma_m, k_bytes);
        step.a_descriptor = a.bits;
        step.transpose_a = a.major == Major::MN;
      }
      const std::vector<std::int64_t> slots = checked_slots(slice_view(operands.c, {_, m, n}));
      step.slots = {slots};
      if (metadata_layout) step.metadata = values_at(metadata, operands.a, m, k).front();
      emit(std::move(step));
    });
  }

 private:
  static Refs pinned(Refs registers) {
    for (Ref& word : registers) word = emit(inst::Pin{word});
    return registers;
  }

  static std::vector<std::int64_t> checked_slots(const View& sums) {
    std::vector<std::int64_t> slots;
    for (const Ref offset : all_offsets(sums.layout)) slots.push_back(sums.address.offset.value() + offset.integer());
    // Reading the first and the last checks that they lie inside the fragment.
    const auto [first, last] = std::ranges::minmax(slots);
    for (const std::int64_t slot : {first, last}) read_variable(sums.address.base, index_constant(slot));
    return slots;
  }

  int n_;
  OperandSource a_source_;
};

MmaAtom atom_of(Type a, Type b, Type c, int n, OperandSource a_source, bool is_sparse) {
  if (!inst::ProductTypes{a, b, c}.suit_tensor_cores())
    fail<TraceError>("no wgmma multiplies {} by {} into {}.", a, b, c);
  if (!inst::Wgmma::is_possible_n(c, n))
    fail<TraceError>("a wgmma's N is a multiple of {} up to {}, not {}.", inst::Wgmma::n_step(c, n),
                     inst::Wgmma::most_n, n);

  const int k = k_bytes / bytes_of(a);
  const int packed = inst::elements_per_register(a);
  const int whole_k = is_sparse ? inst::sparsity * k : k;
  const auto whole_tile = [](int rows, int depth) {
    return layout_from("(128,({},{})):(0,(1,{}))", rows, depth, rows);
  };
  const Layout threads = layout_from("(4,8,4):({},1,16)", wgmma_m * packed);
  const Layout values =
      packed == 1 ? layout_from("(2,2):(8,256)") : layout_from("({},2,2):(64,8,{})", packed, wgmma_m * k / 2);
  const bool from_registers = a_source == OperandSource::Registers;
  const auto instruction = std::make_shared<WarpgroupMma>(a, b, c, n, a_source);
  if (is_sparse) make_sparse(*instruction, wgmma_m);
  return {.detail = instruction,
          .shape_mnk = {wgmma_m, n, whole_k},
          .a_layout = from_registers ? make_layout(threads, values) : whole_tile(wgmma_m, k),
          .b_layout = whole_tile(n, whole_k),
          .c_layout = layout_from("((4,8,4),(2,2,{})):((128,1,16),(64,8,512))", n / 8)};
}

}  // namespace

MmaAtom wgmma_atom(Type a, Type b, Type c, int n, OperandSource a_source) {
  return atom_of(a, b, c, n, a_source, false);
}

MmaAtom sparse_wgmma_atom(Type a, Type b, Type c, int n, OperandSource a_source) {
  return atom_of(a, b, c, n, a_source, true);
}

}  // namespace cutejit::detail
