// The programs in api/ are the contract with users, so they are built as a user would build them.
#include "support/support.hpp"

TEST_CASE("the API programs build with the system's compiler, and succeed", "[release]") {
  const std::string name = GENERATE("first_kernel", "control_flow", "compile_options");
  CAPTURE(name);
  const test::TemporaryFolder folder;
  const std::string program = folder.path() / name;
  const test::Outcome built = test::build_as_user({test::data_folder() / "api" / (name + ".cpp"), "-o", program});
  INFO(built.output);
  REQUIRE(built.status == 0);

  const test::ScopedVariable dumps{"CUTE_DUMP_DIR", folder.path()};
  const test::Outcome ran = test::run_program({program});
  INFO(ran.output);
  CHECK(ran.status == 0);
  if (name == "compile_options")
    CHECK(folder.names() == std::vector<std::string>{name, "scale.sm_90a.cubin", "scale.sm_90a.ptx"});
}

TEST_CASE("the library needs only the C and C++ runtimes, and exports only its own names", "[release]") {
  const std::string library = test::install_root() / "lib" / "libcutejit.so";
  const std::string needs = test::run_program({"readelf", "--dynamic", library}).output;
  CHECK_THAT(needs, Says("libstdc++.so.6"));
  for (const char* stranger : {"LLVM", "libcuda", "libz", "PATH"}) CHECK_THAT(needs, !Says(stranger));

  const std::string exported = test::run_program({"nm", "--dynamic", "--defined-only", library}).output;
  CHECK(test::occurrences(exported, "\n") > 100);
  std::istringstream lines{exported};
  for (std::string symbol; std::getline(lines, symbol);) REQUIRE_THAT(symbol, Says("7cutejit"));
}
