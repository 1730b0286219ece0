// Recording a timeline, on the GPU. Nothing here branches, so the assembler keeps wgmmas and uniform registers as they
// are.
#pragma once

#include "codegen/instructions/thread.hpp"

namespace cutejit::detail::lowered {

inline llvm::Value* read_hardware(GpuLowering& gpu, inst::HardwareRegister which) {
  return special_register(gpu, ptx_name(which), Type::U64);
}

/// Where `condition` holds, stores one or two `words`, `offset` bytes past the start of the record numbered `record`.
inline void store_in_track(GpuLowering& gpu, const inst::Tracks& tracks, llvm::Value* condition, llvm::Value* record,
                           std::size_t offset, const Values& words) {
  Values arguments{condition, record, gpu.value(tracks.buffer)};
  const std::string data = placeholders(arguments.size(), words.size());
  arguments.append(words);
  gpu.ptx(fmt::format("{{ .reg .b64 place; mad.wide.u32 place, $1, {}, $2; @$0 st.global{}.b64 [place+{}], {{{}}}; }}",
                      sizeof(inst::TimelineRecord), words.size() == 2 ? ".v2" : "", offset, data),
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
  return ir.CreateSelect(records, ir.CreateAdd(header, ir.getInt32(inst::TrackHeader::records)), ir.getInt32(0));
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineClock& clock) {
  // A warp still reads the clock directly after a barrier that has not opened. It does not get past this instruction,
  // whose only effect is on a profiler's counter.
  if (clock.after_barrier) gpu.ptx("pmevent 0;");
  if (!clock.first_lane) return read_hardware(gpu, inst::HardwareRegister::Clock);
  // Were all lanes to read it, the assembler would move the reading to a uniform register, which is slow.
  const std::string text =
      fmt::format("{{ .reg .pred reads; setp.ge.u32 reads, $1, {}; mov.b32 $0, $2; @reads mov.u32 $0, %clock; }}",
                  *clock.first_lane);
  llvm::Value* lane = special_register(gpu, "laneid");
  return gpu.ptx(text, {gpu.ir().getInt32Ty()}, {lane, clock.kept ? gpu.value(*clock.kept) : lane}).front();
}

inline llvm::Value* stamp_of(llvm::IRBuilder<>& ir, llvm::Value* reading, llvm::Value* site) {
  return ir.CreateOr(ir.CreateAnd(ir.CreateZExt(reading, ir.getInt64Ty()), inst::TimelineRecord::clock_mask),
                     ir.CreateShl(ir.CreateZExt(site, ir.getInt64Ty()), inst::TimelineRecord::clock_bits));
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineBatch& batch) {
  llvm::IRBuilder<>& ir = gpu.ir();
  const auto records_that_fit = [&](Input cursor) {
    llvm::Value* room = ir.CreateAnd(ir.CreateNeg(gpu.value(cursor)), batch.tracks.capacity - 1);
    return ir.CreateBinaryIntrinsic(llvm::Intrinsic::umin, room, ir.getInt32(batch.count));
  };
  llvm::Value* lane = special_register(gpu, "laneid");
  llvm::Value* lanes_per_record = ir.getInt32(inst::TimelineBatch::lanes_per_record);
  llvm::Value* record = ir.CreateUDiv(lane, lanes_per_record);
  llvm::Value* word = ir.CreateAdd(ir.CreateMul(gpu.value(batch.shared_cursor), lanes_per_record), lane);
  gpu.ptx("{ .reg .b64 place; mad.wide.u32 place, $1, 8, $2; @$0 st.global.b64 [place], $3; }", {},
          {ir.CreateICmpULT(record, records_that_fit(batch.shared_cursor)), word, gpu.value(batch.tracks.buffer),
           stamp_of(ir, gpu.value(batch.reading), ir.CreateAdd(record, ir.getInt32(batch.first_site)))});
  return ir.CreateAdd(gpu.value(batch.cursor), records_that_fit(batch.cursor));
}

inline llvm::Value* lower(GpuLowering& gpu, const inst::TimelineMark& mark) {
  using Record = inst::TimelineRecord;
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Value* stamp = stamp_of(ir, gpu.value(mark.now), ir.getInt32(mark.site));
  llvm::Value* cursor = gpu.value(mark.cursor);
  llvm::Value* has_room = ir.CreateIsNotNull(ir.CreateAnd(cursor, mark.tracks.capacity - 1));
  if (mark.began) {
    store_in_track(gpu, mark.tracks, has_room, cursor, offsetof(Record, began), {gpu.value(*mark.began), stamp});
  } else {
    store_in_track(gpu, mark.tracks, has_room, cursor, offsetof(Record, stamp), {stamp});
  }
  // LLVM would write an addition and a choice.
  return gpu.ptx("mov.b32 $0, $2; @$1 add.u32 $0, $0, 1;", {ir.getInt32Ty()}, {has_room, cursor}).front();
}

inline void lower(GpuLowering& gpu, const inst::TimelineClose& close) {
  llvm::IRBuilder<>& ir = gpu.ir();
  llvm::Value* cursor = gpu.value(close.cursor);
  llvm::Value* records = ir.CreateIsNotNull(cursor);
  llvm::Value* header = ir.CreateAnd(ir.CreateSub(cursor, ir.getInt32(1)), ir.getInt32(~(close.tracks.capacity - 1)));
  store_in_track(gpu, close.tracks, records, header, offsetof(inst::TrackHeader, closed), present_moment(gpu));
  store_in_track(gpu, close.tracks, records, header, offsetof(inst::TrackHeader, used),
                 {ir.CreateZExt(ir.CreateSub(cursor, header), ir.getInt64Ty())});
}

// These say something of the code, and run nothing.
inline void lower(GpuLowering& /*gpu*/, const inst::TimelineNote& /*note*/) {}
inline void lower(GpuLowering& /*gpu*/, const inst::TimelineSite& /*site*/) {}

}  // namespace cutejit::detail::lowered
