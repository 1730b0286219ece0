// Atomic operations and fences, on the GPU. They are inline PTX, since LLVM's own drop their order and scope.
#pragma once

#include "codegen/gpu.hpp"

namespace cutejit::detail::lowered {

inline std::string_view ptx_name(MemoryOrder order) {
  switch (order) {
    case MemoryOrder::Relaxed: return "relaxed";
    case MemoryOrder::Acquire: return "acquire";
    case MemoryOrder::Release: return "release";
    case MemoryOrder::AcqRel: return "acq_rel";
    case MemoryOrder::SeqCst: return "sc";
  }
  return {};
}

inline std::string_view ptx_name(ThreadScope scope) {
  switch (scope) {
    case ThreadScope::Block: return "cta";
    case ThreadScope::Cluster: return "cluster";
    case ThreadScope::Device: return "gpu";
    case ThreadScope::System: return "sys";
  }
  return {};
}

/// The type that an atomic operation which combines two values is written with.
inline std::string combining_type(AtomicKind kind, Type element) {
  if (inst::is_bitwise(kind)) return fmt::format("b{}", bits_of(element));
  if (kind == AtomicKind::Add && is_integer(element)) return fmt::format("u{}", bits_of(element));
  return (is_narrow_float(element) ? "noftz." : "") + ptx_type(element);
}

/// Registers of 128 bits exist only inside the text, which joins and splits their halves.
inline std::string wide_text(AtomicKind kind, std::string_view how) {
  const std::string operation =
      kind == AtomicKind::Exchange
          ? fmt::format("atom.{}.exch.b128 old, [$2], value;", how)
          : fmt::format("mov.b128 expected, {{$5, $6}}; atom.{}.cas.b128 old, [$2], expected, value;", how);
  return fmt::format("{{ .reg .b128 value, expected, old; mov.b128 value, {{$3, $4}}; {} mov.b128 {{$0, $1}}, old; }}",
                     operation);
}

inline std::string text_of(const inst::Atomic& atomic, Type pointer) {
  const std::string_view space = pointer == Type::GlobalPtr   ? "global"
                                 : pointer == Type::SharedPtr ? "shared"
                                                              : "shared::cluster";
  const std::string how = fmt::format("{}.{}.{}", ptx_name(atomic.order), ptx_name(atomic.scope), space);
  if (atomic.is_wide()) return wide_text(atomic.kind, how);
  const int bits = bits_of(atomic.element);
  switch (atomic.kind) {
    case AtomicKind::Store: return fmt::format("st.{}.b{} [$0], $1;", how, bits);
    case AtomicKind::Load: return fmt::format("ld.{}.b{} $0, [$1];", how, bits);
    case AtomicKind::Exchange: return fmt::format("atom.{}.exch.b{} $0, [$1], $2;", how, bits);
    case AtomicKind::CompareExchange: return fmt::format("atom.{}.cas.b{} $0, [$1], $3, $2;", how, bits);
    default:
      return fmt::format("atom.{}.{}.{} $0, [$1], $2;", how, name_of(atomic.kind),
                         combining_type(atomic.kind, atomic.element));
  }
}

/// Gives the old element; its two halves for 128 bits; or null for a store.
inline OneOrSeveral lower(GpuLowering& gpu, const inst::Atomic& atomic) {
  Values arguments{gpu.value(atomic.pointer)};
  for (const std::optional<Input>& operand :
       {atomic.value, atomic.upper_value, atomic.expected, atomic.upper_expected}) {
    if (operand) arguments.push_back(gpu.value(*operand));
  }
  const Types results(atomic.kind == AtomicKind::Store ? 0 : atomic.is_wide() ? 2 : 1, gpu.type_of(atomic.element));
  Values old = gpu.ptx(text_of(atomic, gpu.graph()[atomic.pointer].type), results, arguments);
  if (atomic.is_wide()) return old;
  return old.empty() ? nullptr : old.front();
}

inline void lower(GpuLowering& gpu, const inst::Fence& fence) {
  const MemoryOrder order = fence.order == MemoryOrder::SeqCst ? fence.order : MemoryOrder::AcqRel;
  gpu.ptx(fmt::format("fence.{}.{};", ptx_name(order), ptx_name(fence.scope)));
}

inline void lower(GpuLowering& gpu, const inst::ProxyFence& fence) {
  gpu.nvvm(fence.global_too ? "fence.proxy.async" : "fence.proxy.async.shared_cta");
}

}  // namespace cutejit::detail::lowered
