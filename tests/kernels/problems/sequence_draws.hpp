// Drawing the sequences of an attention problem, and what each of their queries sees.
#pragma once

#include "kernels/problems/references.hpp"

namespace test::problems {

/// How the rows of the sequences lie in a tensor.
enum class Arrangement : std::uint8_t {
  Whole,   ///< Each batch is one sequence.
  Padded,  ///< Likewise, but a sequence may be shorter.
  Packed,  ///< One after another, in one batch.
  Paged,
};

/// Sequences of any lengths and arrangement, with a window or a mask or both or neither.
class DrawnSequences {
 public:
  /// `work` is the budget for the product of the numbers of sequences, heads, queries and keys and the head size.
  DrawnSequences(Problem& p, bool may_be_paged, Number work);

  [[nodiscard]] Extents shape_of_q() const;
  [[nodiscard]] Extents shape_of_k() const;

  /// Fills the rows of K or V that belong to no sequence with NaN.
  void poison_spare_rows(Buffer& x) const;

  /// The call's causal flag, sequences, window and mask.
  [[nodiscard]] cutejit::kernels::AttentionCall call() const;

  /// A query of one sequence.
  struct Query {
    Number sequence;
    Number head;
    Number query;
  };
  /// The query that a row of Q holds.
  [[nodiscard]] Query query_at(const Place& row) const;
  /// Where a query lies in Q.
  [[nodiscard]] Place row_of(const Query& query) const;
  /// The keys that it sees.
  [[nodiscard]] std::vector<SeenKey> keys_of(const Query& query) const;

  /// The sequence and the key that a row of K holds, if any. It is not for pages.
  [[nodiscard]] std::optional<std::pair<Number, Number>> key_at(const Place& row) const;
  /// Whether a query sees a key of its sequence.
  [[nodiscard]] bool sees(const Query& query, Number key) const;

  Number groups;
  Number heads;
  Number size;
  std::vector<int> queries;  ///< Of each sequence.
  std::vector<int> keys;     ///< Of each sequence.

 private:
  void draw_lengths(Number work);
  void draw_pages();
  [[nodiscard]] Place row_of_key(Number sequence, Number group, Number key) const;
  [[nodiscard]] Number first_seen(Number sequence, Number query) const;

  /// Documents of `width` tokens, which see themselves and a common prefix. The width grows with the head and sequence.
  struct Documents {
    int width;
    int prefix;
    int per_head;
    int per_sequence;
    int first_query;  ///< The queries before this one see nothing.
    int first_key;    ///< The keys before this one are seen by none.
  };

  Problem& p_;
  Arrangement of_queries_;
  Arrangement of_keys_;
  bool causal_;
  std::optional<Number> before_;
  std::optional<Number> after_;
  std::optional<Documents> mask_;
  Number most_queries_ = 0;
  Number most_keys_ = 0;
  std::vector<int> query_starts_;
  std::vector<int> key_starts_;
  Number page_size_ = 0;
  Number page_count_ = 0;
  std::vector<int> pages_;
};

}  // namespace test::problems
