// What recording a timeline costs a kernel. The peer is the same kernel without it.
//
// Both are replayed from graphs. There each launch records, and the host neither waits for it nor reads its timeline,
// so the times are the kernels' own.
#include "on_device.hpp"
#include "temporary_folder.hpp"

#include <fstream>
#include <sstream>

namespace {

using namespace bench;
using bf16 = bfloat16_t;
namespace fs = std::filesystem;

/// Throws unless the traces in `folder` have a pipeline's waits, and room for them all. A full track costs less.
void check_recorded(const fs::path& folder) {
  std::ostringstream text;
  for (const fs::path& trace : fs::directory_iterator{folder}) text << std::ifstream{trace}.rdbuf();
  if (text.view().find("consumer_wait") == std::string::npos || text.view().find(R"("full":true)") != std::string::npos)
    throw std::runtime_error("the timeline in " + folder.string() + " is not whole.");
}

/// It depends on the bits and the place of each element.
std::uint64_t checksum(const Array<bf16>& array) {
  static constexpr int threads = 256;
  static const auto add_up = jit("checksum", [](Tensor<bf16> x, Tensor<std::uint64_t> total) {
    launch({.grid = threads, .block = threads}, [&] {
      Var<std::uint64_t> sum;
      for (auto i : range(block_idx().x * threads + thread_idx().x, size(x), threads * threads))
        sum += cast<std::uint64_t>(bit_cast<std::uint16_t>(x(i))) * cast<std::uint64_t>(2 * i + 1);
      atomic_add(total(0), sum);
    });
  });
  const auto total = zeros<std::uint64_t>({1});
  add_up(array.view({array.size()}, {1}), total);
  return total.to_host()[0];
}

/// `function(args...)` writes `out`.
template <class Function, class... Args>
Measurement cost_of_timeline(const std::string& name, const Array<bf16>& out, const Function& function,
                             const Args&... args) {
  // The traces of graphs are written at exit. A static is destroyed after that.
  static const TemporaryFolder traces;
  const fs::path folder = traces.path() / name;
  const auto plain = compile(function, {ProfileDir{""}}, args...);
  const auto profiled = compile(function, {ProfileDir{folder}, ProfileLaunches{"all"}}, args...);
  const auto checksum_from = [&](const auto& compiled) {
    fill_random(out, 0);
    compiled(args...);
    return checksum(out);
  };
  if (checksum_from(plain) != checksum_from(profiled))
    throw std::runtime_error("the timeline changes the result of " + name);
  check_recorded(folder);

  constexpr int launches = 2;
  constexpr double seconds = 0.5;
  const auto replay_of = [&](const auto& compiled) -> Launch {
    const CapturedGraph graph = capture_graph([&] {
      for (int i = 0; i < launches; ++i) compiled(args...);
    });
    return [graph](int /*copy*/) { graph.replay(); };
  };
  const auto [with, without] = race(1, replay_of(profiled), replay_of(plain), seconds);
  return {name, "no timeline", with / launches, without / launches};
}

Measurement gemm_case(std::int64_t side) {
  static const auto gemm = jit("gemm", [](kernels::GemmConfig config, Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
    kernels::gemm(a, b, c, config);
  });
  const auto a = random<bf16>({side, side}, 1);
  const auto b = random<bf16>({side, side}, 2);
  const auto c = empty<bf16>({side, side});
  const auto config = kernels::choose_gemm({.a = a, .b = b, .c = c, .sm_count = Device::current().sm_count()});
  return cost_of_timeline("gemm_" + std::to_string(side), c, gemm, config, a, b, c);
}

Measurement attention_case(std::int64_t length, std::int64_t head_size, bool causal) {
  static const auto attention =
      jit("attention", [](kernels::AttentionConfig config, Tensor<bf16> q, Tensor<bf16> k, Tensor<bf16> v,
                          Tensor<bf16> o, Float32 scale) { kernels::attention(q, k, v, o, scale, config); });
  constexpr std::int64_t tokens = 16384;
  constexpr std::int64_t hidden_size = 2048;
  const Extents shape{tokens / length, hidden_size / head_size, length, head_size};
  const auto q = random<bf16>(shape, 1);
  const auto k = random<bf16>(shape, 2);
  const auto v = random<bf16>(shape, 3);
  const auto o = empty<bf16>(shape);
  const auto config = kernels::choose_attention(
      {.q = q, .k = k, .v = v, .o = o, .causal = causal, .sm_count = Device::current().sm_count()});
  return cost_of_timeline(
      "attention_" + std::to_string(length) + "_d" + std::to_string(head_size) + (causal ? "_causal" : ""), o,
      attention, config, q, k, v, o, 1 / std::sqrt(static_cast<float>(head_size)));
}

}  // namespace

void profile_suite(const Report& report) {
  for (const int side : {2048, 4096, 8192}) report(gemm_case(side));
  for (const int head_size : {64, 128, 256}) {
    for (const bool causal : {false, true}) report(attention_case(4096, head_size, causal));
  }
}
