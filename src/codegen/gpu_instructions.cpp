// Sends each instruction of a kernel to its function `lower`, which returns its result, its results, or nothing.
#include "codegen/instructions/arithmetic.hpp"
#include "codegen/instructions/async_copy.hpp"
#include "codegen/instructions/atomic.hpp"
#include "codegen/instructions/barrier.hpp"
#include "codegen/instructions/foreign.hpp"
#include "codegen/instructions/launch_control.hpp"
#include "codegen/instructions/matrix.hpp"
#include "codegen/instructions/mbarrier.hpp"
#include "codegen/instructions/memory.hpp"
#include "codegen/instructions/message.hpp"
#include "codegen/instructions/pairs.hpp"
#include "codegen/instructions/registers.hpp"
#include "codegen/instructions/tcgen05.hpp"
#include "codegen/instructions/tensor_map.hpp"
#include "codegen/instructions/tensor_memory.hpp"
#include "codegen/instructions/thread.hpp"
#include "codegen/instructions/timeline.hpp"
#include "codegen/instructions/tma.hpp"
#include "codegen/instructions/warp.hpp"
#include "codegen/instructions/wgmma.hpp"

#include <llvm/Support/SaveAndRestore.h>

namespace cutejit::detail {
namespace {

template <class X>
concept Lowered = requires(GpuLowering& target, const X& instruction) { lowered::lower(target, instruction); };

}  // namespace

void GpuLowering::lower_instruction(NodeId id) {
  const llvm::SaveAndRestore current{current_, id};
  // The assembler may move the meeting of lanes that a barrier implies above an atomic store. If that store frees a
  // lock for another lane, the warp hangs. A meeting that is written out stays in its place.
  if (stores_atomically_ && traits_of(node()).party == Party::Warp) nvvm("bar.warp.sync", {ir_.getInt32(all_lanes)});
  visit(node(), [&]<class X>([[maybe_unused]] const X& instruction) {
    if constexpr (KernelInstruction<X>) {
      static_assert(Lowered<X>, "each instruction needs a function `lower` in codegen/instructions/");
      using Outcome = decltype(lowered::lower(*this, instruction));
      if constexpr (std::is_void_v<Outcome>) {
        lowered::lower(*this, instruction);
      } else if constexpr (std::same_as<Outcome, OneOrSeveral>) {
        std::visit([&](const auto& outcome) { this->define(id, outcome); }, lowered::lower(*this, instruction));
      } else {
        define(id, lowered::lower(*this, instruction));
      }
    }
  });
}

}  // namespace cutejit::detail
