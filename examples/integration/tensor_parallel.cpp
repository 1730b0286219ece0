// A GEMM whose K is shared out among MPI's ranks, one for each GPU. NCCL adds up their results on the GEMM's stream; on
// the emulator MPI does. The ranks share one compile through the disk cache.
//   mpirun -n 2 tensor_parallel
#include <cutejit/kernels.hpp>

#include <dlfcn.h>
#include <mpi.h>

#include <iostream>

using namespace cutejit;

namespace {

/// The few calls that this needs, opened at run time so that NCCL is optional. With nccl.h, call them directly.
class Nccl {
 public:
  Nccl(int rank, int ranks) {
    if (library_ == nullptr) throw std::runtime_error("libnccl.so.2 was not found.");
    std::array<char, 128> id{};
    if (rank == 0) call("ncclGetUniqueId", &id);
    MPI_Bcast(id.data(), id.size(), MPI_BYTE, 0, MPI_COMM_WORLD);
    call("ncclCommInitRank", &communicator_, ranks, id, rank);
  }

  void sum(const Array<float>& x, Stream stream) const {
    constexpr int float32 = 7;
    constexpr int add = 0;
    call("ncclAllReduce", x.data(), x.data(), x.size(), float32, add, communicator_, stream.handle());
  }

  void finish() const { call("ncclCommDestroy", communicator_); }

 private:
  template <class... Args>
  void call(const char* name, Args... args) const {
    if (reinterpret_cast<int (*)(Args...)>(dlsym(library_, name))(args...) != 0)
      throw std::runtime_error(std::string{name} + " failed.");
  }

  void* library_ = dlopen("libnccl.so.2", RTLD_NOW);
  void* communicator_ = nullptr;
};

Device device_of_this_rank() {
  if (Device::current().is_emulator()) return Device::current();
  MPI_Comm node{};
  int local_rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &local_rank);
  MPI_Comm_free(&node);
  return Device{"cuda:" + std::to_string(local_rank)};
}

/// NCCL takes its GPU from the thread's CUDA context. With the CUDA runtime, this is `cudaSetDevice`.
void make_current(const Device& device) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* context = nullptr;
  reinterpret_cast<int (*)(void**, int)>(dlsym(driver, "cuDevicePrimaryCtxRetain"))(&context,
                                                                                    std::stoi(device.id().substr(5)));
  reinterpret_cast<int (*)(void*)>(dlsym(driver, "cuCtxSetCurrent"))(context);
}

bool run(int rank, int ranks) {
  constexpr int n = 128;
  constexpr int k = 64;  // Of each rank.
  const auto value = [](int row, int column) { return static_cast<float>((row * 3 + column) % 7 - 3); };
  const Device device = device_of_this_rank();
  const DeviceScope scope{device};
  std::vector<bfloat16_t> part;
  for (int i = 0; i < n * k; ++i) part.emplace_back(value(i / k, rank * k + i % k));
  const auto a = to_device(part, {n, k});
  const auto c = empty<float>({n, n});

  int compiles = 0;
  const CompileHook count{[&](const CompiledFunction& function) { compiles += function.from_cache() ? 0 : 1; }};
  const UniqueStream stream;
  kernels::gemm(a, a, c, {.stream = stream});
  if (device.is_emulator()) {
    MPI_Allreduce(MPI_IN_PLACE, c.data(), n * n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  } else {
    make_current(device);
    const Nccl nccl{rank, ranks};
    nccl.sum(c, stream);
    stream.synchronize();
    nccl.finish();
  }

  std::vector<float> expected(n * n);
  for (int i = 0; i < n * n; ++i) {
    for (int j = 0; j < k * ranks; ++j) expected[i] += value(i / n, j) * value(i % n, j);
  }
  const bool right = c.to_host() == expected;
  MPI_Allreduce(MPI_IN_PLACE, &compiles, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0)
    std::cout << (right ? "right" : "wrong") << " on " << ranks << " ranks, with " << compiles << " compiles\n";
  return right;
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool right = run(rank, ranks);
  MPI_Finalize();
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
