#include "orc/loaded_object.hpp"

#include "codegen/abi.hpp"
#include "codegen/codegen.hpp"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include <llvm/ExecutionEngine/JITEventListener.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <atomic>

namespace cutejit::detail {
namespace {

namespace orc = llvm::orc;

void check(llvm::Error error) {
  if (error) throw InternalError("ORC cannot load the code: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

orc::ExecutorSymbolDef definition(void* address) {
  return {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
}

/// Finds the C library's functions as this library sees them, even if the program loaded it with RTLD_LOCAL.
class CLibrary final : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                            orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [name, flags] : wanted) {
      if (void* address = dlsym(RTLD_DEFAULT, (*name).str().c_str())) found[name] = definition(address);
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }
};

struct Linker {
  Linker() { debugged_layer.registerJITEventListener(*llvm::JITEventListener::createGDBRegistrationListener()); }

  orc::ExecutionSession session{checked(orc::SelfExecutorProcessControl::Create())};
  orc::ObjectLinkingLayer layer{session};
  orc::RTDyldObjectLinkingLayer debugged_layer{
      session, [](const llvm::MemoryBuffer&) { return std::make_unique<llvm::SectionMemoryManager>(); }};
  std::atomic<std::uint64_t> libraries = 0;

  /// Never destroyed: functions with static lifetime unload their code during exit.
  static Linker& instance() {
    initialize_llvm();
    static auto* const linker = new Linker;
    return *linker;
  }
};

}  // namespace

struct LoadedObject::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    llvm::consumeError(linker.session.removeJITDylib(library));
    linker.session.getSymbolStringPool()->clearDeadEntries();
  }

  Linker& linker = Linker::instance();
  orc::JITDylib& library = linker.session.createBareJITDylib(std::to_string(++linker.libraries));
};

LoadedObject::LoadedObject(std::string_view object, std::span<const Symbol> imports, bool for_debugger)
    : state_(std::make_unique<State>()) {
  orc::SymbolMap symbols;
  const auto provide = [&](const Symbol& symbol) {
    symbols[state_->linker.session.intern(symbol.name)] = definition(symbol.address);
  };
  provide({Imports::narrow, narrow_float});
  provide({Imports::widen, widen_float});
  for (const Symbol& symbol : imports) provide(symbol);
  check(state_->library.define(orc::absoluteSymbols(std::move(symbols))));
  state_->library.addGenerator(std::make_unique<CLibrary>());
  orc::ObjectLayer* layer = &state_->linker.layer;
  if (for_debugger) layer = &state_->linker.debugged_layer;
  check(layer->add(state_->library, llvm::MemoryBuffer::getMemBufferCopy(object)));
}

LoadedObject::~LoadedObject() = default;

void* LoadedObject::address_of(std::string_view name) const {
  return checked(state_->linker.session.lookup({&state_->library}, name)).getAddress().toPtr<void*>();
}

}  // namespace cutejit::detail
