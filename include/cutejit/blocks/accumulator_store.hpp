// Taking a warp's accumulators to global memory, through shared memory, so that they leave in whole lines.
#pragma once

#include <cutejit/blocks/fragment_rows.hpp>
#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/blocks/warp_roles.hpp>

#include <bit>

namespace cutejit {

/// How a warp's 16 rows are cut into pieces of 128 bytes a row, of which the last may be narrower.
struct StorePieces {
  /// The shared memory that one piece passes through.
  static constexpr int buffer_bytes = 2048;

  /// The columns of a whole piece.
  [[nodiscard]] int widest() const { return buffer_bytes / rows_per_warp / element_bytes; }
  /// The number of pieces.
  [[nodiscard]] int count() const { return (width + widest() - 1) / widest(); }
  /// The first column of a piece.
  [[nodiscard]] int first(int piece) const { return piece * widest(); }
  /// The columns of a piece.
  [[nodiscard]] int columns(int piece) const { return std::min(widest(), width - first(piece)); }
  /// The registers that each thread needs to hold a piece once it is rounded.
  [[nodiscard]] int registers(int piece) const {
    return rows_per_warp * columns(piece) * element_bytes / (warp_size * static_cast<int>(sizeof(std::uint32_t)));
  }

  int width;          ///< The columns of all pieces together: a multiple of 8.
  int element_bytes;  ///< The size of an element of the output: 2 or 4 bytes.
};

/// How well an output is aligned, which decides how much of it TMA can store.
enum class OutputAlignment : std::uint8_t {
  None,     ///< Any strides. Threads store single elements.
  Starts,   ///< Each contiguous run starts at a multiple of 16 bytes. TMA stores all but the pieces at ragged ends.
  Vectors,  ///< Each run is also a multiple of 16 bytes long. TMA stores everything.
};

/// How an AccumulatorStore works.
struct AccumulatorStoreConfig {
  int width = 0;    ///< The columns of a warp's accumulators: a multiple of 8.
  int buffers = 1;  ///< The buffers of each warp, of `StorePieces::buffer_bytes` each.
  OutputAlignment alignment = OutputAlignment::Vectors;  ///< How well the output is aligned.
};

/// Where a warp's 16 rows go. What lies outside the output is left out.
struct StorePlace {
  Coord corner;                       ///< The coordinate of the first element, in all modes of the output.
  Index skipped = 0;                  ///< Columns that are left out at the start: whole pieces.
  std::optional<Index> end_row{};     ///< Rows of the output from this one on are left out too.
  std::optional<Index> end_column{};  ///< Columns of the output from this one on are left out too.
};

/// Stores a warp's 16 rows of accumulators to global memory, through shared memory. Each warp has its own ring of
/// buffers, so it waits for no other warp. The whole warp makes each call.
template <Element C>
  requires(sizeof(C) == 2 || sizeof(C) == 4)
class AccumulatorStore {
 public:
  /// Gives accumulator `i` of this thread, as it is to be stored.
  using Source = std::function<Value<C>(int i)>;

  /// Prepares stores into `out`, in the host part. The first two modes of `out` are rows and columns, of which either
  /// may be contiguous.
  AccumulatorStore(const Tensor<C>& out, const AccumulatorStoreConfig& config, const Where& where = Where::current())
      : out_(out), config_(config), pieces_{config.width, sizeof(C)}, by_columns_(out.stride()[0].index().is(1)) {
    if (config.width < 8 || config.width % 8 != 0 || config.buffers < 1)
      throw TraceError("an AccumulatorStore needs a width that is a multiple of 8, and at least one buffer.", where);
    forms_.emplace_back(pieces_.columns(0), by_columns_);
    if (is_narrower(pieces() - 1)) forms_.emplace_back(pieces_.columns(pieces() - 1), by_columns_);
    if (config.alignment == OutputAlignment::None) return;
    for (const Form& form : forms_) maps_.push_back(make_tma_copy(whole_vectors(), form.buffer, {}, where));
  }

  /// The number of pieces of a warp's rows.
  [[nodiscard]] int pieces() const { return pieces_.count(); }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    for (const TmaCopy<C>& map : maps_) map.prefetch_descriptor();
  }

  /// In the kernel: allocates the buffers of `warps` warps. Warp `w` then has the ring `buffers(_, _, w)`.
  [[nodiscard]] Tensor<C> allocate(int warps) const {
    constexpr int swizzle_period = 1024;
    return make_smem_tensor<C>(make_layout({rows_per_warp * pieces_.widest(), config_.buffers, warps}), swizzle_period);
  }

  /// Stores all pieces. The last may still be leaving when it returns, so call `drain` before the kernel ends.
  void store(const Source& source, const Tensor<C>& ring, const StorePlace& to) const {
    drain();
    for (int piece = 0; piece < pieces(); ++piece) send(piece, round(piece, source), ring, to, piece);
  }

  /// Waits until all buffers are free.
  void drain() const { await(0); }

  // The steps of `store`, for a kernel that keeps some pieces in registers until later.

  /// Registers for this thread's part of a piece, packed into words.
  [[nodiscard]] Tensor<C> make_registers(int piece) const {
    return make_tensor(recast_ptr<C>(make_fragment<std::uint32_t>(pieces_.registers(piece)).data()),
                       form_of(piece).held);
  }

  /// Fills `registers` with this thread's elements of a piece, which `source` gives, and returns them.
  Tensor<C> round(int piece, const Source& source, const Tensor<C>& registers) const {
    // Each few are packed before the next are computed, which frees their registers.
    const auto few = make_fragment<C>(4);
    for (int first = 0; first < size(registers); first += size(few).value()) {
      for (int i = 0; i < size(few); ++i) few.data()[i] = source(pieces_.first(piece) / 2 + first + i);
      copy(few, make_tensor(registers.data() + first, few.layout()));
    }
    return registers;
  }
  /// Returns new registers that hold this thread's elements of a piece.
  [[nodiscard]] Tensor<C> round(int piece, const Source& source) const {
    return round(piece, source, make_registers(piece));
  }

  /// Starts storing a piece from `registers`, through the next buffer of `ring`. `sent` counts the pieces that have
  /// been sent since `drain`.
  void send(int piece, const Tensor<C>& registers, const Tensor<C>& ring, const StorePlace& to, int sent) const {
    const auto buffer = make_tensor(ring(_, sent % config_.buffers).data(), form_of(piece).buffer);
    if (sent >= config_.buffers) await(config_.buffers - 1);
    form_of(piece).stage(registers, buffer);
    const auto places = domain_offset(
        {0, pieces_.first(piece)},
        make_tensor(Pointer<Coord>{to.corner}, make_identity_layout({rows_per_warp, pieces_.columns(piece)})));
    const Condition is_wanted = to.skipped <= pieces_.first(piece);
    const Condition by_tma = suits_tma(piece, to);
    if (!maps_.empty()) fence_proxy_async();
    sync_warp();
    if_(!by_tma, [&] {
      if_(is_wanted, [&] { store_by_threads(buffer, places.data().origin(), to); });
      sync_warp();
    });
    if (maps_.empty()) return;
    if_(elect_one(), [&] {
      if_(is_wanted && by_tma, [&] { copy(is_narrower(piece) ? maps_.back() : maps_.front(), buffer, places); });
      tma_store_commit();
    });
  }

 private:
  static constexpr int vector = vector_bytes / sizeof(C);

  /// How a piece lies in registers and in its buffer. All pieces of one width share it, which shortens the trace.
  struct Form {
    Form(int columns, bool by_columns)
        : step(std::gcd(columns, 16)),
          warp(make_tiled_mma(make_mma_atom<half_t>(), {}, {rows_per_warp, step, _})),
          held(make_layout(warp.get_slice(0).partition_C(make_identity_tensor({rows_per_warp, columns})).shape())),
          buffer(buffer_layout({rows_per_warp, columns}, by_columns)) {
      if constexpr (sizeof(C) == 2)
        matrices.emplace(make_tiled_copy_C(make_copy_atom<C>(StMatrix{step / 4, by_columns}), warp));
    }

    /// Only rows whose length is a power of two can be swizzled.
    static ComposedLayout buffer_layout(const Shape& shape, bool by_columns) {
      if (by_columns) return swizzled_layout<C>(Major::MN, shape);
      if (std::has_single_bit(static_cast<unsigned>(size<1>(shape).value())))
        return swizzled_layout<C>(Major::K, shape);
      return make_layout(shape, LayoutRight{});
    }

    void stage(const Tensor<C>& registers, const Tensor<C>& to) const {
      if (!matrices) return copy(registers, warp.get_slice(lane_idx()).partition_C(to));
      const ThrCopy mine = matrices->get_slice(lane_idx());
      copy(*matrices, mine.retile(registers), mine.partition_D(to));
    }

    int step;  ///< The columns of one stmatrix.
    TiledMma warp;
    Layout held;
    ComposedLayout buffer;
    std::optional<TiledCopy> matrices;  ///< The copy by stmatrix, which only elements of 16 bits have.
  };

  [[nodiscard]] const Form& form_of(int piece) const { return is_narrower(piece) ? forms_.back() : forms_.front(); }
  [[nodiscard]] int contiguous_mode() const { return by_columns_ ? 0 : 1; }
  [[nodiscard]] Index run_length() const { return size(out_.shape()[contiguous_mode()]); }
  [[nodiscard]] bool is_narrower(int piece) const { return pieces_.columns(piece) < pieces_.columns(0); }

  /// The part of the output that TMA may store. TMA refuses an empty tensor, but none is stored through it then.
  [[nodiscard]] Tensor<C> whole_vectors() const {
    if (config_.alignment == OutputAlignment::Vectors) return out_;
    std::vector<Tuple> extents{out_.shape().modes().begin(), out_.shape().modes().end()};
    extents[contiguous_mode()] = max(run_length() / vector, 1) * vector;
    return make_tensor(out_.data(), Layout{Shape{extents}, out_.stride()});
  }

  [[nodiscard]] Condition suits_tma(int piece, const StorePlace& to) const {
    if (maps_.empty()) return false;
    const Index row_end = to.corner[0].index() + rows_per_warp;
    const Index column_end = to.corner[1].index() + pieces_.first(piece) + pieces_.columns(piece);
    const Condition has_whole_vectors =
        config_.alignment == OutputAlignment::Vectors
            ? Condition{true}
            : run_length() % vector == 0 || (by_columns_ ? row_end : column_end) <= run_length();
    return has_whole_vectors && (to.end_row ? row_end <= *to.end_row : Condition{true}) &&
           (to.end_column ? column_end <= *to.end_column : Condition{true});
  }

  /// Neighbouring lanes take neighbouring elements of the output.
  void store_by_threads(const Tensor<C>& buffer, const Coord& corner, const StorePlace& to) const {
    const auto room = [&](int mode) {
      const std::optional<Index>& limit = mode == 0 ? to.end_row : to.end_column;
      const Index end = limit ? min(*limit, size(out_.shape()[mode])) : size(out_.shape()[mode]);
      return clamp(end - corner[mode].index(), 0, size(buffer.shape()[mode]));
    };
    const int along = contiguous_mode();
    const int across = 1 - along;
    const auto from = select(buffer, {along, across});
    const auto into = make_tensor(domain_offset(corner, out_).data(),
                                  Layout{product_each(from.shape()), select(out_.stride(), {along, across})});
    const auto length = static_cast<int>(size<0>(from).value());
    const int lanes = std::min(static_cast<int>(std::bit_ceil<unsigned>(length)), warp_size);
    // Where TMA stores most pieces, the code for the rest is kept short.
    const int runs_in_flight = maps_.empty() || to.end_column ? 4 : 1;
    for (auto run : range(lane_idx() / lanes, room(across), warp_size / lanes).unroll(runs_in_flight)) {
      for (int first = 0; first < length; first += lanes) {
        const Index i = first + lane_idx() % lanes;
        const Value<C> element = from(min(i, length - 1), run);
        if_(i < room(along), [&] { into(i, run) = element; });
      }
    }
  }

  void await(int pending) const {
    if (maps_.empty()) return;
    tma_store_wait_read(pending);
    sync_warp();
  }

  Tensor<C> out_;
  AccumulatorStoreConfig config_;
  StorePieces pieces_;
  bool by_columns_;
  std::vector<Form> forms_;       ///< The form of a whole piece, and that of a narrower last one.
  std::vector<TmaCopy<C>> maps_;  ///< A tensor map for each form. Without TMA there are none.
};

}  // namespace cutejit
