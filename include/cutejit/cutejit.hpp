// All of CuteJIT, in namespace cutejit.
#pragma once

#include <cutejit/arch/async.hpp>
#include <cutejit/arch/atomic.hpp>
#include <cutejit/arch/barrier.hpp>
#include <cutejit/arch/foreign.hpp>
#include <cutejit/arch/thread.hpp>
#include <cutejit/arch/warp.hpp>
#include <cutejit/atom/bulk.hpp>
#include <cutejit/atom/copy.hpp>
#include <cutejit/atom/mma.hpp>
#include <cutejit/atom/tma.hpp>
#include <cutejit/lang/bits.hpp>
#include <cutejit/lang/check.hpp>
#include <cutejit/lang/fast_math.hpp>
#include <cutejit/lang/math.hpp>
#include <cutejit/pipeline/cp_async_pipeline.hpp>
#include <cutejit/pipeline/ordered_pipeline.hpp>
#include <cutejit/pipeline/reduce.hpp>
#include <cutejit/pipeline/scheduler.hpp>
#include <cutejit/pipeline/tma_pipeline.hpp>
#include <cutejit/runtime/jit.hpp>
#include <cutejit/tensor/allocate.hpp>
#include <cutejit/tensor/copy.hpp>
#include <cutejit/tensor/partition.hpp>
#include <cutejit/tensor/print.hpp>
#include <cutejit/tensor/reduce.hpp>
