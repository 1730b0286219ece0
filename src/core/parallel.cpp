#include <cutejit/core/parallel.hpp>

#include "core/support.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace cutejit::detail {

void on_all_cores(std::size_t count, FunctionRef<void(std::size_t)> work) {
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t i = 0; (i = next++) < count;) work(i);
  };
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min<std::size_t>(available_cores(), count))
    workers.push_back(std::async(std::launch::async, take_turns));
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace cutejit::detail
