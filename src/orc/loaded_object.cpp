#include "orc/loaded_object.hpp"

#include "codegen/abi.hpp"
#include "codegen/codegen.hpp"

#include <dlfcn.h>
#include <llvm/ExecutionEngine/JITEventListener.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>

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

std::unique_ptr<orc::ObjectLayer> make_layer(orc::ExecutionSession& session, bool for_debugger) {
  if (!for_debugger) return std::make_unique<orc::ObjectLinkingLayer>(session);
  auto layer = std::make_unique<orc::RTDyldObjectLinkingLayer>(
      session, [](const llvm::MemoryBuffer&) { return std::make_unique<llvm::SectionMemoryManager>(); });
  layer->registerJITEventListener(*llvm::JITEventListener::createGDBRegistrationListener());
  return layer;
}

}  // namespace

/// A session keeps a little of every library that it has ever held, so each object has its own.
struct LoadedObject::State {
  explicit State(bool for_debugger) : layer(make_layer(session, for_debugger)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { llvm::consumeError(session.endSession()); }

  orc::ExecutionSession session{checked(orc::SelfExecutorProcessControl::Create())};
  std::unique_ptr<orc::ObjectLayer> layer;
  orc::JITDylib& library = session.createBareJITDylib("object");
};

LoadedObject::LoadedObject(std::string_view object, std::span<const Symbol> imports, bool for_debugger) {
  initialize_llvm();
  state_ = std::make_unique<State>(for_debugger);
  orc::SymbolMap symbols;
  const auto provide = [&](const Symbol& symbol) {
    symbols[state_->session.intern(symbol.name)] = definition(symbol.address);
  };
  provide({Imports::narrow, narrow_float});
  provide({Imports::widen, widen_float});
  for (const Symbol& symbol : imports) provide(symbol);
  check(state_->library.define(orc::absoluteSymbols(std::move(symbols))));
  state_->library.addGenerator(std::make_unique<CLibrary>());
  check(state_->layer->add(state_->library, llvm::MemoryBuffer::getMemBufferCopy(object)));
}

LoadedObject::~LoadedObject() = default;

void* LoadedObject::address_of(std::string_view name) const {
  return checked(state_->session.lookup({&state_->library}, name)).getAddress().toPtr<void*>();
}

}  // namespace cutejit::detail
