// What the tests share.
#pragma once

#include <cutejit/cute.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cstring>
#include <filesystem>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace test {

/// Matches a message that has all of `parts`.
class Says : public Catch::Matchers::MatcherBase<std::string> {
 public:
  template <class... Parts>
  explicit Says(const Parts&... parts) : parts_{std::string{parts}...} {}

  [[nodiscard]] bool match(const std::string& message) const override;

 protected:
  [[nodiscard]] std::string describe() const override;

 private:
  std::vector<std::string> parts_;
};

/// The message of the `E` that `work` throws, or "(nothing was thrown)". Any other exception passes through.
template <class E>
std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// "file.cpp:N", for the caller's line plus `lines`.
std::string line(int lines = 0, const cute::Where& where = cute::Where::current());

/// Traces and compiles `body` as the host part of a function, or as a kernel of `threads` threads. It does not run.
cute::CompiledFunction trace_host(const std::function<void()>& body, const cute::Options& options = {});
cute::CompiledFunction trace_kernel(const std::function<void()>& body, int threads = 32,
                                    const cute::Options& options = {});

/// Compiles and calls `body`, a jit lambda. On the emulator it must assemble for the GPU too.
template <class F, class... Args>
void call(const cute::Options& options, const F& body, const Args&... args) {
  const auto compiled = cute::compile(cute::jit("test", body), options, args...);
  compiled(args...);
  if (cute::Device::current().is_emulator()) REQUIRE(!compiled.cubin().empty());
}

/// What `work` returns. On a GPU it also runs on the emulator, and must give the same bits there.
template <class Work>
auto on_both_devices(const Work& work) {
  auto result = work();
  if (!cute::Device::current().is_emulator()) {
    const cute::DeviceScope scope{cute::Device{"emulator"}};
    const auto emulated = work();
    const auto same = [](const auto& a, const auto& b) {
      return cute::detail::constant(a) == cute::detail::constant(b);
    };
    const auto agreeing = std::ranges::mismatch(result, emulated, same).in1 - result.begin();
    CHECK(agreeing == std::ssize(result));
  }
  return result;
}

/// Runs `body(in, out)` as a kernel on both devices, where `out` is `count` zeros, and returns those.
template <class T, class In, class Body>
std::vector<T> run(const cute::LaunchConfig& config, const std::vector<In>& input, std::int64_t count,
                   const Body& body) {
  return on_both_devices([&] {
    const auto out = cute::zeros<T>({count});
    call(
        {}, [&](cute::Tensor<In> x, cute::Tensor<T> y) { cute::launch(config, [&] { body(x, y); }); },
        cute::to_device(input), out);
    return out.to_host();
  });
}

/// The same, for `body(out)`.
template <class T>
std::vector<T> run(const cute::LaunchConfig& config, std::int64_t count,
                   const std::function<void(const cute::Tensor<T>&)>& body) {
  return run<T>(config, std::vector{0}, count, [&](const auto& /*in*/, const cute::Tensor<T>& out) { body(out); });
}

/// `f(x)` for each element of `input`, with a thread for each.
template <class T, class In, class F>
std::vector<T> map(const std::vector<In>& input, const F& f) {
  const auto count = std::ssize(input);
  return run<T>({.grid = cute::ceil_div(count, 32), .block = 32}, input, count, [&](const auto& in, const auto& out) {
    const cute::Index i = cute::block_idx().x * 32 + cute::thread_idx().x;
    cute::if_(i < count, [&] { out(i) = f(cute::Value<In>{in(i)}); });
  });
}

/// The message of the TraceError that `body` gives as a kernel.
std::string trace_error(const std::function<void()>& body, const cute::Options& options = {});

/// The message of the EmulationError that `body(x)` gives as a kernel on the emulator, where `x` is 256 zeros.
std::string emulation_error(const cute::LaunchConfig& config,
                            const std::function<void(const cute::Tensor<int>&)>& body);

/// What `work` writes to the file descriptor, by default stdout.
std::string output_of(const std::function<void()>& work, int descriptor = 1);

/// What `work` writes to stderr, where warnings and the log go.
inline std::string stderr_of(const std::function<void()>& work) { return output_of(work, 2); }

/// `f(0)`, `f(1)`, ... as `T`.
template <class T, class F>
std::vector<T> tabulate(std::int64_t count, const F& f) {
  std::vector<T> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) values.push_back(static_cast<T>(f(i)));
  return values;
}

/// Skips the test, and says why, unless the current device is a GPU, or can run Hopper's instructions.
void need_gpu();
void need_hopper();

/// The folder that holds bin, lib and include; and the sources of the tests, with their data.
std::filesystem::path install_root();
std::filesystem::path data_folder();

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// The tab-separated rows of a file in `data_folder()`.
std::vector<std::vector<std::string>> read_table(const std::filesystem::path& name);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// The names in it, sorted.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

/// Sets an environment variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

struct Outcome {
  int status = 0;      ///< The exit code, or 128 plus a signal.
  std::string output;  ///< stdout and stderr.
};

/// Runs a program, found on PATH, with no shell.
Outcome run_program(const std::vector<std::string>& command, std::string_view input = {});

/// `name`, or where the system lacks it, the compiler that built the library.
std::string system_compiler(const std::string& name);

/// Runs the system's g++ as a user would, with our headers and library.
Outcome build_as_user(const std::vector<std::string>& arguments);

/// The path of `programs/NAME.cpp`, built with debug information.
std::string program(const std::string& name);

/// "NAME.cpp:N", for the line of that program that ends in this comment.
std::string line_in(const std::string& name, const std::string& comment);

/// How often `part` occurs in `text`.
int occurrences(std::string_view text, std::string_view part);

}  // namespace test

using test::error_of;
using test::Says;
