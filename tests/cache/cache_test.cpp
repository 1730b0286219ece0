// The disk cache, through programs and through its own class.
#include "cache/cache.hpp"

#include "support/sample.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <future>

using namespace cute;
using std::string;
using test::Sample;
namespace fs = std::filesystem;

namespace {

detail::DiskCache open_cache() { return detail::DiskCache{detail::Settings{{}, detail::Target::parse("sm_90a")}}; }

detail::CacheEntry entry_for(int number, std::size_t bytes) {
  return {{"about", std::to_string(number)}, {"cubin", string(bytes, static_cast<char>(number))}};
}

detail::Digest key_for(int number) { return detail::digest_of(std::to_string(number)); }

}  // namespace

TEST_CASE("16 processes on an empty cache compile once") {
  const Sample sample;
  std::vector<std::future<string>> runs(16);
  for (auto& run : runs) run = std::async(std::launch::async, [] { return Sample::run(); });
  string all;
  for (auto& run : runs) all += run.get();
  CHECK(test::occurrences(all, "one gives 10 compiled") == 1);
  CHECK(test::occurrences(all, "one gives 10 cached") == 15);
}

TEST_CASE("200 writers killed at random moments leave nothing that loads wrongly, and block nobody") {
  const Sample sample;
  const detail::DiskCache cache = open_cache();
  constexpr std::size_t bytes = 300'000;
  constexpr int keys = 4;
  const auto write_until_killed = [&] {
    for (int i = 0;; i = (i + 1) % keys) {
      fs::remove(sample.cache.path() / (detail::to_hex(key_for(i)) + ".cutejit"));
      std::ignore = cache.fetch(key_for(i), [&] { return entry_for(i, bytes); });
    }
  };
  std::mt19937 random{1};
  for (int writer = 0; writer < 200; ++writer) {
    const pid_t child = fork();
    if (child == 0) write_until_killed();
    REQUIRE(child > 0);
    std::this_thread::sleep_for(std::chrono::microseconds{random() % 5000});
    kill(child, SIGKILL);
    waitpid(child, nullptr, 0);
    CHECK(std::ranges::all_of(cache.list(), [&](const auto& file) { return file.bytes > bytes; }));
    for (int i = 0; i < keys; ++i)
      CHECK((cache.fetch(key_for(i), [&] { return entry_for(i, bytes); }) == entry_for(i, bytes)));
  }
  cache.prune(0);
  CHECK(sample.cache.names().empty());
}

TEST_CASE("every one of 1000 corruptions is caught, and the entry is compiled again") {
  const Sample sample;
  CHECK_THAT(Sample::run(), Says("compiled"));
  const fs::path path = sample.cache.path() / sample.cache.names().at(0);
  const string whole = test::read_file(path);
  const string key = path.stem();
  REQUIRE(detail::decode_entry(key, whole));
  std::mt19937 random{2};
  string damaged;
  for (int i = 0; i < 1000; ++i) {
    damaged = whole;
    const std::size_t at = random() % whole.size();
    if (i % 4 == 0) damaged.resize(at);
    if (i % 4 == 1) damaged.erase(at, 1 + random() % 64);
    if (i % 4 == 2) damaged.insert(at, 1 + random() % 64, '\0');
    if (i % 4 == 3) damaged[at] = static_cast<char>(damaged[at] ^ (1 << random() % 8));
    CHECK(!detail::decode_entry(key, damaged));
  }
  string other_version = whole.substr(0, whole.size() - 32);
  ++other_version[whole.find("entry ") + 6];
  other_version += detail::to_hex(detail::digest_of(other_version));
  for (const string& bytes : {damaged, string{}, other_version, detail::encode_entry("another key", entry_for(1, 9))}) {
    test::write_file(path, bytes);
    CHECK_THAT(Sample::run(), Says("one gives 10 compiled"));
  }
  CHECK_THAT(Sample::run(), Says("one gives 10 cached"));
}

TEST_CASE("entries are private, and a folder that others can write is not trusted") {
  const Sample sample;
  CHECK_THAT(Sample::run(), Says("compiled"));
  CHECK(fs::status(sample.cache.path() / sample.cache.names().at(0)).permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  fs::permissions(sample.cache.path(), fs::perms::all);
  CHECK_THAT(Sample::run(), Says("other users can write", "one gives 10 compiled"));
  CHECK_THAT(Sample::run({"CUTE_CACHE_SHARED=1"}), Says("cached") && !Says("warning"));
  fs::permissions(sample.cache.path(), fs::perms::owner_read | fs::perms::owner_exec);
  CHECK_THAT(Sample::run(), Says("cached") && !Says("warning"));
  fs::permissions(sample.cache.path(), fs::perms::owner_all);
}

TEST_CASE("a cache that cannot be written costs one warning") {
  const Sample sample;
  const auto check = [](const string& output) {
    CHECK(test::occurrences(output, "warning") == 1);
    CHECK(test::occurrences(output, "gives 10") == 2);
  };
  check(Sample::run({"-u", "CUTE_CACHE_DIR", "-u", "XDG_CACHE_HOME", "-u", "HOME"}, {"one", "two"}));
  check(Sample::run({"CUTE_CACHE_DIR=/dev/null/cache"}, {"one", "two"}));
  // A limit on the size of files fails a write as a full disk does.
  check(Sample::run({"sh", "-c", R"(trap '' XFSZ; (ulimit -f 1; exec "$0" "$@") 2>&1 | cat)"}, {"one", "two"}));
  CHECK(sample.cache.names().empty());
}

TEST_CASE("the cache keeps under its cap, drops the least recently used, and leaves other files alone") {
  const Sample sample;
  test::write_file(sample.cache.path() / "notes.cutejit", "mine");
  const test::ScopedVariable cap{"CUTE_CACHE_MAX_SIZE", "100K"};
  const detail::DiskCache cache = open_cache();
  for (int i = 0; i < 30; ++i) {
    for (const auto& file : cache.list()) fs::last_write_time(file.path, file.used - std::chrono::minutes{1});
    std::ignore = cache.fetch(key_for(i), [&] { return entry_for(i, 10'000); });
    CHECK(cache.load(key_for(0)));
    CHECK(cache.list().size() <= 10);
  }
  CHECK(cache.load(key_for(29)));
  CHECK(!cache.load(key_for(1)));
  CHECK_THAT(Sample::tool({"cache", "info"}).output, Says(sample.cache.path().string(), "100.0 KiB"));
  CHECK_THAT(Sample::tool({"cache", "list"}).output, Says(detail::to_hex(key_for(29))));
  CHECK(Sample::tool({"cache", "prune", "--max-size", "25K"}).status == 0);
  CHECK(cache.list().size() == 2);
  CHECK(Sample::tool({"cache", "clear"}).status == 0);
  CHECK(sample.cache.names() == std::vector<string>{"notes.cutejit"});
}

TEST_CASE("a key depends neither on what came before nor on where the program is") {
  const Sample sample;
  const auto key_in = [](const string& output) { return output.substr(output.size() - 33); };
  const string alone = key_in(Sample::run());
  CHECK(key_in(Sample::run({}, {"two", "three", "one"})) == alone);
  const fs::path moved = sample.dumps.path() / "moved";
  fs::copy_file(test::program("sample"), moved);
  CHECK_THAT(
      test::run_program({"env", "LD_LIBRARY_PATH=" + (test::install_root() / "lib").string(), moved, "one"}).output,
      Says("cached " + alone));
  for (const char* variable :
       {"CUTE_OPT_LEVEL=2", "CUTE_PTXAS_OPTIONS=-O1", "CUTE_ARCH=sm_90", "CUTE_LINEINFO=1", "CUTE_ENABLE_ASSERTIONS=1"})
    CHECK(key_in(Sample::run({variable})) != alone);
}
