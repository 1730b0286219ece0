#include "driver/exported.hpp"

asm(".pushsection .rodata\n"
    ".hidden cutejit_standalone\n"
    "cutejit_standalone:\n"
    ".incbin \"" CUTEJIT_STANDALONE
    "\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) const char cutejit_standalone[];

namespace cutejit::detail::exported {

std::string_view runtime_assembly() { return cutejit_standalone; }

}  // namespace cutejit::detail::exported
