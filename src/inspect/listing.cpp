#include "inspect/listing.hpp"

#include "core/format.hpp"
#include "core/support.hpp"

#include <map>

namespace cutejit::detail {
namespace {

std::string between_quotes(std::string_view line) {
  return std::string{line.substr(line.find('"') + 1, line.rfind('"') - line.find('"') - 1)};
}

/// PTX writes other bytes than plain ASCII as octal escapes.
std::string unescaped(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned code = 0;
    const std::string_view digits = text.substr(i + 1, 3);
    if (text[i] == '\\' && digits.size() == 3 &&
        std::from_chars(digits.begin(), digits.end(), code, 8).ptr == digits.end()) {
      result += static_cast<char>(code);
      i += 3;
    } else {
      result += text[i] == '\\' && i + 1 < text.size() ? text[++i] : text[i];
    }
  }
  return result;
}

/// "LDG" for the SASS "@P0 LDG.E R0, [R2] ;".
std::string opcode_of(std::string_view instruction) {
  if (instruction.starts_with('@')) instruction = trim(instruction.substr(instruction.find(' ') + 1));
  return std::string{instruction.substr(0, instruction.find_first_of(". ;"))};
}

}  // namespace

std::vector<ListedLine> list_ptx(std::string_view ptx) {
  std::map<int, std::string> files;
  for (const std::string_view line : lines_of(ptx)) {
    if (line.starts_with("\t.file\t"))
      files[number_after(line, "\t.file\t").value_or(0)] = unescaped(between_quotes(line));
  }
  std::vector<ListedLine> listed;
  int file = 0;
  int number = 0;
  for (const std::string_view line : lines_of(ptx)) {
    if (line.starts_with("\t.loc\t")) {
      file = number_after(line, "\t.loc\t").value_or(0);
      number = number_after(line, " ").value_or(0);
    } else if (!trim(line).empty() && !trim(line).starts_with("//")) {
      if (line == "}") number = 0;
      listed.push_back({std::string{line}, files[file], line.starts_with('\t') ? number : 0});
    }
  }
  return listed;
}

std::vector<ListedLine> list_sass(std::string_view sass) {
  constexpr std::string_view section = ".text.";
  constexpr int hexadecimal = 16;
  std::vector<ListedLine> listed;
  std::string kernel;
  std::string file;
  int number = 0;
  for (const std::string_view whole : lines_of(sass)) {
    const std::string_view line = trim(whole);
    if (line.starts_with("//## File ")) {
      file = between_quotes(line);
      number = number_after(line.substr(line.rfind('"')), "line ").value_or(0);
    } else if (line.starts_with("/*")) {
      const std::size_t end = line.find("*/");
      const std::string_view digits = line.substr(2, end - 2);
      int offset = 0;
      std::from_chars(digits.begin(), digits.end(), offset, hexadecimal);
      const std::string_view instruction = trim(line.substr(end + 2));
      listed.push_back(
          {fmt::format("{}  {}", digits, instruction), file, number, kernel, offset, opcode_of(instruction)});
    } else if (line.ends_with(':') && line.starts_with(section)) {
      kernel = line.substr(section.size(), line.size() - section.size() - 1);
    } else if (line.ends_with(':')) {
      listed.push_back({std::string{line}});
    }
  }
  return listed;
}

}  // namespace cutejit::detail
