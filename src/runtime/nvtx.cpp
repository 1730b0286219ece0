#include "runtime/nvtx.hpp"

#include <nvtx3/nvToolsExt.h>

namespace cutejit::detail {
namespace {

nvtxDomainHandle_t domain() {
  static auto* const handle = nvtxDomainCreateA("CuteJIT");
  return handle;
}

}  // namespace

NvtxRange::NvtxRange(const char* name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  nvtxDomainRangePushEx(domain(), &event);
}

NvtxRange::~NvtxRange() { nvtxDomainRangePop(domain()); }

bool NvtxRange::is_seen() { return domain() != nullptr; }

}  // namespace cutejit::detail
