// The runner's tcgen05 against NVIDIA's CuTe, whose layouts and descriptors are in blackwell.tsv. This reaches what
// Triton's kernels do not: pairs, transposes, A in tensor memory, and every shape of load and store.
#include "tests/harness.hpp"

#include <random>

namespace ptx_runner {
namespace {

constexpr int lanes = 128;
constexpr int columns = 512;
constexpr int cells = lanes * columns;

// What a block starts with: its shared memory, and then its tensor memory by lanes.
constexpr int shared_image_bytes = 160 << 10;
constexpr int image_bytes = shared_image_bytes + 4 * cells;

/// A row such as "space=shared base=1024 bits=16 swizzle=Sw<3,4,3> layout=...".
class Placement {
 public:
  explicit Placement(const std::string& row)
      : bits(std::stoi(setting(row, "bits"))),
        layout_(setting(row, "layout")),
        base_(std::stoull(setting(row, "base"))),
        is_shared_(setting(row, "space") == "shared") {
    const std::string swizzle = setting(row, "swizzle");
    if (swizzle == "none") return;
    const auto digit = [&](int i) { return swizzle[std::string_view{"Sw<"}.size() + 2 * i] - '0'; };
    swizzle_mask_ = low_bits(digit(0)) << digit(1);
    swizzle_shift_ = digit(2);
  }

  [[nodiscard]] Bits size() const { return layout_.size(); }

  /// Where an element is in a block's image of its memory, counted in elements.
  [[nodiscard]] Bits operator()(Bits index) const {
    const Bits bit = layout_(index) * bits;
    if (!is_shared_) return (((bit >> 21) * columns + base_) * 32 + field(bit, 0, 21)) / bits;
    const Bits byte = base_ + bit / 8;
    return ((byte ^ (byte >> swizzle_shift_ & swizzle_mask_)) * 8 + bit % 8) / bits;
  }

  [[nodiscard]] Bits image_offset() const { return is_shared_ ? 0 : shared_image_bytes; }

  int bits;

 private:
  PrintedLayout layout_;
  Bits base_;
  bool is_shared_;
  Bits swizzle_mask_ = 0;
  int swizzle_shift_ = 0;
};

/// PTX in which each of 128 threads goes through the columns of its lane. %r1 is the cell, and %d1 its copy in memory.
std::string for_each_cell(const std::string& memory, const std::string& step) {
  return join("{ and.b32 %r1, %t, 96; shl.b32 %r1, %r1, 16; mad.wide.u32 %d1, %t, ", 4 * columns, ", ", memory,
              "; next: ", step, " add.u32 %r1, %r1, 1; add.u64 %d1, %d1, 4; and.b32 %r2, %r1, ", columns,
              "; setp.eq.u32 %p1, %r2, 0; @%p1 bra next; }\n");
}

const std::string store_cell = "ld.global.b32 %r3, [%d1]; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r1], {%r3};";
const std::string load_cell = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%r1]; st.global.b32 [%d1], %r3;";

/// Surrounds `work` with PTX that fills each block's memory from its image, and writes its tensor memory to the output.
/// The mbarrier at %r9 expects one arrival.
Words run_on_images(const std::string& work, unsigned blocks, const Buffer& images) {
  const std::string group = join(".cta_group::", blocks);
  const int copied = shared_image_bytes - reserved_shared_bytes;
  const std::string body = join(
      "setp.eq.u32 %p0, %t, 0; setp.lt.u32 %p2, %t, 32; add.u32 %r8, %s, ", copied, "; add.u32 %r9, %r8, 8;\n",
      "mad.wide.u32 %d0, %rank, ", image_bytes,
      ", %in; @%p0 mbarrier.init.shared.b64 [%r8], 1; @%p0 mbarrier.init.shared.b64 [%r9], 1;\n",
      "@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%r8], ", copied, ";\n",
      "@%p0 cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%s], [%d0+", reserved_shared_bytes, "], ",
      copied, ", [%r8];\n", "@%p2 tcgen05.alloc", group, ".sync.aligned.shared::cta.b32 [%r8+16], 512; bar.sync 0;\n",
      wait_for("%r8"), "add.u64 %d0, %d0, ", shared_image_bytes, ";\n", for_each_cell("%d0", store_cell), sync_cluster,
      work, "mad.wide.u32 %d0, %rank, ", 4 * cells, ", %out;\n", for_each_cell("%d0", load_cell), sync_cluster,
      "@%p2 tcgen05.dealloc", group, ".sync.aligned.b32 0, 512;\n");
  return run_body(body, blocks * cells,
                  {.grid = {blocks, 1, 1},
                   .block = {lanes, 1, 1},
                   .cluster = {blocks, 1, 1},
                   .shared_bytes = shared_image_bytes,
                   .memory = {images.bytes}});
}

/// PTX in which the first thread of the first block issues `instructions`, and all wait for them.
std::string issued_and_awaited(const std::string& instructions, unsigned blocks) {
  return join("setp.eq.and.u32 %p3, %rank, 0, %p0; @!%p3 bra issued;\n", instructions,
              "tcgen05.commit.cta_group::", blocks,
              ".mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [%r9], ",
              low_bits(static_cast<int>(blocks)), ";\n", "issued:\n", wait_for("%r9"));
}

class Replay {
 public:
  Replay(const std::string& name, const Fields& fields)
      : name_(name),
        fields_(fields),
        blocks_(number("ctas")),
        k_(number("k")),
        images_(blocks_ * image_bytes, poison_byte) {}

  int wrong_elements() {
    const int m = number("m");
    const int n = number("n");
    std::vector<double> a = place_input("A", "a", m);
    std::vector<double> b = place_input("B", "b", n);
    if (fields_.contains("SFA")) {
      place_scales("SFA", a, m / blocks_, true);
      place_scales("SFB", b, static_cast<int>(round_up(n, lanes)), false);
    }
    const Words memory = run_on_images(issued_and_awaited(steps(), blocks_), blocks_, images_);

    const Placement d{fields_.at("D")};
    const Type type = type_named(setting(name_, "kind") == "i8" ? "s32" : d.bits == 16 ? "f16" : "f32").value();
    const int own_m = m / blocks_;
    int wrong = 0;
    for (int i = 0; i < m * n; ++i) {
      const int row = i % m;
      const int column = i / m;
      double sum = 0;
      for (int k = 0; k < k_; ++k) sum += a[row * k_ + k] * b[column * k_ + k];
      wrong += int{type.value_of(memory[row / own_m * cells + d(row % own_m + column * own_m) * d.bits / 32]) != sum};
    }
    return wrong;
  }

 private:
  [[nodiscard]] int number(const std::string& key) const { return std::stoi(setting(name_, key)); }

  void put(int block, const Placement& placement, Bits index, Bits code) {
    images_.put((block * image_bytes + placement.image_offset()) * 8 / placement.bits + placement(index),
                placement.bits, code);
  }

  std::vector<double> place_input(const std::string& field, const std::string& key, int rows) {
    const Placement placement{fields_.at(field)};
    const Type type = type_named(setting(name_, key)).value();
    const int own_rows = rows / blocks_;
    std::vector<double> values(rows * k_);
    for (int i = 0; i < rows * k_; ++i) {
      const int value = static_cast<int>(random_() % 7) - (setting(name_, key) == "u8" ? 0 : 3);
      values[i] = value;
      put(i / k_ / own_rows, placement, i / k_ % own_rows + i % k_ * own_rows,
          type.format != nullptr ? type.format->encode(value) : value);
    }
    return values;
  }

  /// The layout has `rows` rows. If `is_split`, each block has its own, and otherwise all have the same.
  void place_scales(const std::string& field, std::vector<double>& values, int rows, bool is_split) {
    const Placement placement{fields_.at(field)};
    const Type type = type_named(setting(name_, "scale")).value();
    const int run = number("vec");
    for (int i = 0; i < std::ssize(values); i += run) {
      const double scale = (1 << random_() % 3) / 2.0;
      for (double& value : std::span{values}.subspan(i, run)) value *= scale;
      for (int block = 0; block < blocks_; ++block) {
        if (!is_split || block == i / k_ / rows)
          put(block, placement, i / k_ % rows + i % k_ * rows, type.format->encode(scale));
      }
    }
  }

  [[nodiscard]] std::string steps() const {
    std::string text;
    for (int i = 0; fields_.contains(join("Step", i)); ++i) {
      const std::string& step = fields_.at(join("Step", i));
      const auto operand = [&](const std::string& key) { return setting(step, key); };
      if (step.starts_with("cp")) {
        text += join("tcgen05.cp.cta_group::", blocks_, ".", operand("shape"), " [", operand("taddr"), "], ",
                     operand("desc"), ";\n");
        continue;
      }
      const bool is_scaled = !operand("sfa").empty();
      text +=
          join("tcgen05.mma.cta_group::", blocks_, ".kind::", setting(name_, "kind"),
               is_scaled ? ".block_scale.block" + setting(name_, "vec") : "", " [", operand("d"), "], ",
               operand("a_tmem").empty() ? operand("a_desc") : '[' + operand("a_tmem") + ']', ", ", operand("b_desc"),
               ", ", operand("idesc"), is_scaled ? join(", [", operand("sfa"), "], [", operand("sfb"), "]") : "", ", ",
               operand("accumulate"), ";\n");
    }
    return text;
  }

  std::string name_;
  Fields fields_;
  int blocks_;
  int k_;
  Buffer images_;
  std::mt19937 random_{1};
};

TEST_CASE("CuTe's descriptors give exact products") {
  for (const auto& [name, fields] : oracle_cases("replay")) {
    INFO(name);
    CHECK(Replay{name, fields}.wrong_elements() == 0);
  }
}

/// One of CuTe's atoms, such as SM100_TMEM_LOAD_16dp64b2x_16b.
struct TransferAtom {
  TransferAtom(const std::string& name, const Fields& fields)
      : is_load(name.find("LOAD") != std::string::npos),
        is_packed(name.ends_with("_16b")),
        to_bit(fields.at("ValID")),
        of_register(fields.at(is_load ? "DstLayout" : "SrcLayout")),
        registers(static_cast<int>(of_register.size() / 32 / 32)) {
    const std::size_t dp = name.find("dp");
    const int count = std::stoi(name.substr(name.find('b', dp) + 1));
    std::string shape = join(name.substr(dp - 2, 2), "x", std::stoi(name.substr(dp + 2)), "b");
    if (shape == "16x32b") {
      shape += "x2";
      split = join(", ", count * (is_packed ? 2 : 1));
    }
    opcode = join("tcgen05.", is_load ? "ld" : "st", ".sync.aligned.", shape, ".x", count,
                  is_packed ? (is_load ? ".pack::16b" : ".unpack::16b") : "", ".b32");
  }

  bool is_load;
  bool is_packed;
  PrintedLayout to_bit;
  PrintedLayout of_register;
  int registers;
  std::string split;
  std::string opcode;
};

TEST_CASE("loads and stores of tensor memory reach the cells that CuTe says") {
  for (const auto& [name, fields] : oracle_cases("SM100_TMEM_")) {
    INFO(name);
    const TransferAtom atom{name, fields};
    // One warp moves each half of a register with the atom, and each half of a cell with the plainest shape.
    constexpr int halves = 2 * 32 * columns;
    Buffer input{2 * halves};
    for (int i = 0; i < halves; ++i) input.put(i, 16, i);
    std::string list = "{v0";
    for (int j = 1; j < atom.registers; ++j) list += join(", v", j);
    list += '}';
    std::string work = join("mad.wide.u32 %d2, %t, ", 4 * columns, atom.is_load ? ", %out;" : ", %in;");
    for (int j = 0; j < atom.registers; ++j)
      work += atom.is_load ? join("st.global.b32 [%d2+", 4 * j, "], v", j, ";")
                           : join("ld.global.b32 v", j, ", [%d2+", 4 * j, "];");
    work = atom.is_load ? join(for_each_cell("%in", store_cell), atom.opcode, list, ", [0]", atom.split, ";", work)
                        : join(work, atom.opcode, "[0]", atom.split, ", ", list, ";", for_each_cell("%out", load_cell));
    const Words output =
        run_body(join(".reg .b32 v<128>; tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], 512;", work,
                      "tcgen05.dealloc.cta_group::1.sync.aligned.b32 0, 512;"),
                 halves / 2, {.block = {32, 1, 1}, .shared_bytes = 4, .memory = {input.bytes}});
    int wrong = 0;
    for (int i = 0; i < 32 * 2 * atom.registers; ++i) {
      const int thread = i % 32;
      const int half = i / 32;
      const Bits bit = atom.to_bit(atom.of_register(thread + 32 * 16 * half));
      const Bits in_cells = (bit >> 21) * 2 * columns + field(bit, 0, 21) / 16;
      const Bits in_registers = thread * 2 * columns + half;
      const Bits to = atom.is_load ? in_registers : in_cells;
      wrong +=
          int{field(output[to / 2], static_cast<int>(to % 2) * 16, 16) != (atom.is_load ? in_cells : in_registers)};
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("tcgen05.cp gives each quarter of tensor memory its rows") {
  struct Copy {
    std::string shape;
    int columns;
    std::array<int, 4> first_rows;
  };
  const Copy copy =
      GENERATE(Copy{"128x256b", 8, {0, 32, 64, 96}}, Copy{"128x128b", 4, {0, 32, 64, 96}},
               Copy{"64x128b.warpx2::02_13", 4, {0, 32, 0, 32}}, Copy{"64x128b.warpx2::01_23", 4, {0, 0, 32, 32}});
  INFO(copy.shape);
  // Unswizzled rows of 16 bytes from 1024, with their second halves 2048 bytes on.
  const auto word_of = [](int block, int row, int column) {
    return (block * image_bytes + 1024 + column / 4 * 2048) / 4 + row * 4 + column % 4;
  };
  Buffer images{2 * image_bytes};
  for (int i = 0; i < 2 * image_bytes / 4; ++i) images.put(i, 32, i);
  const Words memory = run_on_images(
      issued_and_awaited("tcgen05.cp.cta_group::2." + copy.shape + " [40], 0x400800800040;", 2), 2, images);
  int wrong = 0;
  for (int i = 0; i < 2 * lanes * copy.columns; ++i) {
    const int lane = i / copy.columns % lanes;
    const int expected = word_of(i / copy.columns / lanes, copy.first_rows[lane / 32] + lane % 32, i % copy.columns);
    wrong += int{memory[i / copy.columns * columns + 40 + i % copy.columns] != static_cast<std::uint32_t>(expected)};
  }
  CHECK(wrong == 0);
}

TEST_CASE("kind::f8f6f4 reads 4- and 6-bit values from the start of each 16 bytes") {
  // A is 128 rows of e2m1 from 1024, and B 8 rows of e3m2 from 8192. The second 16 values of a row are 2048 bytes on.
  constexpr int k = 32;
  constexpr int n = 8;
  Buffer images{image_bytes, poison_byte};
  std::mt19937 random{1};
  const auto place = [&](int start, int rows, const FloatFormat& format) {
    std::vector<double> values;
    for (int i = 0; i < rows * k; ++i) {
      const Bits code = field(random(), 0, format.bits());
      values.push_back(format.decode(code));
      const Bits first_bit = 8 * (start + i / k * 16 + i % k / 16 * 2048) + i % 16 * format.bits();
      for (int bit = 0; bit < format.bits(); ++bit) images.put(first_bit + bit, 1, code >> bit);
    }
    return values;
  };
  const std::vector<double> a = place(1024, lanes, e2m1);
  const std::vector<double> b = place(8192, n, e3m2);
  const Words memory =
      run_on_images(issued_and_awaited(
                        "tcgen05.mma.cta_group::1.kind::f8f6f4 [0], 0x400800800040, 0x400800800200, 0x08021290, 0;", 1),
                    1, images);
  int wrong = 0;
  for (int i = 0; i < lanes * n; ++i) {
    double sum = 0;
    for (int j = 0; j < k; ++j) sum += a[i / n * k + j] * b[i % n * k + j];
    wrong += int{f32.decode(memory[i / n * columns + i % n]) != sum};
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace ptx_runner
