// Cluster launch control, on the GPU.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail::lowered {

inline void lower(GpuLowering& gpu, const inst::TryCancel& request) {
  gpu.ptx(
      fmt::format("clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes{}.b128 [$0], [$1];",
                  request.to_all_blocks ? ".multicast::cluster::all" : ""),
      {}, {gpu.value(request.answer), gpu.value(request.barrier)});
}

/// `query` is the end of an instruction's name, and its results.
inline Values query_answer(GpuLowering& gpu, const inst::CancelAnswer& answer, std::string_view query,
                           const Types& results) {
  return gpu.ptx(
      fmt::format("{{ .reg .b128 answer; mov.b128 answer, {{{}}}; clusterlaunchcontrol.query_cancel.{}, answer; }}",
                  placeholders(results.size(), 2), query),
      results, {gpu.value(answer.low), gpu.value(answer.high)});
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::WasCancelled& query) {
  return query_answer(gpu, query.answer, "is_canceled.pred.b128 $0", {gpu.ir().getInt1Ty()}).front();
}

inline Values lower(GpuLowering& gpu, const inst::CancelledBlock& query) {
  return query_answer(gpu, query.answer, "get_first_ctaid.v4.b32.b128 {$0, $1, $2, _}",
                      Types(3, gpu.ir().getInt32Ty()));
}

}  // namespace cutejit::detail::lowered
