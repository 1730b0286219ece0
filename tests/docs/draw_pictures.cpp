// Draws the pictures of docs/layouts.md. To bring them up to date, run `build/bin/draw-pictures docs/layouts`.
#include <cutejit/cutejit.hpp>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <map>

using namespace cutejit;

namespace {

std::map<std::string, std::string> pictures() {
  const Layout rows{{4, 8}, {8, 1}};
  const Layout block{{2, 2}, {1, 2}};
  const Layout copies{{2, 4}, {1, 2}};
  return {
      {"rows", to_svg(rows)},
      {"nested", to_svg(Layout{{4, {2, 4}}, {2, {1, 8}}})},
      {"composition", to_svg(composition(rows, {Layout{2, 2}, Layout{4, 2}}))},
      {"complement", to_svg(logical_divide(Layout{24, 1}, Layout{4, 2}))},
      {"zipped_divide", to_svg(zipped_divide(rows, {2, 4}))},
      {"blocked_product", to_svg(blocked_product(block, copies))},
      {"raked_product", to_svg(raked_product(block, copies))},
      {"thread_value", to_svg(make_layout_tv(make_layout({4, 2}, LayoutRight{}), make_layout({1, 4})))},
      {"mma", to_svg(make_tiled_mma(make_mma_atom<half_t>()).layout_tv(MmaOperand::C))},
      {"unswizzled", to_svg(Layout{{8, 8}, {8, 1}})},
      {"swizzled", to_svg(composition(Swizzle{3, 0, 3}, Layout{{8, 8}, {8, 1}}))},
  };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: draw-pictures FOLDER");
  for (const auto& [name, picture] : pictures()) {
    const std::filesystem::path path = std::filesystem::path{argv[1]} / (name + ".svg");
    if (!(std::ofstream{path} << picture << std::flush)) throw std::runtime_error("cannot write " + path.string());
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
