#include "graph/graph.hpp"

#include <algorithm>

namespace cutejit::detail {
namespace {

using enum Effect;
using enum Place;

constexpr int many = 32;

constexpr auto table = std::to_array<OpInfo>({
    {Op::Const, "const", Pure, Anywhere, 0, 0},
    {Op::Param, "param", Pure, Anywhere, 0, 0},
    {Op::Result, "result", Reads, Anywhere, 1, 1},
    {Op::Assume, "assume", Pure, Anywhere, 1, 1},
    {Op::Add, "add", Pure, Anywhere, 2, 2},
    {Op::Sub, "sub", Pure, Anywhere, 2, 2},
    {Op::Mul, "mul", Pure, Anywhere, 2, 2},
    {Op::MulHigh, "mul_high", Pure, Anywhere, 2, 2},
    {Op::Div, "div", Pure, Anywhere, 2, 2},
    {Op::Rem, "rem", Pure, Anywhere, 2, 2},
    {Op::Min, "min", Pure, Anywhere, 2, 2},
    {Op::Max, "max", Pure, Anywhere, 2, 2},
    {Op::And, "and", Pure, Anywhere, 2, 2},
    {Op::Or, "or", Pure, Anywhere, 2, 2},
    {Op::Xor, "xor", Pure, Anywhere, 2, 2},
    {Op::Shl, "shl", Pure, Anywhere, 2, 2},
    {Op::Shr, "shr", Pure, Anywhere, 2, 2},
    {Op::Eq, "eq", Pure, Anywhere, 2, 2},
    {Op::Ne, "ne", Pure, Anywhere, 2, 2},
    {Op::Lt, "lt", Pure, Anywhere, 2, 2},
    {Op::Le, "le", Pure, Anywhere, 2, 2},
    {Op::Neg, "neg", Pure, Anywhere, 1, 1},
    {Op::Fma, "fma", Pure, Anywhere, 3, 3},
    {Op::Select, "select", Pure, Anywhere, 3, 3},
    {Op::Convert, "convert", Pure, Anywhere, 1, 1},
    {Op::Bitcast, "bitcast", Pure, Anywhere, 1, 1},
    {Op::Math, "math", Pure, Anywhere, 1, 2},
    {Op::Pack, "pack", Pure, Anywhere, 1, 4},
    {Op::Unpack, "unpack", Pure, Anywhere, 1, 1},

    {Op::Variable, "variable", Reads, Anywhere, 0, 0},
    {Op::Read, "read", Reads, Anywhere, 2, 2},
    {Op::Write, "write", Writes, Anywhere, 3, 3},
    {Op::SharedAlloc, "shared_alloc", Reads, Kernel, 0, 0},
    {Op::Advance, "advance", Pure, Anywhere, 2, 2},
    {Op::Load, "load", Reads, Kernel, 1, 1},
    {Op::Store, "store", Writes, Kernel, 2, many},

    {Op::If, "if_", Writes, Anywhere, 1, 1},
    {Op::For, "range", Writes, Anywhere, 3, 3},
    {Op::Induction, "induction", Writes, Anywhere, 0, 0},
    {Op::Loop, "while_", Writes, Anywhere, 0, 0},
    {Op::Break, "break_", Writes, Anywhere, 0, 0},
    {Op::Continue, "continue_", Writes, Anywhere, 0, 0},
    {Op::Return, "return_", Writes, Anywhere, 0, 0},
    {Op::Require, "require", Writes, Anywhere, 1, many},

    {Op::Launch, "launch", Writes, Host, 8, 8},
    {Op::MultiProcessors, "sm_count", Pure, Host, 0, 0},
    {Op::TensorMap, "tensor_map", Reads, Host, 2, 10, 90},

    {Op::Special, "special_register", Pure, Kernel, 0, 0},
    {Op::Barrier, "barrier", Blocking, Kernel, 1, 2},
    {Op::BarrierArrive, "barrier_arrive", Blocking, Kernel, 2, 2},
    {Op::SyncWarp, "sync_warp", Blocking, Kernel, 1, 1},
    {Op::Shuffle, "shuffle", Blocking, Kernel, 4, 4},
    {Op::Elect, "elect_one", Blocking, Kernel, 0, 0, 90},
    {Op::ClusterArrive, "cluster_arrive", Writes, Kernel, 0, 0, 90},
    {Op::ClusterWait, "cluster_wait", Blocking, Kernel, 0, 0, 90},
    {Op::MapShared, "map_shared", Pure, Kernel, 2, 2, 90},
    {Op::SetRegisters, "set_registers", Blocking, Kernel, 0, 0, 90, true},
    {Op::ProxyFence, "fence_proxy_async", Writes, Kernel, 0, 0, 90},

    {Op::MbarrierInit, "mbarrier_init", Writes, Kernel, 2, 2, 90},
    {Op::MbarrierInitFence, "mbarrier_init_fence", Writes, Kernel, 0, 0, 90},
    {Op::MbarrierArrive, "mbarrier_arrive", Writes, Kernel, 1, 2, 90},
    {Op::MbarrierWait, "mbarrier_wait", Blocking, Kernel, 2, 2, 90},

    {Op::TensorMapPrefetch, "tensor_map_prefetch", Writes, Kernel, 1, 1, 90},
    {Op::TmaLoad, "tma_load", Writes, Kernel, 5, 9, 90},
    {Op::TmaStore, "tma_store", Writes, Kernel, 3, 7, 90},
    {Op::BulkCommit, "tma_store_commit", Writes, Kernel, 0, 0, 90},
    {Op::BulkWait, "tma_store_wait", Writes, Kernel, 0, 0, 90},

    {Op::LoadMatrix, "ldmatrix", Blocking, Kernel, 1, 1},
    {Op::StoreMatrix, "stmatrix", Blocking, Kernel, 2, 5, 90},
    {Op::Wgmma, "wgmma", Blocking, Kernel, 4, 7, 90, true},
    {Op::WgmmaFence, "wgmma_fence", Blocking, Kernel, 0, 0, 90, true},
    {Op::WgmmaCommit, "wgmma_commit", Blocking, Kernel, 0, 0, 90, true},
    {Op::WgmmaWait, "wgmma_wait", Blocking, Kernel, 0, 0, 90, true},
});

static_assert(std::ranges::all_of(table, [](const OpInfo& row) { return &row == &table[static_cast<int>(row.op)]; }),
              "the rows follow the order of Op");

}  // namespace

const OpInfo& info(Op op) { return table[static_cast<std::size_t>(op)]; }

std::string_view to_string(MathFunction function) {
  constexpr std::array names{"fabs",  "sqrt",  "rsqrt", "cbrt",  "exp",  "exp2", "expm1", "log",
                             "log2",  "log10", "log1p", "pow",   "sin",  "cos",  "tan",   "asin",
                             "acos",  "atan",  "atan2", "sinh",  "cosh", "tanh", "erf",   "erfc",
                             "floor", "ceil",  "trunc", "round", "rint", "fmod", "hypot", "copysign"};
  return names[static_cast<std::size_t>(function)];
}

int result_count(const Node& node) {
  return node.op == Op::Load || node.op == Op::LoadMatrix ? node.attribute<int>(0) : 0;
}

std::string requirement_message(const Node& node, std::span<const std::uint64_t> values) {
  std::string message = node.text;
  for (const std::uint64_t value : values) {
    const std::size_t hole = message.find("{}");
    if (hole != std::string::npos) message.replace(hole, 2, std::to_string(static_cast<std::int64_t>(value)));
  }
  return message;
}

}  // namespace cutejit::detail
