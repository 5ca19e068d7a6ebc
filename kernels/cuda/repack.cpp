#include "cuda/repack.hpp"

#include <algorithm>
#include <cstring>
#include <thread>

#include "cuda/layout.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr std::size_t kUploadBytes = std::size_t{32} << 20;
constexpr std::size_t kBytesPerThread = std::size_t{1} << 20;

template <Type kType>
void pack_codes(const std::uint8_t* codes, unsigned lane, unsigned lane_row, WeightStep<kType>& step) {
  constexpr unsigned kBits = Format<kType>::kBits;
  std::uint32_t low = 0;
  std::uint32_t high = 0;
#pragma GCC unroll 16
  for (unsigned pair = 0; pair < kPairs; ++pair) {
    const unsigned offset = pair * kBits % 16;
    low |= std::uint32_t{codes[pair]} << offset;
    high |= std::uint32_t{codes[pair + kPairs]} << offset;
    if (offset + kBits < 16) continue;
    step.codes[pair * kBits / 16][lane][lane_row] = (low & 0xffff) | high << 16;
    low >>= 16;
    high >>= 16;
  }
}

template <Type kType>
void pack_fields(const Block& block, unsigned group, unsigned lane, unsigned lane_row,
                 WeightStep<kType>& step) {
  using F = Format<kType>;
  std::uint64_t fields = block.scale;
  if constexpr (F::kHasMins) {
    fields = block.scales[group] | block.mins[group] << F::kFieldBits;
  } else if constexpr (F::kHasSplitGroups) {
    fields = (block.scales[2 * group] + F::kFieldZero) | (block.scales[2 * group + 1] + F::kFieldZero)
                                                             << F::kFieldBits;
  }
  fields <<= lane_row * F::kFieldBits * (F::kIsK ? 2 : 1);
  step.scales.low_fields[lane] |= static_cast<std::uint32_t>(fields);
  step.scales.high_fields[lane] |= fields >> 32;
}

// Into zeroed steps. What is left over has a scale of zero.
template <Type kType>
void pack_row(const Tensor& tensor, std::size_t row, WeightStep<kType>* steps) {
  using F = Format<kType>;
  constexpr unsigned kBlockGroups = F::kIsK ? kStepGroups : 1;
  const unsigned quad = row % kTileRows / kLaneRows;
  const std::size_t block_bytes = info(kType).block_bytes;
  const std::byte* packed = tensor.row(row);
  Block block;
  for (std::size_t first = 0; first < tensor.width / kGroup; first += kBlockGroups, packed += block_bytes) {
    unpack(kType, packed, block);
    WeightStep<kType>& step = steps[first / kStepGroups];
    for (unsigned group = 0; group < kBlockGroups; ++group) {
      const unsigned lane = (first + group) % kStepGroups * kTileQuads + quad;
      pack_codes(block.codes + group * kGroup, lane, row % kLaneRows, step);
      pack_fields(block, group, lane, row % kLaneRows, step);
    }
    if constexpr (F::kIsK) {
      const Half scales[] = {block.scale, block.min_scale};
      constexpr std::size_t kBytes = sizeof(typename F::BlockScales) / kLaneRows;
      std::memcpy(reinterpret_cast<std::byte*>(step.scales.blocks) + row % kTileRows * kBytes, scales,
                  kBytes);
    }
  }
}

// Packs on all cores, and a part at a time, so that the host never holds a second copy of a large matrix.
Buffer pack_tiles(Queue& queue, std::size_t rows, unsigned tile_rows, std::size_t tile_bytes,
                  const std::function<void(std::size_t row, std::byte* tile)>& pack) {
  const std::size_t tiles = divide_up(rows, tile_rows);
  Buffer weights = queue.allocate(tiles * tile_bytes);
  if (tile_bytes == 0) return weights;
  const std::size_t part_tiles = std::max<std::size_t>(kUploadBytes / tile_bytes, 1);
  std::vector<uint4> part;
  for (std::size_t first = 0; first < tiles; first += part_tiles) {
    const std::size_t count = std::min(part_tiles, tiles - first);
    part.assign(count * tile_bytes / sizeof(uint4), uint4{});
    const std::size_t threads = std::min<std::size_t>(count * tile_bytes / kBytesPerThread + 1,
                                                      std::max(std::thread::hardware_concurrency(), 1U));
    const auto pack_share = [&](std::size_t share) {
      for (std::size_t tile = share; tile < count; tile += threads) {
        const std::size_t top = (first + tile) * tile_rows;
        for (std::size_t row = top; row < std::min(top + tile_rows, rows); ++row) {
          pack(row, reinterpret_cast<std::byte*>(part.data()) + tile * tile_bytes);
        }
      }
    };
    std::vector<std::jthread> others;
    for (std::size_t share = 1; share < threads; ++share) others.emplace_back(pack_share, share);
    pack_share(0);
    others.clear();
    queue.upload(static_cast<std::byte*>(weights.get()) + first * tile_bytes, part.data(),
                 count * tile_bytes);
  }
  return weights;
}

Buffer pack_quantised(Queue& queue, const Tensor& tensor) {
  Buffer weights(nullptr, nullptr);
  visit_quantised(tensor.type, [&]<Type kType>() {
    const std::size_t tile_bytes = divide_up(tensor.width, kStep) * sizeof(WeightStep<kType>);
    weights = pack_tiles(queue, tensor.rows, kTileRows, tile_bytes, [&](std::size_t row, std::byte* tile) {
      pack_row(tensor, row, reinterpret_cast<WeightStep<kType>*>(tile));
    });
  });
  return weights;
}

Buffer pad_floats(Queue& queue, const Tensor& tensor) {
  const std::size_t pitch = round_up(tensor.width, kFloatPadding) * info(tensor.type).block_bytes;
  return pack_tiles(queue, tensor.rows, kLaneRows, kLaneRows * pitch, [&](std::size_t row, std::byte* tile) {
    std::memcpy(tile + row % kLaneRows * pitch, tensor.row(row), tensor.row_bytes());
  });
}

}  // namespace

std::unique_ptr<Matrix> repack(Queue& queue, const Tensor& tensor) {
  if (tensor.width % info(tensor.type).block_weights != 0) {
    throw Error("a width of " + std::to_string(tensor.width) + " is not whole blocks of " +
                std::string(info(tensor.type).name));
  }
  return std::make_unique<PackedMatrix>(
      tensor, is_quantised(tensor.type) ? pack_quantised(queue, tensor) : pad_floats(queue, tensor));
}

}  // namespace thermite::kernels::THERMITE_GPU
