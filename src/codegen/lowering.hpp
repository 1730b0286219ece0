// The part of lowering that all targets share: scalars, variables and control flow.
#pragma once

#include "codegen/debug_info.hpp"
#include "core/settings.hpp"
#include "graph/facts.hpp"
#include "graph/passes.hpp"
#include "graph/unrolling.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <unordered_map>
#include <unordered_set>

namespace cutejit::detail {

using Values = llvm::SmallVector<llvm::Value*>;
using Types = llvm::SmallVector<llvm::Type*>;

/// Lowers one function. It knows the `CommonFamilies`; a target supplies its types, and every other instruction.
class Lowering {
 public:
  /// With `debug`, the code carries the user's lines.
  Lowering(const Graph& graph, llvm::Module& module, DebugInfo* debug = nullptr);
  Lowering(const Lowering&) = delete;
  Lowering& operator=(const Lowering&) = delete;
  virtual ~Lowering() = default;

  [[nodiscard]] const Graph& graph() const { return graph_; }
  [[nodiscard]] llvm::Module& module() const { return module_; }
  llvm::IRBuilder<>& ir() { return ir_; }

  llvm::Type* type_of(Type type);
  /// The type of an element in memory, where a bool is a byte.
  llvm::Type* storage_type(Type type);

  /// What an operand has been lowered to.
  llvm::Value* value(NodeId id);
  Values values(const Inputs& operands);
  /// The low 32 bits of an Index.
  llvm::Value* low_word(NodeId id);
  /// Any scalar or pointer as 64 bits, extended by its sign.
  llvm::Value* to_word(NodeId id);
  llvm::Value* from_word(llvm::Value* word, Type type);
  /// Word `index` of the array at `base`.
  llvm::Value* word_at(llvm::Value* base, std::size_t index) {
    return ir_.CreateConstGEP1_64(ir_.getInt64Ty(), base, index);
  }
  /// Stores each of the nodes `ids` as a word of the array `words`.
  void store_words(std::span<const NodeId> ids, llvm::Value* words);
  /// One element as it is, and several as a vector.
  llvm::Value* to_vector(llvm::ArrayRef<llvm::Value*> elements);
  /// `a op b`, for two floats or two vectors of them.
  llvm::Value* float_operation(Op op, llvm::Value* a, llvm::Value* b);

  llvm::BasicBlock* new_block(const char* name);
  /// Where a Return goes.
  [[nodiscard]] llvm::BasicBlock* exit_block() const { return exit_; }
  /// Goes on if `condition` holds, and else to `otherwise`.
  void continue_if(llvm::Value* condition, llvm::BasicBlock* otherwise);
  /// Runs `emit` where `condition` does not hold. It must end its block.
  void unless(llvm::Value* condition, llvm::function_ref<void()> emit);
  llvm::CallInst* call(std::string_view name, llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments);

  llvm::AllocaInst* allocate(llvm::Type* type, unsigned alignment = 0);
  /// The place of one slot of a variable.
  llvm::Value* slot(NodeId variable, llvm::Value* index);

  /// What a Load moves, and its results once that has been loaded.
  llvm::Type* loaded_type(const inst::Load& load);
  Values elements_of(const inst::Load& load, llvm::Value* loaded);
  /// An ordinary load from `pointer`, which stands for the operand of `load`.
  llvm::LoadInst* load_from(const inst::Load& load, llvm::Value* pointer);
  /// What a Store moves.
  llvm::Value* stored_value(const inst::Store& store);
  llvm::StoreInst* store_to(const inst::Store& store, llvm::Value* pointer);

 protected:
  virtual llvm::Type* narrow_float_type(Type type) = 0;
  virtual llvm::Type* pointer_type(Type type) = 0;

  /// Converts between f32 and a narrow format.
  virtual llvm::Value* convert_narrow(llvm::Value* value, Type from, Type to) = 0;
  virtual llvm::Value* call_math(MathFunction function, llvm::ArrayRef<llvm::Value*> arguments) = 0;
  virtual llvm::Value* advanced(const inst::Advance& advance) = 0;
  /// Lowers a node that is of none of the `CommonFamilies`.
  virtual void lower_instruction(NodeId id) = 0;

  /// Lowers any node. A target that overrides these two can add code around nodes, and at the start of regions.
  virtual void lower_node(NodeId id);
  virtual void begin_region(RegionId /*region*/) {}

  /// Whether a Call becomes a function. Otherwise its region is inlined.
  [[nodiscard]] virtual bool keeps_calls() const { return false; }

  virtual Unrolling unrolling_of(const Node& loop) { return unrolling_as_asked(graph_, loop); }

  /// The upper half of the product.
  virtual llvm::Value* multiply_high(llvm::Value* a, llvm::Value* b, bool with_sign);

  /// Sees each value that the Variable, Read or Write `access` moves into or out of a wgmma's accumulators.
  virtual llvm::Value* guard_accumulator(NodeId /*access*/, llvm::Value* value) { return value; }

  void begin(llvm::Function* function, const Where& where);
  /// Lowers `region`, and continues in the exit block.
  void lower_body(RegionId region);

  /// Notes what node `id` has been lowered to. An Index may be given as an i32, if its facts say that is enough.
  void define(NodeId id, llvm::Value* value);
  void define(NodeId id, Values results) { results_[id] = std::move(results); }

  /// How a value travels as a kernel's parameter, which is the same on every target.
  llvm::Type* parameter_type(const Node& node);
  llvm::Value* to_parameter(NodeId id);
  void define_from_parameter(NodeId id, llvm::Value* parameter);

  const Graph& graph_;
  llvm::Module& module_;
  llvm::IRBuilder<> ir_;
  DebugInfo* debug_;

 private:
  struct LoopTargets {
    llvm::BasicBlock* next;
    llvm::BasicBlock* after;
  };

  void locate(const Where& where);
  void lower_region(RegionId region);

  // In lowering.cpp.
  void lower(NodeId id, const inst::Result& result);
  void lower(NodeId id, const inst::Variable& variable);
  void lower(NodeId id, const inst::Read& read);
  void lower(NodeId id, const inst::Write& write);
  void lower(NodeId id, const inst::Advance& advance) { define(id, advanced(advance)); }
  llvm::Value* through_variable(NodeId variable, NodeId access, llvm::Value* value);

  // In control.cpp.
  struct Bounds;
  void lower(NodeId id, const inst::If& branch);
  void lower(NodeId id, const inst::For& range);
  static void lower(NodeId /*id*/, inst::Induction /*defined_by_its_loop*/) {}
  void lower(NodeId id, inst::Loop loop);
  void lower(NodeId /*id*/, inst::Break /*jump*/) { jump(loops_.back().after); }
  void lower(NodeId /*id*/, inst::Continue /*jump*/) { jump(loops_.back().next); }
  void lower(NodeId /*id*/, inst::Return /*jump*/) { jump(exit_); }
  /// One copy of a For's body. Returns the next counter.
  llvm::Value* lower_step(const Node& node, const Bounds& bounds, llvm::Value* counter, llvm::BasicBlock* after);
  /// A loop of `copies` steps with a test after each. The step at `start` must be due.
  void lower_tested_steps(const Node& node, const Bounds& bounds, llvm::Value* start, std::int64_t copies,
                          llvm::BasicBlock* after);
  /// A loop of `copies` steps with one test, for as long as that many are left. It goes on only if a step is still due,
  /// and returns that step's counter.
  llvm::Value* lower_whole_passes(const Node& node, const Bounds& bounds, llvm::Value* start, std::int64_t copies,
                                  llvm::BasicBlock* after);
  /// Starts a loop, and returns its counter.
  llvm::PHINode* begin_loop(llvm::Value* start);
  /// Ends the loop that `begin_loop` started with `counter`. It goes round with `next` if `again` holds, else to
  /// `after`.
  void repeat_if(const Bounds& bounds, llvm::Value* again, llvm::PHINode* counter, llvm::Value* next,
                 llvm::BasicBlock* after);
  void lower_loop_body(const Node& node, const LoopTargets& targets);
  void jump(llvm::BasicBlock* target);

  // In calls.cpp.
  struct Captures;
  void lower(NodeId id, const inst::Call& call);
  void lower(NodeId id, const inst::CallArgument& argument);
  llvm::Function* function_of(NodeId id, const inst::Call& call, const Captures& captures, const Values& arguments);
  /// An earlier function with the same code, in place of `function`, if there is one.
  llvm::Function* shared_copy(llvm::Function* function);

  // In scalar.cpp.
  static void lower(NodeId /*id*/, const inst::Constant& /*made_anew_at_each_use*/) {}
  void lower(NodeId id, const inst::Assume& assumption);
  void lower(NodeId id, const inst::Binary& binary);
  void lower(NodeId id, const inst::Negate& negation);
  void lower(NodeId id, const inst::Fma& fma);
  void lower(NodeId id, const inst::Select& select);
  void lower(NodeId id, const inst::Convert& conversion);
  void lower(NodeId id, const inst::Bitcast& bitcast);
  void lower(NodeId id, const inst::Math& math);
  void lower(NodeId id, const inst::Pack& pack);
  void lower(NodeId id, const inst::Unpack& unpack);
  /// An Index is lowered twice, as its low 32 bits and, unless those are enough, as all 64. The optimiser drops
  /// whichever nobody uses.
  void define_index(NodeId id, llvm::Value* low_bits, llvm::function_ref<llvm::Value*()> wide);
  /// As `define`, for a value that has been computed in its full width.
  void define_whole(NodeId id, llvm::Value* value);
  void lower_index_operation(NodeId id, const inst::Binary& binary);
  llvm::Value* converted(const inst::Convert& conversion);
  llvm::Value* integer_operation(const Node& node, llvm::Value* a, llvm::Value* b, bool with_sign);
  llvm::Value* divide(const Node& node, llvm::Value* a, llvm::Value* b, bool with_sign);

  llvm::DenseMap<NodeId, llvm::Value*> values_;
  llvm::DenseMap<NodeId, llvm::Value*> low_words_;
  std::unordered_map<NodeId, Values> results_;
  std::unordered_set<NodeId> accumulators_;
  std::vector<LoopTargets> loops_;
  std::vector<llvm::Function*> functions_;  ///< Those of Calls.
  llvm::Function* function_ = nullptr;
  llvm::BasicBlock* exit_ = nullptr;
};

// The targets.
void lower_for_gpu(const Graph& graph, std::span<const OutlinedKernel> kernels, const Settings& settings,
                   llvm::Module& module);
void lower_for_host(const Graph& graph, std::span<const OutlinedKernel> kernels, llvm::Module& module);
void lower_for_emulator(const Graph& graph, std::span<const OutlinedKernel> kernels, const Settings& settings,
                        bool checks, llvm::Module& module);

}  // namespace cutejit::detail
