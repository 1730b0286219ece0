// Choosing the config of attention's forward pass, and checking the arrays of a call.
#include <cutejit/blocks/accumulator_store.hpp>

#include "kernels/attention_checks.hpp"

namespace cutejit {
namespace {

using namespace detail::ready;
using kernels::AttentionConfig;
using kernels::AttentionProblem;
using kernels::OperandFacts;

constexpr int largest_whole_head = 256;
/// With this many queries in a sequence, three quarters of a wgmma would be empty.
constexpr int most_decoded_queries = wgmma_rows / 4;

/// The sizes of a problem, as far as the host knows them.
struct Sizes {
  explicit Sizes(const AttentionProblem& p)
      : sequences(
            std::max<std::int64_t>(p.sequences.query_starts ? p.sequences.query_starts->size() - 1 : p.q.shape[0], 1)),
        queries(p.sequences.query_starts ? ceil_div(p.q.shape[2], sequences) : p.q.shape[2]),
        keys(p.sequences.pages        ? p.sequences.pages->size() / sequences * p.k.shape[2]
             : p.sequences.key_starts ? ceil_div(p.k.shape[2], sequences)
                                      : p.k.shape[2]),
        heads(p.q.shape[1]),
        heads_in_tile(p.masked ? 1 : std::max<std::int64_t>(heads / std::max<std::int64_t>(p.k.shape[1], 1), 1)),
        has_key_lengths(p.sequences.key_starts || p.sequences.key_lengths),
        has_lists(has_key_lengths || p.sequences.query_starts || p.masked) {}

  /// The tiles of this many queries of one head.
  [[nodiscard]] std::int64_t tiles(int tile_queries) const {
    return ceil_div(queries, tile_queries) * sequences * heads;
  }

  std::int64_t sequences;
  std::int64_t queries;  ///< Of a sequence, on average.
  std::int64_t keys;     ///< That a sequence has room for, on average.
  std::int64_t heads;
  std::int64_t heads_in_tile;  ///< Of the portable kernel.
  bool has_key_lengths;
  bool has_lists;  ///< The kernel looks up its sequences or the cells of a mask.
};

/// The most keys for which a consumer does not spill. A modifier needs registers of its own, and the assembler was seen
/// to spend more on it in a block with one consumer. With lists or a window, the producer keeps more registers.
int keys_for_registers(const AttentionConfig& config, bool modified, bool has_lists) {
  using ByHeadSize = std::array<int, 4>;  // Up to 64, 128, 192 and 256.
  constexpr ByHeadSize plain{128, 128, 96, 80};
  constexpr ByHeadSize with_lists{128, 128, 64, 32};
  constexpr ByHeadSize modified_in_turns{128, 96, 64, 32};
  constexpr ByHeadSize modified_alone{96, 64, 48, 32};
  constexpr ByHeadSize modified_with_lists{64, 64, 32, 16};
  const ByHeadSize& most = !modified              ? (has_lists ? with_lists : plain)
                           : has_lists            ? modified_with_lists
                           : config.consumers > 1 ? modified_in_turns
                                                  : modified_alone;
  return most[(config.size - 1) / 64];
}

/// The most keys for which the tiles of Q, K and V, and the buffers of O, fit in shared memory.
int keys_that_fit(const AttentionConfig& config) {
  const int row_bytes = config.size * 2;
  const int room = hopper_tile_bytes - config.consumers * (config.query_stages * consumer_queries(config) * row_bytes +
                                                           warps_per_warpgroup * StorePieces::buffer_bytes);
  return room / (2 * config.stages * row_bytes) / 16 * 16;
}

/// A tile of at most `most` keys that leaves little of the last one empty. Under a band, the tiles of queries see
/// different lengths. Only short sequences count, since each size of tile is a kernel to compile.
int keys_for_length(int most, std::int64_t keys, bool is_band) {
  constexpr int most_tiles = 3;
  const std::int64_t tiles = ceil_div(keys, most);
  if (tiles == 0 || tiles > (is_band ? 1 : most_tiles)) return most;
  constexpr int step = 32;
  return static_cast<int>(std::min<std::int64_t>(round_up(ceil_div(keys, tiles), step), most));
}

/// Tiles are as large as registers and shared memory allow, unless that would leave SMs idle.
AttentionConfig for_hopper(const AttentionProblem& p, const Sizes& s, AttentionConfig config) {
  const auto fills_gpu = [&](int consumers) {
    return s.queries > wgmma_rows * (consumers - 1) && s.tiles(wgmma_rows * consumers) * 4 >= p.sm_count * 3;
  };
  const bool may_have_three = config.size <= 64 && !p.modified && !s.has_lists && s.queries >= 1024;
  config.consumers = may_have_three && fills_gpu(3) ? 3 : fills_gpu(2) ? 2 : 1;
  const bool is_busy = p.modified || (p.masked && p.sequences.pages);
  config.tile_keys = std::min(keys_for_registers(config, is_busy, s.has_lists || p.windowed), keys_that_fit(config));
  if (s.has_lists) config.tile_keys = static_cast<int>(std::bit_floor<unsigned>(config.tile_keys));
  if (!s.has_lists) config.tile_keys = keys_for_length(config.tile_keys, s.keys, p.causal || p.windowed);
  return config;
}

/// Two tiles of queries take turns, if tensor memory holds both and they fill the GPU.
AttentionConfig for_blackwell(const AttentionProblem& p, const Sizes& s, AttentionConfig config) {
  constexpr int most_keys = 128;
  config.tcgen05 = true;
  const bool fills_gpu = s.queries > tmem_lanes && s.tiles(2 * tmem_lanes) * 4 >= p.sm_count * 3;
  config.consumers = 2 * (config.size + most_keys) <= tmem_columns && !p.masked && fills_gpu ? 2 : 1;
  config.tile_keys = static_cast<int>(
      std::bit_floor<unsigned>(std::min(p.modified ? most_keys / 2 : most_keys, keys_that_fit(config))));
  return config;
}

AttentionConfig for_mma_sync(const AttentionProblem& p, const Sizes& s, AttentionConfig config) {
  const std::int64_t head_size = p.q.shape[3];
  const std::int64_t rows = s.queries * s.heads_in_tile;
  // Only Hopper and the sm_100 family are known to have the shared memory for a third stage, or for a whole head of
  // over 128.
  const bool may_be_wide =
      (p.hopper || p.tcgen05) && head_size <= largest_whole_head && s.queries <= most_decoded_queries;
  config.size = head_size <= 64 ? 64 : head_size > 128 && may_be_wide ? 256 : 128;
  if (head_size <= config.size) config.tile_rows = rows <= 16 || config.size == 256 ? 16 : rows <= 32 ? 32 : 64;
  if ((p.hopper || p.tcgen05) && config.tile_rows < 64 && p.k.element_bytes == 2)
    config.stages = config.size == 64 ? 4 : 3;

  // Where only the device knows the lengths, one long sequence may outlast several waves of short ones.
  constexpr std::int64_t least_keys = 256;
  const std::int64_t blocks = ceil_div(rows, config.tile_rows) * s.sequences * s.heads / s.heads_in_tile;
  config.split_keys = s.keys >= least_keys && blocks <= p.sm_count * (s.has_key_lengths ? 8 : 1);
  return config;
}

/// Whether most of Hopper's tiles would be empty, or most of its SMs idle for long.
bool has_few_queries(const AttentionProblem& p, const Sizes& s) {
  constexpr std::int64_t many_keys = 1024;
  return s.queries <= most_decoded_queries ||
         (s.tiles(wgmma_rows) * 3 < p.sm_count && s.keys >= many_keys && p.q.shape[3] <= 128);
}

}  // namespace

AttentionConfig kernels::choose_attention(const AttentionProblem& p) {
  const std::array all{&p.q, &p.k, &p.v, &p.o};
  AttentionConfig config{.causal = p.causal};
  if (!std::ranges::all_of(all, [](const OperandFacts* x) { return x->shape.size() == 4; })) return config;
  config.aligned = std::ranges::all_of(all, [](const OperandFacts* x) { return has_aligned_rows(*x); });
  const Sizes sizes{p};
  constexpr int least_page_run = 8;
  config.tma = (p.hopper || p.tcgen05) && config.aligned && p.q.shape[3] <= largest_whole_head &&
               p.k.type == p.q.type && std::ranges::all_of(all, [](const OperandFacts* x) { return fits_tma(*x); }) &&
               sizes.keys < longest_for_tma && (!p.sequences.pages || p.k.shape[2] % least_page_run == 0) &&
               !has_few_queries(p, sizes);
  if (!config.tma) return for_mma_sync(p, sizes, config);
  config.size = static_cast<int>(round_up(p.q.shape[3], 32));
  config = p.tcgen05 ? for_blackwell(p, sizes, config) : for_hopper(p, sizes, config);
  config.query_stages = 2;
  if (keys_that_fit(config) < config.tile_keys) config.query_stages = 1;
  if (p.sequences.pages) config.page_run = static_cast<int>(std::gcd(p.k.shape[2], config.tile_keys));
  return config;
}

std::pair<AttentionConfig, float> detail::plan_attention(AttentionProblem problem, const kernels::AttentionCall& call,
                                                         Device device) {
  problem.hopper = targets_hopper(device);
  problem.tcgen05 = targets_tcgen05(device, problem.q.type);
  problem.sm_count = device.sm_count();
  problem.sequences = call.sequences;
  problem.windowed = call.keys_before.has_value();
  problem.masked = call.mask.has_value();
  AttentionConfig config = call.config ? *call.config : choose_attention(problem);
  config.causal = call.causal;
  return {config, scale_of(call, problem.q)};
}

void detail::check_attention_overlaps(const AttentionConfig& config, const kernels::AttentionCall& call,
                                      const ArrayInfo& q, const ArrayInfo& o,
                                      std::initializer_list<KernelInput> others) {
  const auto check_inputs = [&](const char* name, const ArrayInfo& output, Sharing with_queries) {
    check_overlaps(name, output, {{"Q", q, with_queries}});
    check_overlaps(name, output, others);
    check_apart_from_sequences(name, output, call.sequences);
  };
  // O can replace Q if no other block loads the queries that a block writes over.
  const bool takes_whole_heads = config.tma || (q.shape.size() == 4 && q.shape[3] <= config.size);
  check_inputs("O", o, takes_whole_heads && !call.sequences.query_starts ? Sharing::SameElements : Sharing::None);
  if (!call.log_sums) return;
  check_inputs("`log_sums`", info_of(*call.log_sums), Sharing::None);
  check_overlaps("O", o, {{"`log_sums`", *call.log_sums}});
}

}  // namespace cutejit
