#include <cutejit/lang/variable.hpp>

namespace cutejit::detail {

Register::Register(Type type, const Where& where) {
  at(where);
  variable_ = declare_variable(type, 1);
}

Register::Register(Register&& source) noexcept : variable_(source.variable_) {
  try {
    const Ref value = source.read();
    const Ref copy = declare_variable(value.type, 1);
    write_variable(copy, index_constant(0), value);
    variable_ = copy;
  } catch (const Error&) {
    return;  // The source cannot be used here. This one shares its variable, so a use of it gives the same error.
  }
  if (source.heir_ != nullptr) source.heir_->source_ = nullptr;
  source.heir_ = this;
  source.moved_in_ = cursor.region;
  source_ = &source;
}

Register::~Register() {
  if (moved_in_ != cursor.region && heir_ != nullptr) leave_line();  // A loop may have read the copy since.
  if (heir_ != nullptr) {
    heir_->variable_ = variable_;
    heir_->source_ = source_;
  }
  if (source_ != nullptr) source_->heir_ = heir_;
}

Ref Register::read() const { return read_variable(variable_, index_constant(0)); }

void Register::write(const Operand& value) { write(coerce(value, element_of(variable_))); }

void Register::write(Ref value) {
  write_variable(variable_, index_constant(0), value);
  leave_line();
}

/// Cuts the links to the Register that this was moved from and the one that it was moved to, as their values now
/// differ.
void Register::leave_line() {
  if (source_ != nullptr) std::exchange(source_, nullptr)->heir_ = nullptr;
  if (heir_ != nullptr) std::exchange(heir_, nullptr)->source_ = nullptr;
}

}  // namespace cutejit::detail
