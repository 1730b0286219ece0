#include "gemm_problem.hpp"
#include "hopper_gemm_kernel.hpp"
#include "suites.hpp"

#include <dlfcn.h>

namespace {

/// cuBLAS, opened at run time so that building needs no toolkit.
class Cublas {
 public:
  Cublas() : workspace_(cute::empty<std::uint8_t>({32 << 20})) {
    call("cublasCreate_v2", &handle_);
    call("cublasSetWorkspace_v2", handle_, workspace_.data(), static_cast<std::size_t>(workspace_.size()));
  }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas() { reinterpret_cast<int (*)(void*)>(dlsym(library_, "cublasDestroy_v2"))(handle_); }

  /// cuBLAS is column-major, so it computes C^T = B * A^T.
  void gemm(const GemmProblem& p) const {
    constexpr int plain = 0;
    constexpr int transposed = 1;
    constexpr int bf16 = 14;
    constexpr int compute_f32 = 68;
    constexpr int best_algorithm = -1;
    const float one = 1;
    const float zero = 0;
    const auto n = [](std::int64_t size) { return static_cast<int>(size); };
    call("cublasGemmEx", handle_, transposed, plain, n(p.c.device.shape()[1]), n(p.c.device.shape()[0]),
         n(p.a.device.shape()[1]), &one, p.b.device.data(), bf16, n(p.b.pitch), p.a.device.data(), bf16, n(p.a.pitch),
         &zero, p.c.device.data(), bf16, n(p.c.pitch), compute_f32, best_algorithm);
  }

 private:
  static void* open() {
    for (const char* name : {"libcublas.so.13", "/usr/local/cuda/lib64/libcublas.so.13", "libcublas.so.12"}) {
      if (void* library = dlopen(name, RTLD_NOW)) return library;
    }
    throw std::runtime_error("cannot open libcublas.so.13. Add its folder to LD_LIBRARY_PATH.");
  }

  template <class... Args>
  void call(const char* name, Args... args) const {
    const auto function = reinterpret_cast<int (*)(Args...)>(dlsym(library_, name));
    const int status = function == nullptr ? -1 : function(args...);
    if (status != 0) throw std::runtime_error(std::string{name} + " failed with status " + std::to_string(status));
  }

  void* library_ = open();
  void* handle_ = nullptr;
  cute::Array<std::uint8_t> workspace_;
};

Measurement measure(const Cublas& cublas, int m, int n, int k) {
  // The copies hold the same data, and together are well beyond the L2 cache.
  constexpr std::int64_t rotated_bytes = 200 << 20;
  const std::int64_t bytes = 2 * (std::int64_t{m} * k + std::int64_t{n} * k + std::int64_t{m} * n);
  std::vector<GemmProblem> problems;
  while (problems.size() < 2 || std::ssize(problems) * bytes < rotated_bytes) problems.emplace_back(m, n, k);

  const auto ours = [](const GemmProblem& p) { hopper_gemm(p.a.device, p.b.device, p.c.device); };
  const auto peer = [&](const GemmProblem& p) { cublas.gemm(p); };
  ours(problems[0]);
  peer(problems[1]);
  const GemmCheck check = problems[0].check();
  if (check.wrong != 0) throw std::runtime_error("our GEMM is wrong");
  if (problems[1].check().wrong != 0) throw std::runtime_error("the result of cuBLAS is wrong");

  // The first launch of a burst is not timed: it keeps the GPU busy while the rest are queued.
  constexpr int burst = 10;
  std::size_t next = 0;
  const auto time = [&](const auto& gemm) {
    const auto once = [&] { gemm(problems[next++ % problems.size()]); };
    once();
    const double milliseconds = cute::Device::current().milliseconds_for([&] {
      for (int i = 0; i < burst; ++i) once();
    });
    return milliseconds * 1000 / burst;
  };
  const auto race = [&](int rounds) {
    return interleave(rounds, [&] { return time(ours); }, [&] { return time(peer); });
  };
  race(20);  // Until the clocks settle.
  const auto [ours_us, peer_us] = race(101);
  return {std::to_string(m) + 'x' + std::to_string(n) + 'x' + std::to_string(k), "cuBLAS", ours_us, peer_us,
          check.relative_error};
}

}  // namespace

void gemm_suite(const Report& report) {
  const Cublas cublas;
  constexpr auto shapes = std::to_array<std::array<int, 3>>({{2048, 2048, 2048},
                                                             {4096, 4096, 4096},
                                                             {8192, 8192, 8192},
                                                             {4096, 14336, 4096},
                                                             {3000, 5000, 2056},
                                                             {128, 14336, 4096},
                                                             {16, 4096, 14336}});
  for (const auto [m, n, k] : shapes) report(measure(cublas, m, n, k));
}
