// Recording a timeline, on the GPU. Nothing here branches, so the assembler keeps wgmmas and uniform registers as they
// are.
#pragma once

#include "codegen/instructions/thread.hpp"

namespace cutejit::detail::lowered {

inline llvm::Value* read_hardware(GpuLowering& gpu, inst::HardwareRegister which) {
  return special_register(gpu, ptx_name(which), Type::U64);
}

/// Where `condition` holds, stores `words`, `offset` bytes past the start of the record numbered `record`.
inline void store_in_track(GpuLowering& gpu, const inst::Tracks& tracks, llvm::Value* condition, llvm::Value* record,
                           std::size_t offset, const Values& words) {
  llvm::Value* place = gpu.pure_ptx(fmt::format("mad.wide.u32 $0, $1, {}, $2;", sizeof(inst::TimelineRecord)),
                                    gpu.ir().getInt64Ty(), {record, gpu.value(tracks.buffer)});
  Values arguments{condition, place};
  const std::string data = placeholders(arguments.size(), words.size());
  arguments.append(words);
  gpu.ptx(fmt::format("@$0 st.global{}.b{} [$1+{}], {{{}}};", words.size() > 1 ? fmt::format(".v{}", words.size()) : "",
                      words.front()->getType()->getIntegerBitWidth(), offset, data),
          {}, arguments);
}

inline Values present_moment(GpuLowering& gpu) {
  return {read_hardware(gpu, inst::HardwareRegister::Time), read_hardware(gpu, inst::HardwareRegister::Clock)};
}

/// The number of a thread in its block, or of a block in its grid, and how many there are.
struct LinearPosition {
  LinearPosition(GpuLowering& gpu, std::string_view position, std::string_view extent, llvm::Type* type)
      : number(llvm::ConstantInt::get(type, 0)), count(llvm::ConstantInt::get(type, 1)) {
    llvm::IRBuilder<>& ir = gpu.ir();
    for (const char axis : {'x', 'y', 'z'}) {
      const auto read = [&](std::string_view name) {
        return ir.CreateZExt(special_register(gpu, fmt::format("{}.{}", name, axis)), type);
      };
      number = ir.CreateAdd(number, ir.CreateMul(read(position), count));
      count = ir.CreateMul(count, read(extent));
    }
  }

  llvm::Value* number;
  llvm::Value* count;
};

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineOpen& open) {
  llvm::IRBuilder<>& ir = gpu.ir();
  const LinearPosition thread{gpu, "tid", "ntid", ir.getInt32Ty()};
  const LinearPosition block{gpu, "ctaid", "nctaid", ir.getInt64Ty()};
  llvm::Value* is_chosen = ir.getFalse();
  llvm::Value* chosen_before = ir.getInt32(0);
  for (std::size_t i = 0; i < open.blocks.size(); i += 2) {
    llvm::Value* into_run = ir.CreateSub(block.number, ir.getInt64(open.blocks[i]));
    llvm::Value* is_in_run = ir.CreateICmpULT(into_run, ir.getInt64(open.blocks[i + 1] - open.blocks[i]));
    llvm::Value* position =
        ir.CreateAdd(into_run, ir.getInt64(NumberSet::count_below(open.blocks.numbers, open.blocks[i])));
    chosen_before = ir.CreateSelect(is_in_run, ir.CreateTrunc(position, ir.getInt32Ty()), chosen_before);
    is_chosen = ir.CreateOr(is_chosen, is_in_run);
  }
  llvm::Value* lanes = ir.getInt32(warp_threads);
  llvm::Value* records = ir.CreateAnd({is_chosen, ir.CreateIsNotNull(gpu.value(open.tracks.buffer)),
                                       ir.CreateICmpEQ(ir.CreateURem(thread.number, lanes), ir.getInt32(open.lane))});
  llvm::Value* warps = ir.CreateUDiv(ir.CreateAdd(thread.count, ir.getInt32(warp_threads - 1)), lanes);
  llvm::Value* track = ir.CreateAdd(ir.CreateMul(chosen_before, warps), ir.CreateUDiv(thread.number, lanes));
  llvm::Value* header = ir.CreateMul(track, ir.getInt32(open.tracks.capacity));
  store_in_track(gpu, open.tracks, records, header, offsetof(inst::TrackHeader, opened), present_moment(gpu));
  return ir.CreateSelect(records, ir.CreateAdd(header, ir.getInt32(inst::TrackHeader::records)),
                         ir.getInt32(inst::Tracks::nowhere));
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineClock& clock) {
  // A warp still reads the clock directly after a barrier that has not opened. It does not get past this instruction,
  // whose only effect is on a profiler's counter.
  if (clock.after_barrier) gpu.ptx("pmevent 0;");
  if (!clock.is_batched) return read_hardware(gpu, inst::HardwareRegister::Clock);
  return gpu.ptx("mov.u32 $0, %clock;", {gpu.ir().getInt32Ty()}).front();
}

inline llvm::Value* has_room(GpuLowering& gpu, const inst::Tracks& tracks, llvm::Value* cursor) {
  // Written so, the test is one instruction. LLVM would compare with the bits, which takes two.
  llvm::Value* missing =
      gpu.pure_ptx(fmt::format("not.b32 $0, $1; and.b32 $0, $0, {};", tracks.end_bits()), cursor->getType(), {cursor});
  return gpu.ir().CreateIsNotNull(missing);
}

/// `cursor`, moved on by `records` where `condition` holds. LLVM would write an addition and a choice.
inline llvm::Value* moved_on(GpuLowering& gpu, llvm::Value* cursor, std::uint32_t records, llvm::Value* condition) {
  return gpu
      .ptx(fmt::format("mov.b32 $0, $2; @$1 add.u32 $0, $0, {};", records), {gpu.ir().getInt32Ty()},
           {condition, cursor})
      .front();
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineBatch& batch) {
  constexpr int site_shift = 8 * sizeof(inst::BatchedRecord::unused);
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Value* cursor = gpu.value(batch.cursor);
  llvm::Value* fits = has_room(gpu, batch.tracks, cursor);
  for (std::size_t i = 0, next = 0; i < batch.sites.size(); ++i) {
    Values words;
    while (words.size() < inst::BatchedRecord::size) words.push_back(gpu.value(batch.readings[next++]));
    words.push_back(ir.getInt32(static_cast<std::uint32_t>(batch.sites[i]) << site_shift));
    store_in_track(gpu, batch.tracks, fits, cursor, i * sizeof(inst::BatchedRecord), words);
  }
  return moved_on(gpu, cursor, batch.sites.size(), fits);
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineMark& mark) {
  using Record = inst::TimelineRecord;
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Value* stamp = ir.CreateOr(ir.CreateAnd(gpu.value(mark.now), Record::clock_mask),
                                   static_cast<std::uint64_t>(mark.site) << Record::clock_bits);
  llvm::Value* cursor = gpu.value(mark.cursor);
  llvm::Value* fits = has_room(gpu, mark.tracks, cursor);
  if (mark.began) {
    store_in_track(gpu, mark.tracks, fits, cursor, offsetof(Record, began), {gpu.value(*mark.began), stamp});
  } else {
    store_in_track(gpu, mark.tracks, fits, cursor, offsetof(Record, stamp), {stamp});
  }
  return moved_on(gpu, cursor, 1, fits);
}

inline void lower(GpuLowering& gpu, const inst::TimelineClose& close) {
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Value* cursor = gpu.value(close.cursor);
  llvm::Value* records = ir.CreateICmpNE(cursor, ir.getInt32(inst::Tracks::nowhere));
  llvm::Value* header = ir.CreateAnd(cursor, ir.getInt32(~(close.tracks.capacity - 1)));
  store_in_track(gpu, close.tracks, records, header, offsetof(inst::TrackHeader, closed), present_moment(gpu));
  store_in_track(gpu, close.tracks, records, header, offsetof(inst::TrackHeader, used),
                 {ir.CreateZExt(ir.CreateSub(cursor, header), ir.getInt64Ty())});
}

// These say something of the code, and run nothing.
inline void lower(GpuLowering& /*gpu*/, const inst::TimelineNote& /*note*/) {}
inline void lower(GpuLowering& /*gpu*/, const inst::TimelineSite& /*site*/) {}

}  // namespace cutejit::detail::lowered
