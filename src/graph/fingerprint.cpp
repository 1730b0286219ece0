// Telling canonical graphs apart.
#include "core/format.hpp"
#include "graph/passes.hpp"

#include <algorithm>
#include <tuple>

namespace cutejit::detail {
namespace {

/// Seven bits to a byte, whose high bit says that more follow. Most numbers are small, and fresh memory is slow.
template <class T>
void put(std::string& bytes, T value) {
  auto rest = static_cast<std::uint64_t>(value);
  for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
  bytes += static_cast<char>(rest);
}

template <class Range>
void put_all(std::string& bytes, const Range& values) {
  put(bytes, values.size());
  for (const auto& value : values) put(bytes, value);
}

void put_all(std::string& bytes, const std::string& text) {
  put(bytes, text.size());
  bytes += text;
}

}  // namespace

std::string fingerprint(const Graph& graph, bool with_locations) {
  std::string bytes;
  put_all(bytes, graph.name);
  for (const Node& node : graph.nodes) {
    put(bytes, node.family);
    put(bytes, node.variant);
    put(bytes, node.type);
    put(bytes, node.parent);
    // A divisor has done its work once the trace ends. It is left out, so that lengths which differ only in it share
    // their code; no later stage may read it.
    for (const std::int64_t bound : {node.facts.min, node.facts.max}) put(bytes, bound);
    put_all(bytes, node.operands);
    put_all(bytes, node.attributes);
    put_all(bytes, node.regions);
    put_all(bytes, node.text);
    if (with_locations) put_all(bytes, fmt::format("{}:{}", file_and_line(node.where), node.where.column()));
  }
  return bytes;
}

const Node* first_difference(const Graph& a, const Graph& b) {
  const auto same = [](const Node& x, const Node& y) {
    return std::tie(x.family, x.variant, x.type, x.parent, x.operands, x.attributes, x.text) ==
           std::tie(y.family, y.variant, y.type, y.parent, y.operands, y.attributes, y.text);
  };
  const auto [in_a, in_b] = std::ranges::mismatch(a.nodes, b.nodes, same);
  // A constant has the line of its first use anywhere, and comes just before the node that needs it.
  const auto user = std::find_if(in_b, b.nodes.end(), [](const Node& node) { return !isa<inst::Constant>(node); });
  return user != b.nodes.end() ? &*user : in_a != a.nodes.end() ? &*in_a : nullptr;
}

}  // namespace cutejit::detail
