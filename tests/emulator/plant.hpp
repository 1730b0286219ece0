// Switches one bug on in a kernel that is otherwise right, and checks the lines of its report.
#pragma once

#include "support/support.hpp"

namespace test {

class Plant {
 public:
  explicit Plant(std::string_view bug) : bug_(bug) {}
  bool operator()(std::string_view bug) const { return bug == bug_; }
  using Names = std::initializer_list<std::string_view>;
  /// Marks the next line, so the call must fit on one. The report of a bug in `culprit` must begin with that line, and
  /// the report of one in `witness` must mention it as the other party.
  void blame(Names culprit, Names witness = {}, const cute::Where& where = cute::Where::current()) {
    blame_if(is_among(culprit), is_among(witness), where);
  }
  /// As `blame`, where the bugs that have a report on the next line, or a mention of it, are too many to list.
  void blame_if(bool is_culprit, bool is_witness = false, const cute::Where& where = cute::Where::current()) {
    if (is_culprit) blamed_ = line(1, where);
    if (is_witness) mentioned_ = line(1, where);
  }
  [[nodiscard]] bool is_among(Names bugs) const { return std::ranges::count(bugs, bug_) != 0; }

  void check_lines(const std::string& message) const {
    check_lines_in_any_order(message);
    CHECK_THAT(message.substr(0, message.find(": ")), Catch::Matchers::EndsWith(blamed_));
  }
  /// Of two accesses that race, the schedule decides which comes second and gets the blame.
  void check_lines_in_any_order(const std::string& message) const {
    REQUIRE(!blamed_.empty());
    CHECK_THAT(message, Says(blamed_, mentioned_));
  }
  void check(const std::string& message, const std::string& words) const {
    INFO(message);
    check_lines(message);
    CHECK_THAT(message, Says(words, "\"planted\"", "block (", "thread"));
  }

 private:
  std::string_view bug_;
  std::string blamed_;
  std::string mentioned_;
};

}  // namespace test
