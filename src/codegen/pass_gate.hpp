// Which of LLVM's optional passes run. Several take time that grows with the square of a function's size, and the
// assembler does most of their work again, so a module with a large function goes without them.
#pragma once

#include <llvm/IR/OptBisect.h>

#include <set>
#include <string_view>

namespace llvm {
class Module;
}  // namespace llvm

namespace cutejit::detail {

/// Lets the back end skip passes.
class PassGate final : public llvm::OptPassGate {
 public:
  void skip(std::string_view pass) { skipped_.insert(pass); }

  /// Skips what would take too long on `module`, as it is now.
  void skip_slow_passes(const llvm::Module& module);

  [[nodiscard]] bool isEnabled() const override { return true; }
  [[nodiscard]] bool shouldRunPass(llvm::StringRef pass, llvm::StringRef unit) const override;

 private:
  std::set<std::string_view> skipped_;
  bool skips_all_ = false;
};

}  // namespace cutejit::detail
