#include "instructions/table.hpp"

#include <algorithm>

namespace ptx_runner {
namespace {

Instructions all_but_floats() {
  Instructions all;
  for (const auto family :
       {integer_instructions, bit_instructions, comparison_instructions, conversion_instructions, move_instructions,
        atomic_instructions, control_instructions, warp_instructions, barrier_instructions, mbarrier_instructions,
        async_copy_instructions, tensor_copy_instructions, matrix_move_instructions, warp_mma_instructions,
        tensor_memory_instructions, tensor_mma_instructions, launch_control_instructions})
    all.merge(family());
  return all;
}

bool is_float_type(std::string_view word) {
  const std::optional<Type> type = type_named(word);
  return type && type->format != nullptr;
}

}  // namespace

Action decode_instruction(Decoder& in) {
  static const Instructions floats = float_instructions();
  static const Instructions others = all_but_floats();
  const std::vector<std::string_view> words = in.modifiers();
  const Instructions& table = floats.contains(words[0]) && std::ranges::any_of(words, is_float_type) ? floats : others;
  for (std::size_t count = words.size(); count > 0; --count) {
    const auto found = table.find({words[0].begin(), words[count - 1].end()});
    if (found == table.end()) continue;
    for (const std::string_view word : std::span{words}.first(count)) in.has(word);
    return found->second(in);
  }
  fail("this instruction is not supported");
}

}  // namespace ptx_runner
