// A stack of its own for an emulated thread, so that a debugger can step across its waits.
#pragma once

#include <ucontext.h>

#include <functional>
#include <memory>

namespace cutejit::detail {

/// Address space whose pages take memory only once they are used.
class Pages {
 public:
  Pages() = default;
  /// Throws DriverError if there is none left.
  explicit Pages(std::size_t bytes);

  [[nodiscard]] std::byte* data() const { return memory_.get(); }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Unmap> memory_{nullptr, Unmap{0}};
};

/// Dropping one that has not ended unwinds nothing, which suits generated code.
class Fibre {
 public:
  /// `body` must not throw.
  explicit Fibre(std::function<void()> body);
  Fibre(const Fibre&) = delete;
  Fibre& operator=(const Fibre&) = delete;
  ~Fibre() = default;

  /// Runs it until it yields or ends.
  void resume();
  void yield() { swapcontext(&own_, &caller_); }

 private:
  static void enter();

  std::function<void()> body_;
  Pages stack_;
  ucontext_t own_{};
  ucontext_t caller_{};
};

}  // namespace cutejit::detail
