#include "kernel.hpp"

#include "instructions/table.hpp"

namespace ptx_runner {

std::vector<Byte> Kernel::pack(const void* const* values) const {
  std::vector<Byte> bytes(parameter_bytes);
  for (const Parameter& parameter : parameters) std::memcpy(&bytes[parameter.offset], *values++, parameter.bytes);
  return bytes;
}

std::string describe(const Statement& statement) {
  return join("PTX line ", statement.line, " (", statement.opcode, ")");
}

Kernel decode(const Syntax& module, const Entry& entry, const GlobalVariables& globals) {
  Kernel kernel{&entry, module.target};
  Names names{kernel, module, globals};
  for (const Statement& statement : entry.statements) {
    try {
      Decoder in{names, statement};
      kernel.code.push_back({&statement, in.guard(), decode_instruction(in)});
      in.require_all_used();
    } catch (const Fault& fault) {
      throw Error{join(describe(statement), " of ", entry.name, ": ", fault.what())};
    }
  }
  return kernel;
}

}  // namespace ptx_runner
