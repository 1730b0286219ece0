// A cubin is an ELF file. Its `.nv.info` sections hold records whose numbers are those that `nvdisasm` prints.
#include "assembler/cubin.hpp"
#include "core/format.hpp"
#include "core/support.hpp"
#include "core/target.hpp"

#include <cutejit/core/error.hpp>

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/MemoryBuffer.h>

#include <algorithm>
#include <map>

namespace cutejit::detail {
namespace {

using ElfFile = llvm::object::ELF64LEFile;

/// The bit of a symbol's `st_other` that marks a kernel.
constexpr int entry_symbol = 0x10;
constexpr std::uint32_t unbounded = 0xffffffff;

enum Attribute : std::uint8_t {
  SpecificTarget = 0x09,  ///< In `.nv.compat`.
  RequiredThreads = 0x10,
  StackSize = 0x12,
  RegisterCount = 0x2f,
  BarrierCount = 0x4c,
  Annotations = 0x55,
};

[[noreturn]] void refuse_damaged() { throw ArgumentError("the cubin is cut short or damaged."); }

template <class T>
T intact(llvm::Expected<T> read) {
  if (llvm::errorToBool(read.takeError())) refuse_damaged();
  return std::move(*read);
}

std::string_view part(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) refuse_damaged();
  return bytes.substr(offset, size);
}

template <class T>
T element(std::string_view bytes, std::uint64_t index) {
  T value{};
  part(bytes, index * sizeof(T), sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

/// Numbers too large to be true are capped, so that sums and products of them stay in range.
int count(std::uint64_t number) { return static_cast<int>(std::min<std::uint64_t>(number, 1 << 30)); }

int volume(std::string_view sides) {
  int product = 1;
  for (std::size_t i = 0; i < sides.size() / 4; ++i)
    product = count(static_cast<std::uint64_t>(product) * element<std::uint32_t>(sides, i));
  return product;
}

class Elf {
 public:
  /// It keeps a copy of `bytes`, since LLVM reads the tables in place and needs them aligned.
  explicit Elf(std::string_view bytes)
      : buffer_(llvm::MemoryBuffer::getMemBufferCopy(bytes)), file_(intact(ElfFile::create(buffer_->getBuffer()))) {
    if (file_.getHeader().e_machine != llvm::ELF::EM_CUDA)
      throw ArgumentError("it is a program or object for a CPU, not a cubin.");
    for (const ElfFile::Elf_Shdr& section : intact(file_.sections()))
      sections_[intact(file_.getSectionName(section)).str()] = &section;
  }

  /// The compute capability. CUDA 13 moved it to the second byte of the flags.
  [[nodiscard]] int sm() const {
    using namespace llvm::ELF;
    const ElfFile::Elf_Ehdr& header = file_.getHeader();
    const bool has_moved = header.e_ident[EI_ABIVERSION] >= ELFABIVERSION_CUDA_V2;
    return static_cast<int>(header.e_flags >> (has_moved ? unsigned{EF_CUDA_SM_OFFSET} : 0) & EF_CUDA_SM);
  }

  [[nodiscard]] bool is_relocatable() const { return file_.getHeader().e_type == llvm::ELF::ET_REL; }

  /// A section that is not there counts as empty, here and below.
  [[nodiscard]] std::uint64_t size(const std::string& name) const {
    return sections_.contains(name) ? sections_.at(name)->sh_size.value() : 0;
  }

  [[nodiscard]] std::string_view contents(const std::string& name) const {
    return sections_.contains(name) ? llvm::toStringRef(intact(file_.getSectionContents(*sections_.at(name)))) : "";
  }

  [[nodiscard]] ElfFile::Elf_Sym_Range symbols() const {
    return intact(file_.symbols(sections_.contains(".symtab") ? sections_.at(".symtab") : nullptr));
  }

  /// Even in a damaged table the name has an end, since LLVM puts a zero after its copy of the file.
  [[nodiscard]] std::string name_of(const ElfFile::Elf_Sym& symbol) const {
    return intact(symbol.getName(contents(".strtab"))).str();
  }

  /// A record is a format, an attribute, and 16 bits: its value, or in format 4 the size of the value that follows.
  template <class Visit>
  void for_each_record(const std::string& name, const Visit& visit) const {
    for (std::string_view rest = contents(name); !rest.empty();) {
      const bool sized = rest[0] == 4;
      const std::string_view value = sized ? part(rest, 4, element<std::uint16_t>(rest, 1)) : part(rest, 2, 2);
      visit(element<std::uint8_t>(rest, 1), value);
      rest.remove_prefix(4 + (sized ? value.size() : 0));
    }
  }

 private:
  std::unique_ptr<llvm::MemoryBuffer> buffer_;
  ElfFile file_;
  std::map<std::string, const ElfFile::Elf_Shdr*> sections_;
};

CubinKernel read_kernel(const Elf& elf, const std::string& symbol, std::uint32_t index) {
  CubinKernel kernel{.symbol = symbol, .code_bytes = count(elf.size(".text." + symbol))};
  // From sm_90 on, a linked section starts with the bytes that the system reserves.
  constexpr int system_bytes = 1024;
  const int reserved = elf.sm() >= 90 && !elf.is_relocatable() ? system_bytes : 0;
  kernel.static_shared_bytes = std::max(count(elf.size(".nv.shared." + symbol)) - reserved, 0);

  elf.for_each_record(".nv.info", [&](int attribute, std::string_view value) {
    if ((attribute != RegisterCount && attribute != StackSize) || element<std::uint32_t>(value, 0) != index) return;
    if (const auto figure = element<std::uint32_t>(value, 1); figure != unbounded)
      (attribute == RegisterCount ? kernel.registers : kernel.local_bytes) = count(figure);
  });
  elf.for_each_record(".nv.info." + symbol, [&](int attribute, std::string_view value) {
    if (attribute == BarrierCount) kernel.barriers = element<std::uint8_t>(value, 0);
    if (attribute == RequiredThreads) kernel.threads = volume(value);
    // Pairs of a kind and an instruction's offset. Kind 1 is a spill or a refill.
    for (std::size_t i = 0; attribute == Annotations && i + 1 < value.size() / 4; i += 2) {
      if (element<std::uint32_t>(value, i) == 1)
        kernel.spill_offsets.insert(count(element<std::uint32_t>(value, i + 1)));
    }
  });
  return kernel;
}

/// The bytes of dynamic shared memory that this library has noted for the kernel `symbol`, in the name of a variable.
std::optional<int> noted_shared_bytes(const Elf& elf, const std::string& symbol) {
  constexpr int most_bytes = 1 << 20;
  const std::string prefix = fmt::format("{}{}_", shared_bytes_prefix, symbol);
  for (std::string_view names = elf.contents(".strtab"); contains(names, prefix);) {
    names.remove_prefix(names.find(prefix) + prefix.size());
    // If more than a number follows, the variable is that of a kernel with a longer symbol.
    if (const auto bytes = parse_integer<int>(names.substr(0, names.find('\0'))))
      return std::clamp(*bytes, 0, most_bytes);
  }
  return std::nullopt;
}

}  // namespace

Cubin read_cubin(std::string_view bytes) {
  if (!bytes.starts_with(llvm::ELF::ElfMagic))
    throw ArgumentError("it is not a cubin. KeepCUBIN and cutejit dump write those.");
  const Elf elf{bytes};
  Cubin cubin{elf.sm(), fmt::format("sm_{}", elf.sm()), elf.is_relocatable(), {}};
  elf.for_each_record(".nv.compat", [&](int attribute, std::string_view value) {
    if (attribute == SpecificTarget && element<std::uint8_t>(value, 0) != 0) cubin.arch += 'a';
  });
  const ElfFile::Elf_Sym_Range symbols = elf.symbols();
  std::vector<std::string> callees;
  for (std::uint32_t i = 0; i < symbols.size(); ++i) {
    const ElfFile::Elf_Sym& symbol = symbols[i];
    if (symbol.getType() != llvm::ELF::STT_FUNC) continue;
    const std::string name = elf.name_of(symbol);
    if ((symbol.st_other & entry_symbol) == 0) {
      callees.push_back(name);
    } else if (symbol.isDefined()) {
      cubin.kernels.push_back(read_kernel(elf, name, i));
    }
  }
  for (CubinKernel& kernel : cubin.kernels) {
    // A kernel's own copy of a function is named `$kernel$function`. The toolkit's helpers start with two underscores.
    const std::string prefix = fmt::format("${}$", kernel.symbol);
    kernel.has_calls = std::ranges::any_of(
        callees, [&](const std::string& name) { return name.starts_with(prefix) && !name.starts_with(prefix + "__"); });
    kernel.dynamic_shared_bytes = noted_shared_bytes(elf, kernel.symbol);
  }
  std::ranges::sort(cubin.kernels, {}, &CubinKernel::symbol);
  return cubin;
}

}  // namespace cutejit::detail
