#include <cutejit/tensor/print.hpp>

#include "core/format.hpp"
#include "graph/builder.hpp"

#include <cstdio>

namespace cutejit::detail {
namespace {

/// The part of a field after its colon.
class Style {
 public:
  explicit Style(std::string_view text) : text_(text) {
    const auto take = [&](std::string_view allowed, std::size_t most) {
      const std::string_view part = text.substr(0, std::min(text.find_first_not_of(allowed), most));
      text.remove_prefix(part.size());
      return std::string{part};
    };
    constexpr std::string_view digits = "0123456789";
    flags_ = take("<>", 1) == "<" ? "-" : "";
    flags_ += take("+", 1);
    flags_ += take(digits, 3);
    precision_ = take(".", 1);
    if (!precision_.empty()) precision_ += take(digits, 2);
    letter_ = take("dxXofeg", 1);
    if (!text.empty() || precision_ == ".") refuse("is not [<>][+][0][width][.precision][dxXofeg]");
  }

  /// C's conversion for `value`, which is widened to suit it. By default a real number shows enough digits to tell it
  /// from its neighbours.
  std::string conversion(Ref& value) const {
    const Type type = value.type;
    const bool for_real = !precision_.empty() || letter_ == "f" || letter_ == "e" || letter_ == "g";
    if (!text_.empty() && (is_float(type) ? !letter_.empty() && letter_.find_first_of("feg") != 0 : for_real)) {
      refuse(fmt::format("does not suit a value of type {}", type));
    }
    if (is_float(type)) {
      value = convert(value, Type::F64);
      const std::string_view usual = !letter_.empty() ? "" : type == Type::F64 ? ".17" : type == Type::F32 ? ".9" : "";
      return fmt::format("%{}{}{}", flags_, precision_.empty() ? usual : precision_, letter_.empty() ? "g" : letter_);
    }
    const bool decimal = letter_.empty() || letter_ == "d";
    value = convert(decimal ? value : convert(value, integer_type(bytes_of(type), false)), Type::U64);
    return fmt::format("%{}ll{}", flags_, !decimal ? letter_ : is_signed(type) ? "d" : "u");
  }

 private:
  [[noreturn]] void refuse(std::string_view problem) const {
    fail<TraceError>("the format {} {}.", quote(fmt::format("{{:{}}}", text_)), problem);
  }

  std::string_view text_;
  std::string flags_;
  std::string precision_;
  std::string letter_;
};

/// A Print node in the making. Constants go straight into its text.
class Printout {
 public:
  /// `unknown` stands for each run-time value, unless it is empty.
  Printout(std::string_view format, std::initializer_list<Shown> arguments, std::string_view unknown)
      : unknown_(unknown) {
    const Shown* next = arguments.begin();
    for (std::string_view rest = format; !rest.empty();) {
      if (rest.starts_with("{{") || rest.starts_with("}}") || (rest.front() != '{' && rest.front() != '}')) {
        add_text(rest.substr(0, 1));
        rest.remove_prefix(rest.front() == '{' || rest.front() == '}' ? 2 : 1);
        continue;
      }
      const std::size_t end = rest.find('}');
      if (end == std::string_view::npos || !(rest.starts_with("{}") || rest.starts_with("{:"))) {
        fail<TraceError>("the format {} has a brace that is neither a field, {{}} or {{:...}}, nor doubled.",
                         quote(format));
      }
      if (next == arguments.end()) fail<TraceError>("the format {} has more fields than arguments.", quote(format));
      add(*next++, Style{end > 1 ? rest.substr(2, end - 2) : ""});
      rest.remove_prefix(end + 1);
    }
    if (next != arguments.end()) {
      fail<TraceError>("the format {} has fewer fields than arguments. A field is {{}}, not C's %d.", quote(format));
    }
  }

  std::string text;
  Refs values;

 private:
  void add_text(std::string_view part) {
    if (part.find('\0') != std::string_view::npos) fail<TraceError>("printed text cannot hold a NUL character.");
    for (const char c : part) text.append(c == '%' ? 2 : 1, c);
  }

  void add(const Shown& shown, const Style& style) {
    add_text(shown.texts.front());
    for (std::size_t i = 0; i < shown.values.size(); ++i) {
      Ref value = shown.values[i];
      if (value.is_constant()) {
        text += printed_text(style.conversion(value), {&value.bits, 1});
      } else if (!unknown_.empty()) {
        text += unknown_;
      } else {
        text += style.conversion(value);
        values.push_back(value);
      }
      add_text(shown.texts[i + 1]);
    }
  }

  std::string_view unknown_;
};

void for_each_index(const Index& count, bool unrolled, FunctionRef<void(const Index&)> body) {
  if (unrolled) {
    for (int i = 0; i < count; ++i) body(i);
  } else {
    for (const Index i : range(count).unroll(1)) body(i);
  }
}

}  // namespace

Shown::Shown(const Tuple& tuple) : texts(1) {
  if (tuple.is_underscore()) {
    *this += Shown{"_"};
  } else if (tuple.is_leaf()) {
    (*this += tuple.index()) += Shown{tuple.axis() < 0 ? "" : fmt::format("@{}", tuple.axis())};
  } else {
    *this += Shown{"("};
    for (const Tuple& mode : tuple.modes()) (*this += Shown{&mode == tuple.modes().data() ? "" : ","}) += mode;
    *this += Shown{")"};
  }
}

Shown::Shown(const Layout& layout) : Shown(layout.shape()) { (*this += Shown{":"}) += layout.stride(); }

Shown::Shown(const ComposedLayout& composed)
    : Shown(composed.swizzle.bits() == 0 ? "" : fmt::format("{} o ", composed.swizzle)) {
  *this += composed.layout;
}

Shown::Shown(std::string_view element, const Address& address, const Layout& layout)
    : Shown(fmt::format("{} in {}, ", element,
                        address.space() == Space::Global         ? "global memory"
                        : address.space() == Space::Shared       ? "shared memory"
                        : address.space() == Space::TensorMemory ? "tensor memory"
                                                                 : "registers")) {
  *this += ComposedLayout{address.swizzle, layout};
}

Shown& Shown::operator+=(const Shown& more) {
  texts.back() += more.texts.front();
  texts.insert(texts.end(), more.texts.begin() + 1, more.texts.end());
  values.insert(values.end(), more.values.begin(), more.values.end());
  return *this;
}

void print_now(const Message& format, std::initializer_list<Shown> arguments) {
  at(format.where);
  std::puts(printed_text(Printout{format.text, arguments, "?"}.text, {}).c_str());
}

void print_when_run(const Message& format, std::initializer_list<Shown> arguments) {
  const Printout printout{format.text, arguments, ""};
  if (printout.values.size() > inst::most_shown) {
    fail<TraceError>("one printf shows at most {} run-time numbers, not {}.", inst::most_shown, printout.values.size());
  }
  emit(inst::Print{printout.values, printout.text});
}

void print_elements(const Shape& shape, bool unrolled, FunctionRef<Shown(const Index&)> element) {
  printf("tensor of shape {}:\n", shape);
  const Index rows = rank(shape) < 2 ? 1 : size<0>(shape);
  const Index columns = rank(shape) < 2 ? size(shape) : size<1>(shape);
  for_each_index(rank(shape) < 3 ? 1 : size(shape) / (rows * columns), unrolled, [&](const Index& table) {
    if (rank(shape) > 2) printf("(_,_,{}):\n", table);
    for_each_index(rows, unrolled, [&](const Index& row) {
      for_each_index(columns, unrolled,
                     [&](const Index& column) { printf(" {:5}", element(row + rows * (column + columns * table))); });
      cutejit::printf("\n");
    });
  });
}

}  // namespace cutejit::detail
