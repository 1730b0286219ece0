// `inspect` and `diff`.
#include "assembler/cubin.hpp"
#include "assembler/toolkit.hpp"
#include "core/files.hpp"
#include "core/format.hpp"
#include "core/support.hpp"
#include "driver/occupancy.hpp"
#include "inspect/listing.hpp"
#include "tool/commands.hpp"

#include <algorithm>
#include <iostream>

namespace cutejit::detail {
namespace {

using Mix = std::map<std::string, int>;

struct Description {
  std::string symbol;
  std::vector<std::pair<std::string, std::string>> facts;
  Mix instructions;
};

/// How often each kernel has each opcode, without its modifiers.
std::map<std::string, Mix> mixes_of(std::string_view sass) {
  std::map<std::string, Mix> mixes;
  for (const ListedLine& listed : list_sass(sass)) {
    if (listed.offset && listed.opcode != "NOP") ++mixes[listed.kernel][listed.opcode];
  }
  return mixes;
}

std::string local_memory_of(const CubinKernel& kernel) {
  if (!kernel.local_bytes) return "not known: the assembler found no bound on its stack";
  return fmt::format("{} bytes{}", *kernel.local_bytes,
                     kernel.has_calls ? ", or more if a function that it calls recurses" : "");
}

Description describe(const Cubin& cubin, const CubinKernel& kernel, const AssumedLaunch& launch) {
  const int threads = kernel.threads != 0 ? kernel.threads : launch.threads;
  const int dynamic = launch.shared_bytes >= 0 ? launch.shared_bytes : kernel.dynamic_shared_bytes.value_or(0);
  const bool knows_dynamic = launch.shared_bytes >= 0 || kernel.dynamic_shared_bytes;
  const int shared = kernel.static_shared_bytes + dynamic;
  const auto occupancy = threads == 0 || !kernel.registers
                             ? std::nullopt
                             : occupancy_of({threads, *kernel.registers, shared, kernel.barriers}, cubin.sm);
  const std::string registers = kernel.registers ? fmt::to_string(*kernel.registers) : "not known";
  // The linker adds the registers, stack and shared memory of the functions that a kernel calls.
  const auto once_linked = [&](const std::string& figure, const std::string& least = "") {
    return cubin.relocatable ? "not known until it is linked" + (least.empty() ? "" : "; at least " + least) : figure;
  };
  return {kernel.symbol,
          {{"target", cubin.arch},
           {"threads", threads == 0 ? "not fixed; give --threads" : fmt::to_string(threads)},
           {"registers", once_linked(registers, kernel.registers ? registers : "")},
           {"spills", fmt::format("{} instructions", kernel.spill_offsets.size())},
           {"local memory", once_linked(local_memory_of(kernel))},
           {"shared memory", once_linked(fmt::format("{} bytes{}", shared, knows_dynamic ? "" : ", plus any --smem"),
                                         shared > 0 ? fmt::format("{} bytes", shared) : "")},
           {"occupancy", once_linked(occupancy ? fmt::format("{}{}", knows_dynamic ? "" : "at most ", *occupancy)
                                               : std::string{"not known"})},
           {"code", fmt::format("{} bytes", kernel.code_bytes)}},
          {}};
}

std::vector<Description> describe(const std::string& path, const AssumedLaunch& launch) {
  std::string bytes;
  Cubin cubin;
  try {
    cubin = read_cubin(bytes = read_file(path));
  } catch (const std::exception& error) {
    throw ArgumentError(fmt::format("cannot read {}: {}", quote(path), error.what()));
  }
  if (cubin.kernels.empty()) throw ArgumentError(quote(path) + " has no kernels.");
  std::map<std::string, Mix> mixes;
  try {
    mixes = mixes_of(disassemble(bytes));
  } catch (const CompilationError& error) {
    notify(fmt::format("warning: instructions are left out: {}", error.what()));
  }
  std::vector<Description> kernels;
  for (const CubinKernel& kernel : cubin.kernels)
    kernels.emplace_back(describe(cubin, kernel, launch)).instructions = mixes[kernel.symbol];
  return kernels;
}

void row(std::string_view name, std::string_view value) { std::cout << fmt::format("  {:15}{}\n", name, value); }

void compare(const Description& a, Description b) {
  std::cout << a.symbol << " -> " << b.symbol << '\n';
  for (std::size_t i = 0; i < a.facts.size(); ++i) {
    const auto& [name, value] = a.facts[i];
    row(name, value == b.facts[i].second ? value : fmt::format("{} -> {}", value, b.facts[i].second));
  }
  if (a.instructions.empty() || b.instructions.empty()) return row("instructions", "not known");
  if (a.instructions == b.instructions) return row("instructions", "the same mix");
  for (const auto& [opcode, count] : a.instructions) b.instructions.try_emplace(opcode, 0);
  for (const auto& [opcode, count] : b.instructions) {
    const int before = a.instructions.contains(opcode) ? a.instructions.at(opcode) : 0;
    if (count != before)
      row(opcode, fmt::format("{} -> {}{}{})", before, count, count > before ? " (+" : " (", count - before));
  }
}

}  // namespace

int inspect_command(const std::string& cubin, const AssumedLaunch& launch) {
  for (const Description& kernel : describe(cubin, launch)) {
    std::cout << kernel.symbol << '\n';
    for (const auto& [name, value] : kernel.facts) row(name, value);
    std::vector<std::pair<std::string, int>> mix{kernel.instructions.begin(), kernel.instructions.end()};
    std::ranges::stable_sort(mix, std::greater{}, &std::pair<std::string, int>::second);
    for (const auto& [opcode, count] : mix) row(opcode, fmt::to_string(count));
  }
  return 0;
}

// Kernels pair by name, and those that are left over in order.
int diff_command(const std::string& first, const std::string& second, const AssumedLaunch& launch) {
  std::vector<Description> left = describe(first, launch);
  std::vector<Description> right = describe(second, launch);
  std::erase_if(left, [&](const Description& kernel) {
    const auto twin = std::ranges::find(right, kernel.symbol, &Description::symbol);
    if (twin == right.end()) return false;
    compare(kernel, *twin);
    right.erase(twin);
    return true;
  });
  for (std::size_t i = 0; i < std::max(left.size(), right.size()); ++i) {
    if (i < left.size() && i < right.size()) {
      compare(left[i], right[i]);
    } else {
      std::cout << (i < left.size() ? left : right)[i].symbol << " is only in " << (i < left.size() ? first : second)
                << '\n';
    }
  }
  return 0;
}

}  // namespace cutejit::detail
