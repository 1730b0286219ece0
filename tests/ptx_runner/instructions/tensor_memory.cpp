// The tcgen05 instructions that allocate tensor memory, move data to and from it, and signal the end of work.
#include "descriptors.hpp"
#include "instructions/cta_group.hpp"
#include "instructions/delivery.hpp"
#include "instructions/table.hpp"

namespace ptx_runner {
namespace {

constexpr int cell_bytes = 4;
constexpr int quarter_lanes = TensorMemory::quarter_lanes;

/// With a pair, a warp of each block must come, and each gets the columns in its own block.
Action allocate(Decoder& in) {
  in.ignore({"sync", "aligned", "b32"});
  const CtaGroup group{in};
  const Address result = in.address(in.space());
  return [=, count = in.source()](Warp& warp, Mask lanes) {
    if (!warp.gather_whole(lanes)) return;
    TensorMemory& memory = warp.block.tensor_memory;
    if (!warp.ticket) warp.ticket = ++memory.requests;
    for (const Block* member : group.blocks(warp.block)) {
      if (member->tensor_memory.requests < warp.ticket) return warp.stall(lanes);
    }
    const std::optional<int> column = memory.allocate(warp.uniform(lanes, count, "the number of columns"));
    if (!column) return warp.stall(lanes);
    warp.ticket.reset();
    store_bytes(writable({warp, 0}, result, cell_bytes, cell_bytes), cell_bytes, *column);
  };
}

/// It does not wait for the peer, which the manual leaves open.
Action deallocate(Decoder& in) {
  in.ignore({"sync", "aligned", "b32"});
  [[maybe_unused]] const CtaGroup group{in};
  const Slot address = in.source();
  return [=, count = in.source()](Warp& warp, Mask lanes) {
    if (!warp.gather_whole(lanes)) return;
    warp.block.tensor_memory.free(TensorAddress{warp.uniform(lanes, address, "the address")},
                                  warp.uniform(lanes, count, "the number of columns"));
    warp.block.cluster.has_progressed = true;
  };
}

Action relinquish(Decoder& in) {
  in.ignore({"sync", "aligned"});
  [[maybe_unused]] const CtaGroup group{in};
  return [](Warp& warp, Mask lanes) {
    if (warp.gather_whole(lanes)) warp.block.tensor_memory.relinquish();
  };
}

/// How far a register's cell is from the instruction's address.
struct Offset {
  int lane;
  int column;
};

struct Shape {
  std::string_view name;
  int registers;  ///< For `.x1`.
  Offset (*offset)(int thread, int j);
};

constexpr std::array shapes{
    Shape{"32x32b", 1, [](int t, int j) { return Offset{t, j}; }},
    Shape{"16x32bx2", 1, [](int t, int j) { return Offset{t % 16, j}; }},
    Shape{"16x64b", 1, [](int t, int j) { return Offset{t / 4 + t % 2 * 8, 2 * j + t / 2 % 2}; }},
    Shape{"16x128b", 2, [](int t, int j) { return Offset{t / 4 + j % 2 * 8, j / 2 * 4 + t % 4}; }},
    Shape{"16x256b", 4, [](int t, int j) { return Offset{t / 4 + j / 2 % 2 * 8, j / 4 * 8 + t % 4 * 2 + j % 2}; }}};

const Shape& take_shape(Decoder& in) {
  for (const Shape& shape : shapes) {
    if (in.has(shape.name)) return shape;
  }
  fail("this shape is not supported");
}

/// `tcgen05.ld` or `tcgen05.st`. It is done at once, so its wait has nothing left to do.
class Transfer {
 public:
  Transfer(Decoder& in, bool is_load)
      : shape_(&take_shape(in)), is_load_(is_load), in_halves_(in.has(is_load ? "pack::16b" : "unpack::16b")) {
    in.ignore({"sync", "aligned", "b32"});
    if (is_load) registers_ = in.targets();
    address_ = in.address(Space::generic);
    if (shape_->name == "16x32bx2") split_ = static_cast<int>(in.immediate());
    if (!is_load) registers_ = in.sources();
    require(in.numbered("x").value_or(0) * shape_->registers == std::ssize(registers_),
            "the registers do not match the shape");
  }

  void operator()(Warp& warp, Mask lanes) const {
    if (!warp.gather_whole(lanes)) return;
    const TensorAddress start{warp.uniform(lanes, address_.base, "the address") + address_.offset};
    for (int t = 0; t < warp_size; ++t) {
      for (int j = 0; j < std::ssize(registers_); ++j) {
        const Offset offset = shape_->offset(t, j);
        const int lane = start.lane + offset.lane;
        require(lane / quarter_lanes == warp.index % TensorMemory::quarters, "this warp cannot reach lane ", lane,
                " of tensor memory");
        const int column = start.column + offset.column * (in_halves_ ? 2 : 1) + t / 16 * split_;
        move(warp.at(registers_[j], t), warp.block.tensor_memory, lane, column);
      }
    }
  }

 private:
  void move(Bits& value, TensorMemory& memory, int lane, int column) const {
    std::uint32_t& first = memory.cell(lane, column);
    if (in_halves_) {
      std::uint32_t& second = memory.cell(lane, column + 1);
      if (is_load_) {
        value = field(first, 0, 16) | field(second, 0, 16) << 16;
      } else {
        // What becomes of the upper halves is not documented.
        first = field(value, 0, 16) | poison << 16;
        second = field(value, 16, 16) | poison << 16;
      }
    } else if (is_load_) {
      value = first;
    } else {
      first = value;
    }
  }

  const Shape* shape_;
  bool is_load_;
  bool in_halves_;  ///< A register stands for the low halves of two cells.
  Address address_{};
  int split_ = 0;  ///< How many columns further the second half of the warp is.
  std::vector<Slot> registers_;
};

template <bool is_load>
Action transfer(Decoder& in) {
  return Transfer{in, is_load};
}

Action wait(Decoder& in) {
  in.ignore({"sync", "aligned"});
  return [](Warp& warp, Mask lanes) { warp.gather_whole(lanes); };
}

/// For each quarter of tensor memory, which 32 rows of the source it gets.
using RowGroups = std::array<int, TensorMemory::quarters>;

RowGroups take_row_groups(Decoder& in, std::string_view shape) {
  if (shape == "64x128b")
    return in.one_of({"warpx2::02_13", "warpx2::01_23"}) == "warpx2::02_13" ? RowGroups{0, 1, 0, 1}
                                                                            : RowGroups{0, 0, 1, 1};
  if (shape != "32x128b") return {0, 1, 2, 3};
  in.one_of({"warpx4"});
  return {0, 0, 0, 0};
}

/// Each block of a pair copies from its own shared memory.
Action copy(Decoder& in) {
  const CtaGroup group{in};
  const std::string_view shape = in.one_of({"128x256b", "128x128b", "64x128b", "32x128b"});
  const RowGroups groups = take_row_groups(in, shape);
  const int columns = shape == "128x256b" ? 8 : 4;
  const Address address = in.address(Space::generic);
  return per_thread([=, descriptor = in.source()](Thread t) {
    const TensorAddress to{address.of(t)};
    const MatrixDescriptor from{t[descriptor]};
    t.cluster().in_flight.push_back(t.warp.deferred([=, blocks = group.blocks(t.block())] {
      for (Block* block : blocks) {
        for (int lane = 0; lane < TensorMemory::lanes; ++lane) {
          const int row = groups[lane / quarter_lanes] * quarter_lanes + lane % quarter_lanes;
          for (int i = 0; i < columns; ++i) {
            const Byte* source = block->shared(from.k_major(row, i * cell_bytes), cell_bytes);
            block->tensor_memory.cell(to.lane + lane, to.column + i) = load_bytes(source, cell_bytes);
          }
        }
      }
    }));
  });
}

/// Work in flight ends in the order of its issue, so the arrival only has to join the queue.
Action commit(Decoder& in) {
  in.ignore({"b64", "shared::cluster"});
  in.one_of({"mbarrier::arrive::one"});
  [[maybe_unused]] const CtaGroup group{in};
  // Without a space the manual asks for a generic address, but Triton gives a shared one. They differ only in bits that
  // the shared space does not look at.
  const Address address = in.address(Space::cluster);
  const auto multicast = in.has("multicast::cluster") ? std::optional{in.source()} : std::nullopt;
  return per_thread([=](Thread t) {
    const auto arrive_later = [&](const SharedPlace& place) {
      t.cluster().in_flight.push_back(t.warp.deferred([=] { Mbarrier::at(place).arrive(); }));
    };
    const SharedPlace named = shared_place(t, address);
    if (!multicast) return arrive_later(named);
    for (const int rank : multicast_ranks(t, *multicast)) arrive_later(named.in_block(rank));
  });
}

}  // namespace

Instructions tensor_memory_instructions() {
  return {{"tcgen05.alloc", allocate},
          {"tcgen05.dealloc", deallocate},
          {"tcgen05.relinquish_alloc_permit", relinquish},
          {"tcgen05.ld", transfer<true>},
          {"tcgen05.st", transfer<false>},
          {"tcgen05.wait::ld", wait},
          {"tcgen05.wait::st", wait},
          {"tcgen05.cp", copy},
          {"tcgen05.commit", commit}};
}

}  // namespace ptx_runner
