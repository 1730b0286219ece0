// One step of fourteen GEMMs, as CuTe has printed them: where their operands lie, and each instruction. The generator
// must record those instructions, and the emulator must get exact products from them as they are printed.
#include "arch/tensor_memory.hpp"
#include "blackwell/blackwell.hpp"
#include "graph/emit.hpp"

using namespace cutejit;
using detail::Type;
using test::Settings;
namespace inst = detail::inst;

namespace {

constexpr int shared_words = 40 << 10;
constexpr int tmem_words = tmem_lanes * tmem_columns;
constexpr int image_words =
    shared_words + tmem_words;  ///< A block's shared memory, and then its tensor memory by lanes.
constexpr int word_bits = 32;

/// Where an operand lies.
class Placement {
 public:
  explicit Placement(const std::string& text)
      : s_(text), bits_(s_.number("bits")), printed_(Layout::parse(s_["layout"])) {}

  [[nodiscard]] int bits() const { return bits_; }
  /// The printed layout is ((rows, K of an instruction), 1, instructions). This is (rows, K).
  [[nodiscard]] Layout layout() const { return make_layout(printed_[0][0], make_layout(printed_[0][1], printed_[2])); }

  /// The first bit of each element in a block's image.
  [[nodiscard]] std::vector<std::int64_t> first_bits() const {
    const bool is_shared = s_["space"] == "shared";
    return test::tabulate<std::int64_t>(size(printed_).value(), [&](int i) {
      const std::int64_t bit = printed_(i).value() * bits_;
      if (is_shared) return (swizzle(1)(s_.number("base") + bit / 8).value() - test::table_shared_start) * 8 + bit % 8;
      constexpr std::int64_t lane_bits = std::int64_t{tmem_lane_stride<int>} * word_bits;
      return (shared_words + bit / lane_bits * tmem_columns + s_.number("base")) * word_bits + bit % lane_bits;
    });
  }

  /// In a kernel.
  [[nodiscard]] detail::View view(const Pointer<unsigned>& shared, const Pointer<unsigned>& cells, Type type,
                                  const Layout& its_layout) const {
    if (s_["space"] != "shared") return test::view_in(cells, s_.number("base") * 4, type, its_layout);
    return test::view_in(shared, s_.number("base") - test::table_shared_start, type,
                         {swizzle(std::max(bits_ / 8, 1)), bits_ == 4 ? upcast(its_layout, 2) : its_layout});
  }

 private:
  [[nodiscard]] Swizzle swizzle(int bytes) const {
    return s_["swizzle"] == "none" ? Swizzle{} : test::swizzle_named(s_["swizzle"], bytes);
  }

  Settings s_;
  int bits_;
  Layout printed_;
};

std::uint32_t code_of(Type type, double value) {
  switch (type) {
    case Type::F16: return std::bit_cast<std::uint16_t>(half_t{value});
    case Type::BF16: return std::bit_cast<std::uint16_t>(bfloat16_t{value});
    case Type::E4M3: return std::bit_cast<std::uint8_t>(float_e4m3_t{value});
    case Type::E5M2: return std::bit_cast<std::uint8_t>(float_e5m2_t{value});
    case Type::UE8M0: return std::bit_cast<std::uint8_t>(float_ue8m0_t{value});
    case Type::E2M1: return std::array{0, 2, 4, 5}[static_cast<int>(std::abs(value))] | (value < 0 ? 8 : 0);
    case Type::TF32:
    case Type::F32: return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    default: return static_cast<std::uint32_t>(static_cast<int>(value));
  }
}

class Replay {
 public:
  using Work = std::function<void(const Pointer<unsigned>& shared, const Pointer<unsigned>& cells,
                                  const Tensor<std::uint64_t>& log)>;

  Replay(const std::string& name, const test::Fields& fields)
      : s_(name),
        fields_(fields),
        blocks_(s_.number("ctas")),
        k_(s_.number("k")),
        types_{type("a"), type("b"),
               s_["kind"] == "i8"                       ? Type::I32
               : Placement{fields.at("D")}.bits() == 16 ? Type::F16
                                                        : Type::F32},
        images_(blocks_ * image_words, ~0U),
        a_(place_operand("A", types_.a, s_.number("m"))),
        b_(place_operand("B", types_.b, s_.number("n"))) {
    for (int i = 0; fields.contains("Step" + std::to_string(i)); ++i)
      steps_.emplace_back(fields.at("Step" + std::to_string(i)));
    if (!s_.has("scale")) return;
    place_scales("SFA", a_, tmem_lanes, true);
    place_scales("SFB", b_, round_up(s_.number("n"), tmem_lanes), false);
  }

  /// Records the printed instructions, and nothing that the generator has worked out.
  void record_as_printed(const Pointer<unsigned>& shared, const Pointer<unsigned>& cells) const {
    for (const Settings& step : steps_) {
      const auto tile = [&](const char* key) {
        return detail::ref_of(test::descriptor_shift(shared) + step.bits(key));
      };
      const auto cell = [&](const char* key) {
        return tmem_cell(detail::address_of(cells + column_of(step.bits(key))), key);
      };
      if (step.has("taddr")) {
        detail::emit(inst::TmemCopy{cell("taddr"), tile("desc"), inst::TmemCopyShape::R32ToAll, blocks_ == 2});
        continue;
      }
      inst::Tcgen05Mma mma{cell("d"), step.has("a_tmem") ? cell("a_tmem") : tile("a_desc"), tile("b_desc"),
                           detail::constant(static_cast<std::uint32_t>(step.bits("idesc"))),
                           detail::constant(step.number("accumulate") != 0)};
      while (name_of(mma.kind) != s_["kind"]) mma.kind = static_cast<inst::MmaKind>(static_cast<int>(mma.kind) + 1);
      mma.paired = blocks_ == 2;
      mma.scale_run = s_.number("vec");
      if (step.has("sfa")) std::tie(mma.a_scales, mma.b_scales) = std::pair{cell("sfa"), cell("sfb")};
      detail::emit(mma);
    }
  }

  /// Has the generator multiply the same operands.
  void generate(const Pointer<unsigned>& shared, const Pointer<unsigned>& cells) const {
    const detail::Tcgen05Plan plan{types_, {s_.number("m"), s_.number("n"), group()}};
    const auto view = [&](const std::string& field, Type its_type) {
      const Placement placement{fields_.at(field)};
      return placement.view(shared, cells, its_type, placement.layout());
    };
    std::vector<detail::View> scales;
    for (const std::string field : {"SFA", "SFB"}) {
      if (!s_.has("scale")) break;
      const Placement from{fields_.at(field)};
      const int count = k_ / s_.number("vec");
      const Layout own = make_layout(from.layout()[0], composition(from.layout()[1], Layout{count, s_.number("vec")}));
      const Layout held = tmem_scale_layout(static_cast<int>(size<0>(own).value()), count);
      scales.push_back(Placement{fields_.at(field + "_tmem")}.view(shared, cells, type("scale"), held));
      detail::copy_scales(from.view(shared, cells, type("scale"), own), scales.back());
    }
    plan.issue(view("D", types_.d), view("A", types_.a), view("B", types_.b), scales, false);
  }

  /// Writes down the operands of the instructions that have been recorded, as `printed_operands` has them.
  static void log_operands(const Pointer<unsigned>& shared, const Pointer<unsigned>& cells,
                           const Tensor<std::uint64_t>& log) {
    std::vector<detail::NodeId> operands;
    for (const detail::Node& node : detail::traced_graph().nodes) {
      if (const auto copy = detail::try_as<inst::TmemCopy>(node))
        operands.insert(operands.end(), {copy->destination, copy->descriptor});
      if (const auto mma = detail::try_as<inst::Tcgen05Mma>(node)) {
        operands.insert(operands.end(), {mma->d, mma->a, mma->b, mma->descriptor, mma->accumulate});
        if (mma->a_scales && mma->b_scales) operands.insert(operands.end(), {*mma->a_scales, *mma->b_scales});
      }
    }
    const auto number = [](detail::Ref x) { return UInt64{UInt32{detail::convert(x, Type::U32)}}; };
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const detail::Ref x = detail::value_of(operands[i]);
      log(i) = x.type == Type::U64       ? UInt64{UInt64{x} - test::descriptor_shift(shared)}
               : x.type == Type::TmemPtr ? UInt64{number(x) - number(tmem_cell(detail::address_of(cells), "the start"))}
                                         : number(x);
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> printed_operands() const {
    std::vector<std::uint64_t> all;
    for (const Settings& step : steps_) {
      for (const std::string key :
           {"taddr", "desc", "d", "a_tmem", "a_desc", "b_desc", "idesc", "accumulate", "sfa", "sfb"}) {
        if (step.has(key)) all.push_back(key.starts_with("sf") ? column_of(step.bits(key)) : step.bits(key));
      }
    }
    return all;
  }

  /// Fills each block's memory, has one thread do `work`, and checks D. It returns the log.
  [[nodiscard]] std::vector<std::uint64_t> run(const Work& work) const {
    const auto images = to_device(images_);
    const auto log = zeros<std::uint64_t>({std::ssize(printed_operands())});
    const auto host = [&](Tensor<unsigned> all, Tensor<std::uint64_t> written) {
      launch({.grid = blocks_, .block = tmem_lanes, .cluster = blocks_},
             [&] { kernel(all.data() + block_idx().x * image_words, work, written); });
    };
    test::call({}, host, images, log);
    CHECK(wrong_sums(images.to_host()) == 0);
    return log.to_host();
  }

 private:
  /// CuTe repeats the number of a scale's byte in the top bits of its address, where the manual has no field.
  static std::int64_t column_of(std::uint64_t address) { return static_cast<std::int64_t>(address % tmem_columns); }

  [[nodiscard]] Type type(const std::string& key) const { return test::type_named(s_[key], true); }
  [[nodiscard]] BlockGroup group() const { return blocks_ == 2 ? BlockGroup::Pair : BlockGroup::One; }

  void kernel(const Pointer<unsigned>& image, const Work& work, const Tensor<std::uint64_t>& log) const {
    const auto shared = make_smem_tensor<unsigned>(make_layout(shared_words), 1024);
    TensorMemory memory{tmem_columns, group()};
    const auto cells = memory.make_tensor<unsigned>({{tmem_lanes, tmem_columns}, {tmem_lane_stride<unsigned>, 1}});
    const auto for_each_cell = [&](const auto& move) {
      for (auto column : range(tmem_columns).unroll(1)) {
        move(make_tensor(cells.data() + warp_idx() * 32 * tmem_lane_stride<unsigned> + column,
                         Layout{{{1, 32}, 1}, {{0, tmem_lane_stride<unsigned>}, 0}}),
             make_fragment<unsigned>({1, 1}), image + (shared_words + thread_idx().x * tmem_columns + column));
      }
    };
    for (auto i : range(thread_idx().x, shared_words, tmem_lanes)) shared(i) = image[i];
    for_each_cell([](const Tensor<unsigned>& cell, const Tensor<unsigned>& held, const Pointer<unsigned>& word) {
      held(0) = word[0];
      copy(make_copy_atom<unsigned>(TmemStore{}), held, cell);
    });
    tmem_wait_stores();
    fence_proxy_async();
    tmem_fence_before_sync();
    AccumulatorPipeline done{1, tmem_lanes};
    if_(thread_idx().x == 0 && is_issuing_block(), [&] {
      done.producer_acquire();
      work(shared.data(), cells.data(), log);
      done.producer_commit();
    });
    done.consumer_wait();
    for_each_cell([](const Tensor<unsigned>& cell, const Tensor<unsigned>& held, const Pointer<unsigned>& word) {
      copy(make_copy_atom<unsigned>(TmemLoad{}), cell, held);
      word[0] = held(0);
    });
    done.consumer_release();
    memory.release();
  }

  static std::uint32_t mask_of(int bits) { return ~0U >> (word_bits - bits); }

  void put(int block, std::int64_t bit, int bits, std::uint32_t code) {
    std::uint32_t& word = images_[block * image_words + bit / word_bits];
    word = (word & ~(mask_of(bits) << bit % word_bits)) | (code & mask_of(bits)) << bit % word_bits;
  }

  /// Returns the values, by rows.
  std::vector<double> place_operand(const std::string& field, Type its_type, int rows) {
    const Placement placement{fields_.at(field)};
    const std::vector<std::int64_t> places = placement.first_bits();
    const int own_rows = rows / blocks_;
    return test::tabulate<double>(rows * k_, [&](int i) {
      const int value = std::uniform_int_distribution{its_type == Type::U8 ? 0 : -3, 3}(random_);
      put(i / k_ / own_rows, places[i / k_ % own_rows + i % k_ * own_rows], placement.bits(), code_of(its_type, value));
      return value;
    });
  }

  /// The layout has `rows` rows. If `is_split`, each block has its own, and otherwise all have the same.
  void place_scales(const std::string& field, std::vector<double>& values, int rows, bool is_split) {
    const std::vector<std::int64_t> places = Placement{fields_.at(field)}.first_bits();
    const int run = s_.number("vec");
    for (int i = 0; i < std::ssize(values); i += run) {
      const double scale = std::exp2(std::uniform_int_distribution{-1, 1}(random_));
      for (double& value : std::span{values}.subspan(i, run)) value *= scale;
      for (int block = 0; block < blocks_; ++block) {
        if (!is_split || block == i / k_ / rows)
          put(block, places[i / k_ % rows + i % k_ * rows], 8, code_of(type("scale"), scale));
      }
    }
  }

  [[nodiscard]] int wrong_sums(const std::vector<std::uint32_t>& images) const {
    const Placement d{fields_.at("D")};
    const std::vector<std::int64_t> places = d.first_bits();
    const int own_rows = s_.number("m") / blocks_;
    int wrong = 0;
    for (int m = 0; m < s_.number("m"); ++m) {
      for (int n = 0; n < s_.number("n"); ++n) {
        const double sum = std::inner_product(a_.begin() + m * k_, a_.begin() + (m + 1) * k_, b_.begin() + n * k_, 0.0);
        const std::uint32_t found =
            images[m / own_rows * image_words + places[m % own_rows + n * own_rows] / word_bits];
        wrong += (found & mask_of(d.bits())) == code_of(types_.d, sum) ? 0 : 1;
      }
    }
    return wrong;
  }

  Settings s_;
  test::Fields fields_;
  int blocks_;
  int k_;
  detail::Tcgen05Types types_;
  std::mt19937 random_{1};
  std::vector<std::uint32_t> images_;
  std::vector<double> a_;
  std::vector<double> b_;
  std::vector<Settings> steps_;
};

}  // namespace

TEST_CASE("CuTe's printed instructions give exact products", "[sm100]") {
  const test::OnTarget target{"sm_100a"};
  for (const auto& [name, fields] : test::blackwell_cases("replay")) {
    INFO(name);
    const Replay replay{name, fields};
    std::ignore = replay.run(
        [&](const auto& shared, const auto& cells, const auto& /*log*/) { replay.record_as_printed(shared, cells); });
  }
}

TEST_CASE("the generator records CuTe's printed instructions", "[sm100]") {
  const test::OnTarget target{"sm_100a"};
  for (const auto& [name, fields] : test::blackwell_cases("replay")) {
    INFO(name);
    const Replay replay{name, fields};
    CHECK(replay.run([&](const auto& shared, const auto& cells, const auto& log) {
      replay.generate(shared, cells);
      Replay::log_operands(shared, cells, log);
    }) == replay.printed_operands());
  }
}
