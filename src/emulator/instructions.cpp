// Sends each instruction of a kernel to its function `emulate`. That takes one thread, or, if the description gives the
// instruction a party, the whole group and any member of it.
#include "emulator/instructions.hpp"

#include "emulator/instructions/arithmetic.hpp"
#include "emulator/instructions/async_copy.hpp"
#include "emulator/instructions/atomic.hpp"
#include "emulator/instructions/barrier.hpp"
#include "emulator/instructions/foreign.hpp"
#include "emulator/instructions/launch_control.hpp"
#include "emulator/instructions/matrix.hpp"
#include "emulator/instructions/mbarrier.hpp"
#include "emulator/instructions/memory.hpp"
#include "emulator/instructions/message.hpp"
#include "emulator/instructions/pairs.hpp"
#include "emulator/instructions/registers.hpp"
#include "emulator/instructions/tcgen05.hpp"
#include "emulator/instructions/tensor_map.hpp"
#include "emulator/instructions/tensor_memory.hpp"
#include "emulator/instructions/thread.hpp"
#include "emulator/instructions/timeline.hpp"
#include "emulator/instructions/tma.hpp"
#include "emulator/instructions/warp.hpp"
#include "emulator/instructions/wgmma.hpp"

namespace cutejit::detail {
namespace {

template <class X>
concept Executed = KernelInstruction<X> && !CompiledForEmulator::contains<X>;

template <class X>
concept EmulatedAlone = requires(Thread& thread, const X& instruction) { emulated::emulate(thread, instruction); };

template <class X>
concept EmulatedTogether =
    requires(Group group, Thread& any, const X& instruction) { emulated::emulate(group, any, instruction); };

}  // namespace

void execute_alone(Thread& thread) {
  // Generated code accesses variables by itself, and reports only those that are the accumulator of a wgmma.
  if (const auto access = variable_access(*thread.node)) return emulated::touch_accumulator(thread, *access);
  visit(*thread.node, [&]<class X>([[maybe_unused]] const X& instruction) {
    if constexpr (Executed<X> && !X::traits.is_collective()) {
      static_assert(EmulatedAlone<X>, "each instruction needs a function `emulate` in emulator/instructions/");
      emulated::emulate(thread, instruction);
    }
  });
}

void execute_together(Group group, Thread& any) {
  visit(*any.node, [&]<class X>([[maybe_unused]] const X& instruction) {
    if constexpr (Executed<X> && X::traits.is_collective()) {
      static_assert(EmulatedTogether<X>, "each instruction needs a function `emulate` in emulator/instructions/");
      emulated::emulate(group, any, instruction);
    }
  });
}

}  // namespace cutejit::detail
