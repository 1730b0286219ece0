// Comparisons, and selection by their results.
#include "instructions/table.hpp"

#include <cmath>

namespace ptx_runner {
namespace {

/// How two values can relate. A comparison is the set of those for which it holds.
enum Relation : Byte { less = 1, equal = 2, greater = 4, unordered = 8 };

int take_comparison(Decoder& in) {
  static const std::map<std::string_view, int> comparisons{{"eq", equal},
                                                           {"ne", less | greater},
                                                           {"lt", less},
                                                           {"le", less | equal},
                                                           {"gt", greater},
                                                           {"ge", greater | equal},
                                                           {"lo", less},
                                                           {"ls", less | equal},
                                                           {"hi", greater},
                                                           {"hs", greater | equal},
                                                           {"equ", unordered | equal},
                                                           {"neu", unordered | less | greater},
                                                           {"ltu", unordered | less},
                                                           {"leu", unordered | less | equal},
                                                           {"gtu", unordered | greater},
                                                           {"geu", unordered | greater | equal},
                                                           {"num", less | equal | greater},
                                                           {"nan", unordered}};
  for (const auto& [name, relations] : comparisons) {
    if (in.has(name)) return relations;
  }
  fail("it names no comparison");
}

Relation relate(const Type& type, bool flushes, Bits a, Bits b) {
  if (type.format == nullptr) return a == b ? equal : type.less(type.extend(a), type.extend(b)) ? less : greater;
  const double x = type.format->decode(flushes ? type.format->flushed(a) : a);
  const double y = type.format->decode(flushes ? type.format->flushed(b) : b);
  return std::isunordered(x, y) ? unordered : x == y ? equal : x < y ? less : greater;
}

/// The second predicate is the opposite of the first, or for a pair of halves the result of the upper ones.
Action set_predicate(Decoder& in) {
  const int relations = take_comparison(in);
  const std::string_view logic = in.any_of({"and", "or", "xor"});
  const bool flushes = in.has("ftz");
  const Type type = in.type();
  const std::pair targets = in.target_pair();
  const Slot a = in.source(type);
  const Slot b = in.source(type);
  const Condition other = logic.empty() ? Condition{in.constant(0), false} : in.condition();
  return per_thread([=, is_and = logic == "and", is_or = logic == "or"](Thread t) {
    const auto compare = [&](int i) {
      return (relate(type, flushes, type.element(t[a], i), type.element(t[b], i)) & relations) != 0;
    };
    const bool first = compare(0);
    const bool second = type.elements == 2 ? compare(1) : !first;
    const auto combine = [&, c = t.holds(other)](bool x) { return is_and ? x && c : is_or ? x || c : x != c; };
    t[targets.first] = Bits{combine(first)};
    t[targets.second] = Bits{combine(second)};
  });
}

Action select(Decoder& in) {
  const Type type = in.type();
  const Slot d = in.target();
  const Slot a = in.source(type);
  const Slot b = in.source(type);
  const Condition condition = in.condition();
  return per_thread([=](Thread t) { t[d] = t[t.holds(condition) ? a : b]; });
}

Action test_float(Decoder& in) {
  const std::string_view property = in.one_of({"finite", "infinite", "number", "notanumber"});
  const Type type = in.type();
  const Slot p = in.target();
  const Slot a = in.source(type);
  return per_thread([=](Thread t) {
    const double x = type.value_of(t[a]);
    const std::string_view found = std::isnan(x) ? "notanumber" : std::isinf(x) ? "infinite" : "finite";
    t[p] = Bits{property == "number" ? !std::isnan(x) : property == found};
  });
}

}  // namespace

Instructions comparison_instructions() { return {{"setp", set_predicate}, {"selp", select}, {"testp", test_float}}; }

}  // namespace ptx_runner
