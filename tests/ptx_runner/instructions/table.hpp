// The instructions that the runner knows. To add one, write a function that reads its modifiers and operands from a
// Decoder and returns its Action, and list it at the end of the file of its family.
#pragma once

#include "decoder.hpp"

namespace ptx_runner {

/// Each name is the start of an opcode, such as "mbarrier.arrive". The longest that fits a statement is used.
using Instructions = std::map<std::string_view, Action (*)(Decoder&)>;

Instructions integer_instructions();
Instructions bit_instructions();
Instructions comparison_instructions();
Instructions conversion_instructions();
Instructions move_instructions();
Instructions atomic_instructions();
Instructions control_instructions();
Instructions warp_instructions();
Instructions barrier_instructions();
Instructions mbarrier_instructions();
Instructions async_copy_instructions();
Instructions tensor_copy_instructions();
Instructions matrix_move_instructions();
Instructions warp_mma_instructions();
Instructions tensor_memory_instructions();
Instructions tensor_mma_instructions();
Instructions launch_control_instructions();

/// These share names such as "add" with the others, and are chosen when a statement has a floating-point type.
Instructions float_instructions();

Action decode_instruction(Decoder& in);

/// The action of an instruction that has nothing to do in a functional model.
inline Action no_effect() {
  return [](Warp& /*warp*/, Mask /*lanes*/) {};
}

}  // namespace ptx_runner
