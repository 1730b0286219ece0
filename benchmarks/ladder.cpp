// Each step of the tutorial's GEMM, against cuBLASLt on the same types.
#include "gemm_case.hpp"
#include "hopper_gemm_kernel.hpp"
#include "ladder/ampere.hpp"
#include "ladder/simt.hpp"
#include "ladder/specialised.hpp"
#include "ladder/tensor_cores.hpp"
#include "ladder/tma.hpp"

using namespace bench;

namespace {

constexpr int side = 4096;

long teraflops(double microseconds) { return std::lround(2.0 * side * side * side / microseconds / 1e6); }

template <class T>
void race_step(const Report& report, const std::string& name, const GemmCase<T>& p, const auto& gemm) {
  const auto matrix = GemmCase<T>::as_matrix;
  const Launch step = [&](int i) { gemm(matrix(p.a[i]), matrix(p.b[i]), matrix(p.c[i])); };
  const Measurement measured = p.against_cublas(name, step, p.cublas());
  report(measured);
  std::cout << "    " << teraflops(measured.ours_us) << " TFLOP/s, against " << teraflops(measured.peer_us) << '\n';
}

}  // namespace

void ladder_suite(const Report& report) {
  race_step(report, "simt_f32", GemmCase<float>{{side, side, side}}, ladder::simt_gemm<float>);
  const GemmCase<bfloat16_t> p{{side, side, side}};
  race_step(report, "simt", p, ladder::simt_gemm<bfloat16_t>);
  race_step(report, "tensor_cores", p, ladder::tensor_core_gemm);
  race_step(report, "ampere", p, ladder::ampere_gemm);
  race_step(report, "tma", p, ladder::tma_gemm);
  race_step(report, "specialised", p, ladder::specialised_gemm);
  race_step(report, "hopper", p, hopper_gemm);
}
