#include <cutejit/arch/async.hpp>
#include <cutejit/arch/barrier.hpp>
#include <cutejit/pipeline/cp_async_pipeline.hpp>

namespace cutejit {

CpAsyncPipeline::CpAsyncPipeline(int stages, const Where& where)
    : stages_((detail::at(where), stages)), produced_(stages, 2), consumed_(stages) {}

Index CpAsyncPipeline::producer_acquire(const Where& where) const {
  detail::at(where);
  return produced_.stage();
}

void CpAsyncPipeline::producer_commit(const Where& where) {
  cp_async_commit(where);
  produced_.advance();
}

Index CpAsyncPipeline::consumer_wait(const Where& where) {
  cp_async_wait(stages_ - 2, where);
  sync_threads();
  const Index stage = consumed_.stage();
  consumed_.advance();
  return stage;
}

}  // namespace cutejit
