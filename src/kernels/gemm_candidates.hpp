// The configs that each kind of GEMM has for a problem.
#pragma once

#include <cutejit/kernels/gemm.hpp>

namespace cutejit::detail::ready {

/// How the kernels can get at A or at B.
struct Access {
  /// With `needs_k_major`, an operand that is contiguous along its rows counts as unreadable, and its copy is K-major.
  Access(const kernels::OperandFacts& x, const kernels::GemmProblem& problem, bool needs_k_major = false);

  bool by_tma;      ///< TMA can read it as it is.
  bool by_vectors;  ///< cp.async can read it as it is.
  bool can_pad;     ///< A padded copy is possible, and not too large.
  int finest_tile;  ///< As the B of a wgmma, its tiles have a multiple of this many rows.
};

/// Whether TMA can store all of C.
bool stores_by_tma(const kernels::OperandFacts& c);

/// Every config that is worth a look for a dense or block-scaled problem, in no order.
std::vector<kernels::GemmConfig> dense_configs(const kernels::GemmProblem& problem);

/// The configs of the sm_100 family's kernel, in no order. `pad_a` and `pad_b` say which operands TMA needs a copy of.
std::vector<kernels::GemmConfig> blackwell_configs(const kernels::GemmProblem& problem, bool pad_a, bool pad_b);
/// The configs of `microscaled_gemm`, in no order.
std::vector<kernels::GemmConfig> microscaled_configs(const kernels::GemmProblem& problem);

// These give the likeliest first.
std::vector<kernels::GemmConfig> grouped_candidates(const kernels::GemmProblem& problem);
std::vector<kernels::GemmConfig> int4_candidates(const kernels::GemmProblem& problem);

/// Whether the operands have the numbers of modes that their kind of GEMM needs. If not, the kernel will say so.
bool has_right_ranks(const kernels::GemmProblem& problem);

/// `configs` in the order of their `cycles`, without those for which that is infinite.
std::vector<kernels::GemmConfig> fastest_first(const std::vector<kernels::GemmConfig>& configs,
                                               FunctionRef<double(const kernels::GemmConfig&)> cycles);

}  // namespace cutejit::detail::ready
