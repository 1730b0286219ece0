// Keeping out of the code what LLVM's GPU back end or NVIDIA's assembler would compile wrongly. The table in
// docs/contributing.md lists the faults.
#pragma once

#include <string>
#include <string_view>

namespace llvm {
class Module;
}

namespace cutejit::detail {

/// NVIDIA's assembler assumes that a loop's counter never wraps round. Where it does, as in
/// `do --i; while (i < -2U)`, the unrolled loop takes the wrong number of steps. This forbids unrolling a loop unless
/// its counters are certain not to wrap, as that of a `range` is. It also hides such a counter in the loop's test.
void keep_wrapping_loops_rolled(llvm::Module& module);

/// LLVM's back end drops a test that the count of a 64-bit shift is below 64, since the instruction has that test too.
/// But the instruction sees only the count's low 32 bits. This passes each count through inline PTX, which hides the
/// pattern; a mask would not, where the back end knows that it changes nothing in those bits. It runs after the
/// optimiser, which can then still use what is known of the counts.
void hide_shift_counts(llvm::Module& module);

/// LLVM's optimiser does arithmetic in `half` wherever the operands have few enough digits, even if they are beyond its
/// range, as an integer or a `bfloat16` may be. In a kernel that rounds to `half`, this hides where such values come
/// from.
void fence_values_beyond_half(llvm::Module& module);

/// Takes those fences out again, once the optimiser has run.
void remove_arithmetic_fences(llvm::Module& module);

/// `ptx`, with other words for the instructions that the assembler gets wrong. It works on the text, since LLVM forms
/// these instructions only as it emits them. Inline PTX stays as it was written.
std::string without_faulty_instructions(std::string_view ptx);

}  // namespace cutejit::detail
