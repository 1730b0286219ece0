// Descriptors, layouts and number formats against those that NVIDIA's code prints. The table's rows for sparse MMAs,
// for `.ws` and for K = 96 are of what we do not offer.
#include "atom/matrix_descriptor.hpp"
#include "blackwell/blackwell.hpp"
#include "graph/emit.hpp"

using namespace cutejit;
using detail::Type;
using test::Settings;
namespace inst = detail::inst;

namespace {

constexpr int shared_bytes = 200 << 10;

void trace_for_sm100(const std::function<void()>& body, int blocks = 1) {
  const test::OnTarget target{"sm_100a"};
  test::trace_host([&] { launch({.grid = blocks, .block = 32, .cluster = blocks}, body); });
}

bool same_function(const Layout& a, const Layout& b) { return coalesce(a) == coalesce(b); }

std::vector<std::string> split(const std::string& list) {
  std::vector<std::string> items;
  std::istringstream text{list};
  for (std::string item; std::getline(text, item, ',');) items.push_back(item);
  return items;
}

BlockGroup group_of(int blocks) { return blocks == 2 ? BlockGroup::Pair : BlockGroup::One; }

/// The descriptor that is recorded for one instruction of this form.
std::uint64_t instruction_descriptor(const Settings& s) {
  const bool packed = s["kind"].starts_with("mxf4");
  const Type a = test::type_named(s["a"], packed);
  const Type b = test::type_named(s["b"], packed);
  const Type d = s.has("d") ? test::type_named(s["d"]) : Type::F32;
  const int blocks = s.number("m") == 256 ? 2 : 1;
  std::uint64_t bits = 0;
  const auto body = [&] {
    const detail::Tcgen05Plan plan{{a, b, d},
                                   {s.number("m"), s.number("n"), group_of(blocks), s.number("neg_a") != 0,
                                    s.number("neg_b") != 0, s.number("saturate") != 0}};
    const auto cells = TensorMemory{tmem_columns, group_of(blocks)}.make_tensor<std::uint8_t>(make_layout(1)).data();
    const auto shared = make_smem_tensor<std::uint8_t>(make_layout(shared_bytes), 1024).data();
    const auto operand = [&](Type type, int rows, const std::string& major) {
      const int bytes = packed ? 1 : detail::bytes_of(type);
      const ComposedLayout atom =
          major == "MN" && bytes == 4
              ? smem_layout_atom_mn_tf32()
              : detail::smem_layout_atom(packed ? Type::U8 : type, major == "K" ? Major::K : Major::MN, 16);
      return test::view_in(shared, 0, type, tile_to_shape(atom, {rows, 32 / bytes}));
    };
    std::vector<detail::View> scales;
    if (s.has("scale")) {
      const int count = !packed ? 1 : s["scale"] == "ue4m3" ? 4 : 2;
      for (const auto& [rows, id] : {std::pair{tmem_lanes, s.number("sfa_id")}, {s.number("n"), s.number("sfb_id")}})
        scales.push_back(test::view_in(cells, id, test::type_named(s["scale"]),
                                       make_layout(tmem_scale_layout(rows, count)[0], make_layout(count))));
    }
    plan.issue(test::view_in(cells, 0, d, plan.d_layout()), operand(a, s.number("m") / blocks, s["a_major"]),
               operand(b, s.number("n") / blocks, s["b_major"]), scales, false);
    const auto& nodes = detail::traced_graph().nodes;
    bits = detail::value_of(
               detail::as<inst::Tcgen05Mma>(*std::ranges::find_if(nodes, detail::isa<inst::Tcgen05Mma>)).descriptor)
               .bits;
  };
  trace_for_sm100(body, blocks);
  return bits;
}

template <class T>
void check_codes(const std::string& name, const std::string& rounding) {
  INFO(name);
  const test::OnTarget target{test::sm100_target()};
  const auto values = split(test::blackwell_cases("decode type=" + name).begin()->second.at("Values"));
  const auto codes = test::tabulate<std::uint8_t>(std::ssize(values), [](int i) { return i; });
  const auto decoded = test::map<float>(codes, [](const UInt8& code) {
    const Float32 x = cast<float>(bit_cast<T>(code));
    return select(isnan(x), std::numeric_limits<float>::quiet_NaN(), x);
  });
  for (const std::uint8_t code : codes) {
    const float expected = std::strtof(values[code].c_str(), nullptr);
    for (const float found : {decoded[code], static_cast<float>(std::bit_cast<T>(code))})
      CHECK((std::isnan(expected) ? std::isnan(found) : std::bit_cast<int>(found) == std::bit_cast<int>(expected)));
  }
  if (rounding.empty()) return;
  const test::Fields rows =
      test::blackwell_cases("encode type=" + name + " round=" + rounding + " satfinite=1").begin()->second;
  for (const auto& [from, to] : rows) {
    INFO(from);
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(std::stoul(from, nullptr, 0)));
    CHECK(std::bit_cast<std::uint8_t>(T{value}) == std::stoi(to, nullptr, 0));
    CHECK(test::map<std::uint8_t>(std::vector{value}, [](const Float32& x) {
            return bit_cast<std::uint8_t>(cast<T>(x));
          })[0] == std::stoi(to, nullptr, 0));
  }
}

}  // namespace

TEST_CASE("the descriptor of each tcgen05.mma is CuTe's") {
  for (const auto& [name, fields] : test::blackwell_cases("idesc")) {
    INFO(name);
    const Settings s{name};
    if (s.number("sparse") != 0 || s.number("k96") != 0) continue;
    std::uint64_t found = 0;
    CHECK_NOTHROW(found = instruction_descriptor(s));
    CHECK(found == std::stoull(fields.at("Bits"), nullptr, 0));
  }
}

TEST_CASE("tcgen05's descriptors of shared memory are CuTe's") {
  const test::OnTarget target{"sm_100a"};
  for (const auto& [name, fields] : test::blackwell_cases("smem_desc")) {
    INFO(name);
    const Settings s{name};
    const int per_byte = s.number("bits") == 4 ? 2 : 1;
    const Type type = test::type_named(s["type"], true);
    const Swizzle swizzle = test::swizzle_named(fields.at("Swizzle"), s.number("bits") * per_byte / 8);
    const Layout whole = upcast(Layout::parse(fields.at("Layout")), per_byte);
    const Layout steps =
        zipped_divide(whole, {std::stoi(s["step"]), std::stoi(s["step"].substr(s["step"].find('x') + 1)) / per_byte});
    std::vector<std::uint64_t> expected;
    for (const std::string& bits : split(fields.at("Descriptors"))) expected.push_back(std::stoull(bits, nullptr, 0));
    const auto describe_all = [&](const Tensor<std::uint64_t>& out) {
      const auto shared = make_smem_tensor<std::uint8_t>(make_layout(shared_bytes), 1024).data();
      for (int i = 0; i < size<1>(steps); ++i) {
        detail::View tile =
            test::view_in(shared, s.number("base") - test::table_shared_start, type, {swizzle, steps[0]});
        tile.address = tile.address.advanced(steps[1](i));
        out(i) = UInt64{describe_tile(tile, detail::TileReader::Tcgen05, "it").bits} - test::descriptor_shift(shared);
      }
    };
    CHECK(test::run<std::uint64_t>({}, std::ssize(expected), describe_all) == expected);
  }
}

TEST_CASE("D and A lie in tensor memory as CuTe says") {
  const std::string which = GENERATE("tmem_d", "tmem_a");
  for (const auto& [name, fields] : test::blackwell_cases(which)) {
    INFO(name);
    const Settings s{name};
    if (s.has("ws")) continue;
    const bool is_d = which == "tmem_d";
    const Type input = is_d || s.number("bits") == 16 ? Type::F16 : s.number("bits") == 8 ? Type::E4M3 : Type::TF32;
    const detail::Tcgen05Plan plan{{input, input, is_d && s.number("bits") == 16 ? Type::F16 : Type::F32},
                                   {s.number("m"), is_d ? s.number("columns") : 64, group_of(s.number("ctas"))}};
    CHECK(same_function(is_d ? plan.d_layout() : plan.a_layout(s.number("columns")),
                        Layout::parse(fields.at("Layout"))[0]));
  }
}

TEST_CASE("each load and store of tensor memory reaches the cells that CuTe says", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  constexpr int halves_in_lane = 2 * tmem_columns;
  const std::map<std::string, TmemShape> shapes{{"32dp32b", TmemShape::Rows},
                                                {"16dp32b", TmemShape::HalfRows},
                                                {"16dp64b", TmemShape::Alternating},
                                                {"16dp128b", TmemShape::Operand},
                                                {"16dp256b", TmemShape::Accumulator}};
  using Half = std::uint16_t;
  for (const auto& [name, fields] : test::blackwell_cases("SM100_TMEM_")) {
    INFO(name);
    const bool is_load = name.find("LOAD") != std::string::npos;
    const bool one_to_a_cell = name.ends_with("_16b");
    const std::size_t start = name.find("dp") - 2;
    const std::size_t end = name.find('b', start) + 1;
    const TmemShape shape = shapes.at(name.substr(start, end - start));
    const int repeats = std::stoi(name.substr(end));
    const Layout in_registers = Layout::parse(fields.at(is_load ? "DstLayout" : "SrcLayout"));
    const Layout in_memory = Layout::parse(fields.at("ValID"));
    const auto count = static_cast<int>(size<1>(in_registers).value() / 16);
    // Each half of a cell holds its own number, or is to be given it.
    const auto numbers = test::tabulate<Half>(32 * count, [&](int i) {
      const std::int64_t half = in_memory(in_registers(i / count, i % count * 16)).value() / 16;
      return half / tmem_lane_stride<Half> * halves_in_lane + half % tmem_lane_stride<Half>;
    });
    const auto move = [&](const Tensor<Half>& given, const Tensor<Half>& out) {
      TensorMemory memory;
      const auto all = memory.make_tensor<Half>({{32, halves_in_lane}, {tmem_lane_stride<Half>, 1}});
      const auto for_each_cell = [&](const CopyAtom& atom, const auto& visit) {
        const ThrCopy mine = make_tmem_copy(atom).get_slice(lane_idx());
        for (auto column : range(tmem_columns).unroll(1))
          visit(mine, local_tile(all, {32, 2}, {0, column}), lane_idx() * halves_in_lane + 2 * column);
      };
      const CopyAtom store = make_copy_atom<Half>(TmemStore{});
      for_each_cell(store, [&](const ThrCopy& mine, const Tensor<Half>& cells, const Index& first) {
        const auto both = make_fragment<Half>({2, 1, 1});
        for (int i = 0; i < 2; ++i) both(i) = cast<Half>(is_load ? first + i : Index{0});
        copy(store, both, mine.partition_D(cells));
      });
      tmem_wait_stores();

      const CopyAtom atom = is_load ? make_copy_atom<Half>(TmemLoad{shape, repeats, one_to_a_cell})
                                    : make_copy_atom<Half>(TmemStore{shape, repeats, one_to_a_cell});
      const int lanes = shape == TmemShape::Rows ? 32 : 16;
      const auto tile =
          make_tensor(all.data(), Layout{{lanes, count * 32 / lanes}, {tmem_lane_stride<Half>, one_to_a_cell ? 2 : 1}});
      const ThrCopy mine = make_tmem_copy(atom).get_slice(lane_idx());
      const auto held = make_fragment<Half>({count, 1, 1});
      const auto own = [&](const Tensor<Half>& x) { return make_tensor(x.data() + lane_idx() * count, held.layout()); };
      // The atom's own layouts must name the same cells.
      const auto named = make_identity_tensor(tile.shape());
      const auto coordinates = is_load ? mine.partition_D(named) : mine.partition_S(named);
      for (int i = 0; i < count; ++i)
        require(coordinates(i)[0].index() * halves_in_lane + coordinates(i)[1].index() * (one_to_a_cell ? 2 : 1) ==
                    Index{UInt32{own(given)(i)}},
                "a wrong layout.");
      if (is_load) {
        copy(atom, mine.partition_S(tile), held);
        copy(held, own(out));
      } else {
        copy(own(given), held);
        copy(atom, held, mine.partition_D(tile));
        tmem_wait_stores();
        const CopyAtom load = make_copy_atom<Half>(TmemLoad{});
        for_each_cell(load, [&](const ThrCopy& reader, const Tensor<Half>& cells, const Index& first) {
          const auto both = make_fragment<Half>({2, 1, 1});
          copy(load, reader.partition_S(cells), both);
          // What a store of one element to a cell leaves in its upper half is not known.
          for (int i = 0; i < (one_to_a_cell ? 1 : 2); ++i) out(first + i) = both(i);
        });
      }
      tmem_wait_loads();
      memory.release();
    };
    const auto found =
        test::run<Half>({.block = 32}, numbers, is_load ? std::ssize(numbers) : 32 * halves_in_lane, move);
    CHECK((is_load ? found == numbers
                   : std::ranges::all_of(numbers, [&](Half number) { return found[number] == number; })));
  }
}

TEST_CASE("each copy to tensor memory reaches the cells that CuTe says", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  const auto [name, shape] =
      GENERATE(table<std::string, TmemCopyShape>({{"128dp256bit", TmemCopyShape::Wide},
                                                  {"128dp128bit", TmemCopyShape::Narrow},
                                                  {"2x64dp128bitlw0213", TmemCopyShape::ToHalves},
                                                  {"2x64dp128bitlw0123", TmemCopyShape::ToNeighbours},
                                                  {"4x32dp128bit", TmemCopyShape::ToQuarters}}));
  const int blocks = GENERATE(1, 2);
  const TmemCopy operation{.shape = shape};
  CAPTURE(name, blocks);
  // (row, bit, copy of it), where ToNeighbours has the upper bit of its row between the last two.
  Layout to_bits = Layout::parse(
      test::blackwell_cases("SM100_UTCCP_" + name + "_" + std::to_string(blocks)).begin()->second.at("ValID"));
  if (rank(to_bits) == 2) to_bits = append(to_bits, Layout{});
  if (rank(to_bits) == 4) to_bits = make_layout(make_layout(to_bits[0], to_bits[2]), to_bits[1], to_bits[3]);
  const Layout to_cells = upcast(to_bits, 32);
  const auto rows = static_cast<int>(size<0>(to_cells).value());
  const auto columns = static_cast<int>(size<1>(to_cells).value());
  const auto found = test::run<int>(
      {.grid = blocks, .block = tmem_lanes, .cluster = blocks}, blocks * tmem_lanes * columns,
      [&](const Tensor<int>& out) {
        const auto shared = make_smem_tensor<int>(tile_to_shape(smem_layout_atom<int>(Major::K, 16), {rows, columns}));
        for (auto i : range(thread_idx().x, rows * columns, tmem_lanes)) shared(i) = block_idx().x * 10'000 + i;
        fence_proxy_async();
        TensorMemory memory{columns, group_of(blocks)};
        const auto all = memory.make_tensor<int>({{tmem_lanes, columns}, {tmem_lane_stride<int>, 1}});
        AccumulatorPipeline done{1, tmem_lanes};
        if_(thread_idx().x == 0 && is_issuing_block(), [&] {
          const TiledCopy tiled = make_tmem_copy(make_copy_atom<int>(operation));
          const ThrCopy mine = tiled.get_slice(0);
          done.producer_acquire();
          copy(tiled, mine.partition_S(shared),
               mine.partition_D(make_tensor(all.data(), make_layout(to_cells[0], to_cells[1]))));
          done.producer_commit();
        });
        done.consumer_wait();
        const TiledCopy load = make_tmem_copy(make_copy_atom<int>(TmemLoad{TmemShape::Rows, columns}));
        const auto held = make_fragment<int>({columns, 1, 1});
        copy(load, load.get_slice(lane_idx()).partition_S(local_tile(all, {32, columns}, {warp_idx(), 0})), held);
        for (int i = 0; i < columns; ++i) out((block_idx().x * tmem_lanes + thread_idx().x) * columns + i) = held(i);
        done.consumer_release();
        memory.release();
      });
  std::vector<int> expected(found.size());
  for (int i = 0; i < std::ssize(expected); ++i) {
    const int block = i / (tmem_lanes * columns);
    const std::int64_t cell = to_cells(i % (tmem_lanes * columns)).value();
    expected[(block * tmem_lanes + cell / tmem_lane_stride<int>)*columns + cell % tmem_lane_stride<int>] =
        block * 10'000 + i % (rows * columns);
  }
  CHECK(found == expected);
}

TEST_CASE("scales lie in global memory as CuTe says") {
  for (const auto& [name, fields] : test::blackwell_cases("sf_global")) {
    INFO(name);
    const Settings s{name};
    const Layout ours = scale_layout(s.number("rows"), ceil_div(s.number("k"), s.number("vec")));
    for (const auto& [field, text] : fields) {
      const Layout theirs = Layout::parse(text);
      CHECK(same_function(ours[0], theirs[0]));
      CHECK(same_function(make_layout(Layout{s.number("vec"), 0}, ours[1]), theirs[1]));
      if (s.number("batch") > 1) CHECK(theirs[2](1).value() == size(ours).value());
    }
  }
}

TEST_CASE("sm_120's atoms have CuTe's fragments") {
  const auto cases = test::blackwell_cases("SM120_16");
  const auto check = [&](const std::string& name, const MmaAtom& atom, int per_byte) {
    INFO(name);
    const test::Fields& fields = cases.at(name);
    // Ours count bytes, and the scales in place of the elements that share them.
    const auto first_of_each = [](const Layout& theirs, int rows, int run) {
      const Layout values = composition(theirs[1], Layout{size(theirs[1]) / run, run});
      return composition(Layout{{rows, run, 64}, {1, 0, rows}}, make_layout(theirs[0], values));
    };
    CHECK(same_function(atom.a_layout, first_of_each(Layout::parse(fields.at("ALayout")), 16, per_byte)));
    CHECK(same_function(atom.b_layout, first_of_each(Layout::parse(fields.at("BLayout")), 8, per_byte)));
    CHECK(same_function(atom.c_layout, Layout::parse(fields.at("CLayout"))));
    if (!fields.contains("SFALayout")) return;
    const int run = Settings{name}.number("vec");
    CHECK(same_function(atom.detail->scales.value().a, first_of_each(Layout::parse(fields.at("SFALayout")), 16, run)));
    CHECK(same_function(atom.detail->scales.value().b, first_of_each(Layout::parse(fields.at("SFBLayout")), 8, run)));
  };
  check("SM120_16x8x32_TN", make_small_mma_atom<float_e2m3_t>(), 1);
  check("SM120_16x8x32_TN_VS vec=32", make_scaled_mma_atom<float_e4m3_t, float_e3m2_t, float_ue8m0_t>(), 1);
  check("SM120_16x8x64_TN_VS vec=32", make_scaled_mma_atom<float_e2m1_t, float_e2m1_t, float_ue8m0_t>(), 2);
  check("SM120_16x8x64_TN_VS vec=16", make_scaled_mma_atom<float_e2m1_t, float_e2m1_t, float_e4m3_t>(), 2);
}

TEST_CASE("the small floats have CUDA's codes, on the host and in kernels", "[sm100]") {
  check_codes<float_e2m3_t>("e2m3", "rn");
  check_codes<float_e3m2_t>("e3m2", "rn");
  check_codes<float_ue8m0_t>("ue8m0", "rp");
  check_codes<float_e4m3_t>("ue4m3", "");
}

TEST_CASE("e2m1 has CUDA's codes", "[sm100]") {
  const test::OnTarget target{test::sm100_target()};
  const int half = GENERATE(0, 1);
  std::vector<float> values;
  for (const std::string& text : split(test::blackwell_cases("decode type=e2m1").begin()->second.at("Values")))
    values.push_back(std::stof(text));
  const auto codes = test::tabulate<std::uint8_t>(std::ssize(values),
                                                  [&](int i) { return i << 4 * half | (15 - i) << 4 * (1 - half); });
  CHECK(test::run<float>({.block = 16}, codes, 16, [&](const Tensor<std::uint8_t>& in, const Tensor<float>& out) {
          out(thread_idx().x) = recast<float_e2m1_t>(in)(2 * thread_idx().x + half);
        }) == values);
  std::vector<float> given;
  std::vector<std::uint8_t> expected;
  const test::Fields rows = test::blackwell_cases("encode type=e2m1").begin()->second;
  for (const auto& [from, to] : rows) {
    given.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(std::stoul(from, nullptr, 0))));
    expected.push_back(std::stoi(to, nullptr, 0) << 4 * half);
  }
  CHECK(test::map<std::uint8_t>(given, [&](const Float32& x) {
          const auto bytes = make_fragment<std::uint8_t>(2);
          const auto numbers = make_fragment<float>(4);
          numbers(half) = x;
          recast<float_e2m1_t>(bytes).store(numbers);
          return UInt8{bytes(0)};
        }) == expected);
}
