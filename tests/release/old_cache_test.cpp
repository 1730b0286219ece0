// A cache that release 0.1 filled, for the same program, is never misread.
#include "support/sample.hpp"

using std::string;
using test::Sample;
namespace fs = std::filesystem;

namespace {

const fs::path old_cache = test::data_folder() / "release" / "cache-0.1";

/// Runs the sample as the release did, so that it needs the same entries, and logs each one that it reads or rejects.
string run_sample() { return Sample::run({"CUTE_DEVICE=emulator", "CUTE_KEEP_CUBIN=1", "CUTE_LOG_LEVEL=debug"}); }

/// Writes an entry as the library does: it ignores one that others can write.
void write_entry(const fs::path& path, const string& bytes) {
  test::write_file(path, bytes);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
}

}  // namespace

TEST_CASE("the entries of release 0.1 are left alone, and can be listed and cleared") {
  const Sample sample;
  for (const fs::path& entry : fs::directory_iterator{old_cache})
    write_entry(sample.cache.path() / entry.filename(), test::read_file(entry));
  const std::vector<string> names = sample.cache.names();
  REQUIRE(names.size() == 2);

  const string output = run_sample() + run_sample();
  CHECK_THAT(output, Says("one gives 10 compiled", "one gives 10 cached") && !Says("warning"));
  const string listed = Sample::tool({"cache", "list"}).output;
  for (const string& name : names) {
    CHECK_THAT(output, !Says(name));
    CHECK(test::read_file(sample.cache.path() / name) == test::read_file(old_cache / name));
    CHECK_THAT(listed, Says(fs::path{name}.stem().string()));
  }
  CHECK(Sample::tool({"cache", "clear"}).status == 0);
  CHECK(sample.cache.names().empty());
}

TEST_CASE("an entry of release 0.1 is rejected under the name of one of today's") {
  const Sample sample;
  REQUIRE_THAT(run_sample(), Says("one gives 10 compiled"));
  const std::vector<string> names = sample.cache.names();
  REQUIRE(names.size() == 2);
  for (const fs::path& entry : fs::directory_iterator{old_cache}) {
    for (const string& name : names) write_entry(sample.cache.path() / name, test::read_file(entry));
    const string output = run_sample();
    CHECK_THAT(output, Says("one gives 10 compiled"));
    for (const string& name : names) CHECK_THAT(output, Says("rejected " + (sample.cache.path() / name).string()));
  }
}

// The entries above may also differ in their graph or their processor. This shows that the build alone is enough.
TEST_CASE("a library that differs only in its build id shares no entry") {
  const Sample sample;
  const fs::path copy = sample.dumps.path();
  const string soname =
      "libcutejit.so." + std::to_string(CUTEJIT_VERSION_MAJOR) + '.' + std::to_string(CUTEJIT_VERSION_MINOR);
  fs::copy_file(test::program("sample"), copy / "sample");
  const auto run_with = [&](const string& library) {
    test::write_file(copy / soname, library);
    return test::run_program({"env", "LD_LIBRARY_PATH=" + copy.string(), copy / "sample", "one"}).output;
  };
  string library = test::read_file(test::install_root() / "lib" / soname);
  CHECK_THAT(Sample::run(), Says("one gives 10 compiled"));
  CHECK_THAT(run_with(library), Says("one gives 10 cached"));

  // The end of an ELF note's header: the type NT_GNU_BUILD_ID, and its owner. The id follows.
  constexpr std::string_view note{"\3\0\0\0GNU\0", 8};
  const std::size_t at = library.find(note);
  REQUIRE(at != string::npos);
  ++library[at + note.size()];
  CHECK_THAT(run_with(library), Says("one gives 10 compiled"));
}
