// The special registers that keep one value for the life of a thread.
#include "machine.hpp"
#include "names.hpp"

namespace ptx_runner {
namespace {

const Launch& launch_of(Thread thread) { return thread.cluster().grid.launch; }

Extents divided(const Extents& a, const Extents& b) { return {a[0] / b[0], a[1] / b[1], a[2] / b[2]}; }

const std::map<std::string_view, Extents (*)(Thread)> vectors{
    {"%tid", [](Thread t) { return coordinates(t.warp.index * warp_size + t.lane, launch_of(t).block); }},
    {"%ntid", [](Thread t) { return launch_of(t).block; }},
    {"%ctaid", [](Thread t) { return t.block().index; }},
    {"%nctaid", [](Thread t) { return launch_of(t).grid; }},
    {"%clusterid", [](Thread t) { return divided(t.block().index, launch_of(t).cluster); }},
    {"%nclusterid", [](Thread t) { return divided(launch_of(t).grid, launch_of(t).cluster); }},
    {"%cluster_ctaid", [](Thread t) { return coordinates(t.block().rank, launch_of(t).cluster); }},
    {"%cluster_nctaid", [](Thread t) { return launch_of(t).cluster; }}};

const std::map<std::string_view, Bits (*)(Thread)> scalars{
    {"WARP_SZ", [](Thread /*t*/) -> Bits { return warp_size; }},
    {"%laneid", [](Thread t) -> Bits { return t.lane; }},
    {"%warpid", [](Thread t) -> Bits { return t.warp.index; }},
    {"%smid", [](Thread t) -> Bits { return t.cluster().first_sm + t.block().rank; }},
    {"%cluster_ctarank", [](Thread t) -> Bits { return t.block().rank; }},
    {"%cluster_nctarank", [](Thread t) -> Bits { return volume(launch_of(t).cluster); }},
    {"%dynamic_smem_size", [](Thread t) -> Bits { return launch_of(t).shared_bytes; }},
    {"%envreg1", [](Thread t) { return t.cluster().grid.workspace_address() >> 32; }},
    {"%envreg2", [](Thread t) { return t.cluster().grid.workspace_address(); }},
    {"%lanemask_eq", [](Thread t) -> Bits { return lane_mask(t.lane); }},
    {"%lanemask_lt", [](Thread t) { return low_bits(t.lane); }},
    {"%lanemask_le", [](Thread t) { return low_bits(t.lane + 1); }},
    {"%lanemask_ge", [](Thread t) { return ~low_bits(t.lane); }},
    {"%lanemask_gt", [](Thread t) { return ~low_bits(t.lane + 1); }}};

}  // namespace

std::function<Bits(Thread)> special_register(const std::string& name) {
  if (const auto scalar = scalars.find(name); scalar != scalars.end()) return scalar->second;
  const std::size_t dot = name.find('.');
  const auto vector = vectors.find(std::string_view{name}.substr(0, dot));
  const std::size_t axis = std::string_view{"xyz"}.find(name.back());
  if (vector == vectors.end() || dot + 2 != name.size() || axis == std::string_view::npos) return {};
  return [extents = vector->second, axis](Thread thread) { return extents(thread)[axis]; };
}

}  // namespace ptx_runner
