#include "emulator/fibre.hpp"

#include <cutejit/core/error.hpp>

#include <sys/mman.h>

namespace cutejit::detail {
namespace {

constexpr std::size_t stack_bytes = 8 << 20;
constinit thread_local Fibre* resumed = nullptr;

}  // namespace

Pages::Pages(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw DriverError("the emulator is out of memory.");
  memory_ = {static_cast<std::byte*>(memory), Unmap{bytes}};
  madvise(memory, bytes, MADV_NOHUGEPAGE);
}

void Pages::Unmap::operator()(std::byte* memory) const { munmap(memory, bytes); }

Fibre::Fibre(std::function<void()> body) : body_(std::move(body)), stack_(stack_bytes) {
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_.data(), .ss_flags = 0, .ss_size = stack_bytes};
  own_.uc_link = &caller_;
  makecontext(&own_, enter, 0);
}

void Fibre::resume() {
  resumed = this;
  swapcontext(&caller_, &own_);
}

void Fibre::enter() { resumed->body_(); }

}  // namespace cutejit::detail
