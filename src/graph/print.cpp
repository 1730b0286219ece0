#include "graph/facts.hpp"
#include "graph/passes.hpp"

#include <charconv>

namespace cutejit::detail {
namespace {

std::string constant_text(const Node& node) {
  const auto bits = node.attribute<std::uint64_t>(0);
  if (!is_float(node.type)) return is_signed(node.type) ? cat(node.attributes[0]) : cat(bits);
  std::array<char, 32> digits{};
  const auto low = static_cast<std::uint32_t>(bits);
  const float single = node.type == Type::F32 ? std::bit_cast<float>(low) : widen_float(low, node.type);
  char* end = node.type == Type::F64 ? std::to_chars(digits.begin(), digits.end(), std::bit_cast<double>(bits)).ptr
                                     : std::to_chars(digits.begin(), digits.end(), single).ptr;
  return {digits.begin(), end};
}

std::string facts_text(const Node& node) {
  const Facts usual = facts_of_type(node.type);
  std::string text;
  if (node.facts.min != usual.min || node.facts.max != usual.max)
    text += cat(' ', node.facts.min, "..", node.facts.max);
  if (node.facts.divisor > 1) text += cat(" by ", node.facts.divisor);
  return text;
}

void print_region(const Graph& graph, RegionId region, const std::string& indent, std::string& text) {
  for (const NodeId id : graph.regions[region].body) {
    const Node& node = graph[id];
    std::vector<std::string> operands;
    for (const NodeId operand : node.operands) {
      operands.push_back(graph[operand].op == Op::Const ? constant_text(graph[operand]) : cat('%', operand));
    }
    text += indent;
    if (node.type != Type::Void) text += cat('%', id, " = ");
    text += cat(node.op == Op::Math ? to_string(node.attribute<MathFunction>(0)) : info(node.op).name, '(',
                join(operands, ", "), ')');
    if (!node.attributes.empty() && node.op != Op::Math) text += cat(" [", join(node.attributes, ", "), ']');
    if (!node.text.empty()) text += cat(' ', quote(node.text));
    if (node.type != Type::Void) text += cat(" : ", node.type, facts_text(node));
    text += cat("  // ", file_and_line(node.where), '\n');
    for (const RegionId inner : node.regions) {
      if (inner != node.regions.front()) text += cat(indent, "else\n");
      print_region(graph, inner, indent + "  ", text);
    }
  }
}

}  // namespace

std::string to_string(const Graph& graph) {
  std::string text = cat("function ", quote(graph.name), '\n');
  print_region(graph, root_region, "  ", text);
  return text;
}

}  // namespace cutejit::detail
