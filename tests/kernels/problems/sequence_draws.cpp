#include "kernels/problems/sequence_draws.hpp"

#include <cmath>
#include <numeric>

namespace test::problems {
namespace {

using namespace cutejit;
using enum Arrangement;

std::vector<int> starts_of(const std::vector<int>& lengths, int first) {
  std::vector<int> starts{first};
  for (const int length : lengths) starts.push_back(starts.back() + length);
  return starts;
}

}  // namespace

DrawnSequences::DrawnSequences(Problem& p, bool may_be_paged, Number work)
    : groups(p.integer(1, p.by_scale(2, 4, 8))),
      heads(groups * p.pick({1, 1, 2, 3, 4})),
      size(p.chance(0.7) ? p.pick({32, 64, 64, 96, 128, 128, 192, 256}) : p.extent(280)),
      p_(p),
      of_queries_(p.pick({Whole, Packed})),
      of_keys_(may_be_paged && p.chance(0.4) ? Paged : p.pick({Whole, Padded, Packed})),
      causal_(p.chance(0.4)) {
  size = std::max<Number>(p.is_tidy() ? round_up(size, 16) : size, 1);
  draw_lengths(work);
  if (p.chance(0.3)) before_ = p.extent(most_keys_);
  if (p.chance(0.15)) after_ = p.extent(most_keys_);
  if (of_keys_ == Paged) draw_pages();
  if (p.chance(0.25) && most_queries_ > 0 && most_keys_ > 0) {
    mask_ = {static_cast<int>(p.extent(most_keys_) + 1),
             static_cast<int>(p.pick({0, 1}) * p.extent(most_keys_)),
             p.pick({0, 0, 70}),
             p.pick({0, 0, 50}),
             p.pick({0, 0, 130, 256}),
             p.pick({0, 0, 128, 300})};
    p.note("documents of {} + {} * head + {} * sequence, with a prefix of {}, from query {} and key {}", mask_->width,
           mask_->per_head, mask_->per_sequence, mask_->prefix, mask_->first_query, mask_->first_key);
  }
  constexpr std::array names{"whole", "padded", "packed", "paged"};
  p.note("{} queries {}", names[static_cast<int>(of_queries_)], join(queries, ","));
  p.note("{} keys {}", names[static_cast<int>(of_keys_)], join(keys, ","));
  p.note("{}a window of {} before and {} after", causal_ ? "causal, " : "", before_.value_or(-1), after_.value_or(-1));
}

void DrawnSequences::draw_lengths(Number work) {
  const Number count = p_.integer(1, p_.chance(0.1) ? 40 : p_.by_scale(3, 12, 64));
  const Number area = std::max<Number>(work / (count * heads * size), 4);
  const Number longest = p_.by_scale(700, 20'000, 1 << 18);
  most_queries_ = p_.extent(p_.chance(0.4) ? 4 : std::min(static_cast<Number>(std::sqrt(area)), longest));
  most_keys_ = p_.extent(std::min(area / std::max<Number>(most_queries_, 16), longest));
  for (Number i = 0; i < count; ++i) {
    const auto length = [&](Arrangement how, Number most) {
      return static_cast<int>(how == Whole ? most : p_.chance(0.1) ? 0 : std::min(p_.extent(most), most));
    };
    queries.push_back(length(of_queries_, most_queries_));
    keys.push_back(length(of_keys_, most_keys_));
  }
  query_starts_ = starts_of(queries, 0);
  key_starts_ = starts_of(keys, p_.pick({0, 0, 5}));
}

void DrawnSequences::draw_pages() {
  page_size_ = p_.pick({1, 5, 8, 16, 16, 48, 64, 256});
  const Number per_sequence = ceil_div(most_keys_, page_size_);
  most_keys_ = per_sequence * page_size_;
  // What must not be looked up is far out of range.
  pages_.assign(keys.size() * per_sequence, 1 << 30);
  std::vector<Number> used;
  for (Number s = 0; s < std::ssize(keys); ++s) {
    for (Number i = first_seen(s, 0) / page_size_; i < ceil_div(keys[s], page_size_); ++i)
      used.push_back(s * per_sequence + i);
  }
  for (Number i = 1; i < std::ssize(used); ++i) std::swap(used[i], used[p_.integer(0, i)]);
  for (const Number place : used) pages_[place] = static_cast<int>(page_count_++);
  ++page_count_;
}

Extents DrawnSequences::shape_of_q() const {
  return of_queries_ == Packed ? Extents{1, heads, query_starts_.back(), size}
                               : Extents{std::ssize(queries), heads, most_queries_, size};
}

Extents DrawnSequences::shape_of_k() const {
  constexpr int spare_rows = 3;
  if (of_keys_ == Paged) return {page_count_, groups, page_size_, size};
  return of_keys_ == Packed ? Extents{1, groups, key_starts_.back() + spare_rows, size}
                            : Extents{std::ssize(keys), groups, most_keys_, size};
}

void DrawnSequences::poison_spare_rows(Buffer& x) const {
  if (!p_.has_memory()) return;
  const Number rows = x.shape()[2];
  std::vector<bool> is_used(x.shape()[0] * rows);
  for (Number s = 0; s < std::ssize(keys); ++s) {
    for (Number key = of_keys_ == Paged ? first_seen(s, 0) / page_size_ * page_size_ : 0; key < keys[s]; ++key)
      is_used[row_of_key(s, 0, key)[0] * rows + row_of_key(s, 0, key)[2]] = true;
  }
  for (Number i = 0; i < std::ssize(is_used); ++i) {
    for (Number j = 0; !is_used[i] && j < groups * size; ++j) x.set({i / rows, j / size, i % rows, j % size}, NAN);
  }
}

kernels::AttentionCall DrawnSequences::call() const {
  kernels::AttentionCall call{.causal = causal_, .keys_before = before_, .keys_after = after_};
  if (of_queries_ == Packed) call.sequences.query_starts = to_device(query_starts_);
  if (of_keys_ == Packed) call.sequences.key_starts = to_device(key_starts_);
  if (of_keys_ == Padded || of_keys_ == Paged) call.sequences.key_lengths = to_device(keys);
  if (of_keys_ == Paged) call.sequences.pages = to_device(pages_, {std::ssize(keys), most_keys_ / page_size_});
  if (!mask_) return call;

  const auto shows = [](const kernels::ScorePlace& at, Int32 width, Int32 prefix, Int32 per_head, Int32 per_sequence,
                        Int32 first_query, Int32 first_key) {
    const Int32 own = width + per_head * at.head + per_sequence * at.batch;
    return at.query >= first_query && at.key >= first_key &&
           (at.key < prefix || Int32{at.key} / own == Int32{at.query} / own);
  };
  // A problem that is only assembled needs no more than the types of the mask's arrays.
  const auto extent = [&](Number n) { return p_.has_memory() ? n : 1; };
  call.mask =
      kernels::make_attention_mask(kernels::fuse(shows, mask_->width, mask_->prefix, mask_->per_head,
                                                 mask_->per_sequence, mask_->first_query, mask_->first_key),
                                   {mask_->per_sequence > 0 ? std::ssize(keys) : 1, mask_->per_head > 0 ? heads : 1,
                                    extent(most_queries_), extent(most_keys_)});
  call.mask->queries = most_queries_;
  call.mask->keys = most_keys_;
  return call;
}

DrawnSequences::Query DrawnSequences::query_at(const Place& row) const {
  if (of_queries_ != Packed) return {row[0], row[1], row[2]};
  const Number sequence = std::ranges::upper_bound(query_starts_, row[2]) - query_starts_.begin() - 1;
  return {sequence, row[1], row[2] - query_starts_[sequence]};
}

Place DrawnSequences::row_of(const Query& q) const {
  return of_queries_ == Packed ? Place{0, q.head, query_starts_[q.sequence] + q.query}
                               : Place{q.sequence, q.head, q.query};
}

std::vector<SeenKey> DrawnSequences::keys_of(const Query& q) const {
  std::vector<SeenKey> seen;
  for (Number key = 0; key < keys[q.sequence]; ++key) {
    if (sees(q, key)) seen.push_back({key, row_of_key(q.sequence, q.head / (heads / groups), key)});
  }
  return seen;
}

std::optional<std::pair<Number, Number>> DrawnSequences::key_at(const Place& row) const {
  for (Number s = 0; s < std::ssize(keys); ++s) {
    const Place first = row_of_key(s, 0, 0);
    if (row[0] == first[0] && row[2] >= first[2] && row[2] < first[2] + keys[s]) return std::pair{s, row[2] - first[2]};
  }
  return std::nullopt;
}

Place DrawnSequences::row_of_key(Number sequence, Number group, Number key) const {
  if (of_keys_ == Paged) return {pages_[(sequence * most_keys_ + key) / page_size_], group, key % page_size_};
  return of_keys_ == Packed ? Place{0, group, key_starts_[sequence] + key} : Place{sequence, group, key};
}

Number DrawnSequences::first_seen(Number sequence, Number query) const {
  return before_ ? std::max<Number>(query + keys[sequence] - queries[sequence] - *before_, 0) : 0;
}

bool DrawnSequences::sees(const Query& q, Number key) const {
  const Number beyond_own = key - (q.query + keys[q.sequence] - queries[q.sequence]);
  if (key < first_seen(q.sequence, q.query) || (causal_ && beyond_own > 0) || (after_ && beyond_own > *after_))
    return false;
  if (!mask_) return true;
  if (q.query < mask_->first_query || key < mask_->first_key) return false;
  const Number width = mask_->width + mask_->per_head * q.head + mask_->per_sequence * q.sequence;
  return key < mask_->prefix || key / width == q.query / width;
}

}  // namespace test::problems
