// The building blocks that the ready kernels are made of. They are headers alone, in namespace cutejit.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/fragment_rows.hpp>
#include <cutejit/blocks/grouped_scheduler.hpp>
#include <cutejit/blocks/longest_first_scheduler.hpp>
#include <cutejit/blocks/online_softmax.hpp>
#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/blocks/split_scheduler.hpp>
#include <cutejit/blocks/stealing_scheduler.hpp>
#include <cutejit/blocks/tile_loader.hpp>
#include <cutejit/blocks/tmem_strips.hpp>
#include <cutejit/blocks/warp_roles.hpp>
