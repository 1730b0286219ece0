// The CUDA linker. It is as large as this whole library and few programs need it, so it is opened only for a link.
// It is closed afterwards, since an exit handler that links would otherwise find its statics destroyed.
#include "assembler/toolkit.hpp"
#include "core/format.hpp"
#include "core/support.hpp"

#define NVJITLINK_NO_INLINE
#include <dlfcn.h>
#include <nvJitLink.h>

#include <memory>

namespace cutejit::detail {
namespace {

constexpr const char* library_name = "libnvJitLink.so.13";

[[noreturn]] void fail_to_open() {
  const char* reason = dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps the message for each thread.
  throw CompilationError("linking PTX, objects and archives needs nvJitLink, which could not be opened.",
                         {.stage = "link",
                          .log = reason != nullptr ? reason : "",
                          .remedies = {toolkit_remedy(library_name, "libnvjitlink"),
                                       "Or give the library as LLVM bitcode, which needs no linker."}});
}

class LinkerApi {
  struct Close {
    void operator()(void* library) const { dlclose(library); }
  };

  /// Where there is none in a toolkit, the system's loader may still know of one.
  std::unique_ptr<void, Close> library_{
      dlopen(find_in_toolkit(library_name, "LD_LIBRARY_PATH").value_or(library_name).c_str(), RTLD_NOW)};

  template <class Function>
  Function* find(const char* name) const {
    void* symbol = library_ != nullptr ? dlsym(library_.get(), name) : nullptr;
    if (symbol == nullptr) fail_to_open();
    return reinterpret_cast<Function*>(symbol);
  }

 public:
  decltype(nvJitLinkVersion)* version = find<decltype(nvJitLinkVersion)>("nvJitLinkVersion");
  decltype(nvJitLinkCreate)* create = find<decltype(nvJitLinkCreate)>("nvJitLinkCreate");
  decltype(nvJitLinkDestroy)* destroy = find<decltype(nvJitLinkDestroy)>("nvJitLinkDestroy");
  decltype(nvJitLinkAddData)* add = find<decltype(nvJitLinkAddData)>("nvJitLinkAddData");
  decltype(nvJitLinkComplete)* complete = find<decltype(nvJitLinkComplete)>("nvJitLinkComplete");
  decltype(nvJitLinkGetErrorLogSize)* log_size = find<decltype(nvJitLinkGetErrorLogSize)>("nvJitLinkGetErrorLogSize");
  decltype(nvJitLinkGetErrorLog)* log = find<decltype(nvJitLinkGetErrorLog)>("nvJitLinkGetErrorLog");
  decltype(nvJitLinkGetLinkedCubinSize)* cubin_size =
      find<decltype(nvJitLinkGetLinkedCubinSize)>("nvJitLinkGetLinkedCubinSize");
  decltype(nvJitLinkGetLinkedCubin)* cubin = find<decltype(nvJitLinkGetLinkedCubin)>("nvJitLinkGetLinkedCubin");
};

nvJitLinkInputType input_type(Library::Kind kind) {
  switch (kind) {
    case Library::Kind::Ptx: return NVJITLINK_INPUT_PTX;
    case Library::Kind::Cubin: return NVJITLINK_INPUT_CUBIN;
    case Library::Kind::Fatbin: return NVJITLINK_INPUT_FATBIN;
    case Library::Kind::Object: return NVJITLINK_INPUT_OBJECT;
    default: return NVJITLINK_INPUT_LIBRARY;
  }
}

std::string error_log(const LinkerApi& linker, nvJitLinkHandle handle) {
  std::size_t size = 0;
  if (handle == nullptr || linker.log_size(handle, &size) != NVJITLINK_SUCCESS) return {};
  std::string log(size + 1, '\0');
  linker.log(handle, log.data());
  return log.substr(0, log.find('\0'));
}

}  // namespace

std::string linker_identity() {
  static const std::string identity = [] {
    unsigned major = 0;
    unsigned minor = 0;
    LinkerApi{}.version(&major, &minor);
    return fmt::format("{}.{}", major, minor);
  }();
  return identity;
}

std::string link_cubin(std::string_view cubin, std::span<const Library> libraries, const Settings& settings) {
  const LinkerApi linker;
  const std::string arch = fmt::format("-arch={}", settings.target->name);
  std::array options{arch.c_str(), "-no-cache", "-lineinfo"};
  nvJitLinkHandle handle = nullptr;
  const auto check = [&](nvJitLinkResult result, std::string_view what, std::string_view ptx = {}) {
    if (result == NVJITLINK_SUCCESS) return;
    const std::string log = error_log(linker, handle);
    settings.fail(fmt::format("the CUDA linker refused {} (code {}).", what, static_cast<int>(result)),
                  {.stage = "link",
                   .log = log,
                   .excerpt = excerpt_of(ptx, number_after(log, ", line ").value_or(0)),
                   .remedies = {fmt::format("Build each library with nvcc -rdc=true -arch={}.", settings.target->name),
                                "Declare its functions extern \"C\" __device__, with the types of extern_function."}});
  };
  const nvJitLinkResult created = linker.create(&handle, settings.line_info ? 3 : 2, options.data());
  const auto destroy = [&](nvJitLinkHandle done) { linker.destroy(&done); };
  const std::unique_ptr<nvJitLink, decltype(destroy)> owner{handle, destroy};
  check(created, arch);
  check(linker.add(handle, NVJITLINK_INPUT_CUBIN, cubin.data(), cubin.size(), "the kernels"), "the kernels");
  for (const auto& [path, bytes, kind] : libraries) {
    if (kind == Library::Kind::LlvmIr) continue;
    check(linker.add(handle, input_type(kind), bytes.c_str(), bytes.size(), path.c_str()), quote(path),
          kind == Library::Kind::Ptx ? bytes : std::string_view{});
  }
  constexpr std::string_view whole = "the kernels and their libraries";
  check(linker.complete(handle), whole);
  std::size_t size = 0;
  check(linker.cubin_size(handle, &size), whole);
  std::string linked(size, '\0');
  check(linker.cubin(handle, linked.data()), whole);
  return linked;
}

}  // namespace cutejit::detail
