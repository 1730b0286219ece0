// The `cutejit` command.
#include "core/support.hpp"
#include "layout/parser.hpp"

#include <CLI/CLI.hpp>

#include <iostream>

namespace {

namespace detail = cutejit::detail;

/// Prints the result, or an error, on one line of `errors`.
bool print_layout(std::string_view expression, std::ostream& errors) {
  try {
    std::cout << detail::evaluate_layout_expression(expression) << '\n';
    return true;
  } catch (const cutejit::Error& error) {
    errors << "error: " << error.what() << '\n';
    return false;
  }
}

/// A line out for each line in. A bad line does not stop the rest.
bool print_layouts(std::istream& input) {
  bool all_good = true;
  for (std::string line; std::getline(input, line);) {
    if (line.starts_with("\xef\xbb\xbf")) line.erase(0, 3);  // A byte order mark.
    if (detail::trim(line).empty()) {
      std::cout << '\n';
    } else {
      all_good = print_layout(line, std::cout) && all_good;
    }
  }
  return all_good;
}

int run(int argc, char** argv) {
  CLI::App app{"Tools for CuteJIT, GPU kernels as C++ lambdas.", "cutejit"};
  app.set_version_flag("--version", "cutejit " CUTEJIT_VERSION);
  app.require_subcommand(1);

  std::string expression;
  app.add_subcommand("layout", "Evaluate an expression of the layout algebra")
      ->add_option("EXPR", expression, "Such as 'composition((6,2):(8,2),(4,3):(3,1))', or - to read one a line")
      ->required();
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error);
  }
  return (expression == "-" ? print_layouts(std::cin) : print_layout(expression, std::cerr)) ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try { return run(argc, argv); } catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
