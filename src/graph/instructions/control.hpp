// Branches, loops and jumps. `Lowering` compiles them for every target.
#pragma once

#include "graph/description.hpp"

namespace cutejit::detail::inst {

constexpr Traits control(std::string_view name) { return {.name = name, .place = Place::Anywhere}; }

/// It has a region for where `condition` holds, and may have one for where it does not.
struct If {
  static constexpr Traits traits = control("if_");
  Input condition;

  void describe(auto& d) {
    d.operand("condition", condition, Type::Bool);
    d.regions(2);
  }
};

/// A counted loop. Its region starts with its Induction.
struct For {
  static constexpr Traits traits = control("range");
  Input start;
  Input stop;
  Input step;
  int unroll = 0;  ///< The steps in each pass, or 0 to leave that to `UnrollingChooser` and the assembler.

  void describe(auto& d) {
    d.attribute("unroll", unroll);
    d.operand("start", start, Type::Index);
    d.operand("stop", stop, Type::Index);
    d.operand("step", step, Type::Index);
    d.regions(1);
  }
};

/// The counter of the For that it lies in.
struct Induction {
  static constexpr Traits traits = control("induction");

  static void describe(auto& d) { d.result(Type::Index); }
};

/// Its region is repeated until a Break.
struct Loop {
  static constexpr Traits traits = control("while_");

  static void describe(auto& d) { d.regions(1); }
};

struct Break : NoFields {
  static constexpr Traits traits = control("break_");
};

struct Continue : NoFields {
  static constexpr Traits traits = control("continue_");
};

/// Ends the thread, or the host function.
struct Return : NoFields {
  static constexpr Traits traits = control("return_");
};

/// Runs its region once. On a GPU that is a function of its own, so no jump leaves it.
struct Call {
  static constexpr Traits traits{.name = "noinline"};
  std::string_view name;

  void describe(auto& d) {
    d.text("name", name);
    d.regions(1);
  }
};

/// `value`, as a parameter of the Call that it lies in. Nothing is known of it there, not even that it is a constant or
/// a host value, so that calls with different arguments can share one function.
struct CallArgument {
  static constexpr Traits traits{.name = "argument", .effect = Effect::Reads};
  Input value;

  void describe(auto& d) {
    d.operand("value", value, types::scalars);
    d.result(d.type(value));
  }
};

using ControlFamilies = FamilyList<If, For, Induction, Loop, Break, Continue, Return, Call, CallArgument>;

}  // namespace cutejit::detail::inst
