// What the runner's own tests share.
#pragma once

#include "numbers.hpp"
#include "runner.hpp"
#include "tensor_map.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <bit>

namespace ptx_runner {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::uint32_t>;

/// The text of a file under tests/oracle.
std::string read_oracle(const std::string& name);

/// The cases of blackwell.tsv whose names start with `prefix`, each with the values of its fields.
using Fields = std::map<std::string, std::string>;
std::map<std::string, Fields> oracle_cases(std::string_view prefix);

/// The value in a list of `key=value` words, or an empty string.
std::string setting(const std::string& words, const std::string& key);

/// A layout as CuTe prints it, such as "((8,2),4):((1,64),8)".
class PrintedLayout {
 public:
  explicit PrintedLayout(const std::string& text);

  /// The offset at `index`, in which the first extent runs fastest.
  [[nodiscard]] Bits operator()(Bits index) const;
  [[nodiscard]] Bits size() const;

 private:
  std::vector<Bits> extents_;
  std::vector<Bits> strides_;
};

/// Global memory, aligned as a GPU's allocations are.
class Buffer {
 public:
  explicit Buffer(std::size_t size, Byte fill = 0);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  [[nodiscard]] Bits address() const { return std::bit_cast<Bits>(bytes.data()); }

  /// Elements of `bits` bits are packed, low bits first.
  [[nodiscard]] Bits get(Bits index, int bits) const {
    return packed_element(bytes.data(), static_cast<int>(index), bits);
  }
  void put(Bits index, int bits, Bits value);

  std::span<Byte> bytes;

 private:
  std::vector<Byte> storage_;
};

/// Runs `body` as a kernel, and gives the `words` words of its output, which start as zeros. The body may use:
///
///   %r0-%r15, %h0-%h3, %d0-%d7, %p0-%p3   registers of 32, 16 and 64 bits, and predicates
///   %t, %rank, %s                         its x in the block, its block's rank, and the address of shared memory
///   %out, %mine                           the output, and the thread's word of it if each in the grid's x has one
///   %in, %map                             the first buffer of `launch.memory`, and the generic address of `map`
///
/// Its first line is line 2 of the PTX.
Words run_body(const std::string& body, std::size_t words, Launch launch = {}, const TensorMap& map = {},
               Statistics* statistics = nullptr);

/// PTX that waits for the phase of this parity of the mbarrier at `address`.
std::string wait_for(const std::string& address, const std::string& parity = "0");

inline const std::string sync_cluster = "barrier.cluster.arrive; barrier.cluster.wait;\n";

}  // namespace ptx_runner
