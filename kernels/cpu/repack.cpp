#include "cpu/repack.hpp"

#include <algorithm>
#include <cstring>

namespace thermite::kernels::cpu {
namespace {

// Gathers `kBits` bits, from `kShift` up, of each of a run's codes into `kBits` words.
template <int kBits, int kShift>
void put_plane(const std::uint8_t* codes, std::byte* lane, size_t lanes) {
  constexpr int kQuadsInWord = 8 / kBits;
  constexpr std::uint32_t kMask = ((1U << kBits) - 1) * 0x01010101U;
  std::uint32_t quads[8];
  std::memcpy(quads, codes, sizeof quads);
  for (int index = 0; index < kBits; ++index) {
    std::uint32_t word = 0;
    for (int i = 0; i < kQuadsInWord; ++i)
      word |= (quads[index * kQuadsInWord + i] >> kShift & kMask) << (i * kBits);
    std::memcpy(lane + index * lanes * 4, &word, 4);
  }
}

template <Type kType>
void repack_row(const std::byte* in, size_t width, std::byte* tile, size_t lane, size_t lanes) {
  constexpr TileLayout kLayout = tile_layout(kType);
  constexpr int kHighBits = kLayout.code.bits - kLayout.low_bits;
  const TypeInfo& sizes = info(kType);
  Block block;
  for (size_t index = 0; index < width / sizes.block_weights; ++index) {
    unpack(kType, in + index * sizes.block_bytes, block);
    std::byte* out = tile + index * kLayout.block_bytes * lanes;
    std::memcpy(out + 2 * lane, &block.scale, 2);
    if (kLayout.code.has_mins) std::memcpy(out + 2 * (lanes + lane), &block.min_scale, 2);
    for (int group = 0; is_k_quant(kType) && group < kLayout.groups; ++group) {
      out[(kLayout.scales_at + group) * lanes + lane] = static_cast<std::byte>(block.scales[group]);
      if (kLayout.code.has_mins) out[(kLayout.mins_at + group) * lanes + lane] = std::byte{block.mins[group]};
    }
    for (int run = 0; run < kLayout.runs; ++run) {
      std::byte* words = out + (kLayout.codes_at + run * kLayout.code.bits * 4) * lanes + 4 * lane;
      put_plane<kLayout.low_bits, 0>(block.codes + 32 * run, words, lanes);
      if constexpr (kHighBits > 0)
        put_plane<kHighBits, kLayout.low_bits>(block.codes + 32 * run, words + kLayout.low_bits * 4 * lanes,
                                               lanes);
    }
  }
}

template <size_t kBytes>
void interleave_row(const std::byte* in, size_t width, std::byte* panel, size_t row, size_t rows) {
  for (size_t i = 0; i < width; ++i) std::memcpy(panel + (i * rows + row) * kBytes, in + i * kBytes, kBytes);
}

}  // namespace

size_t panel_bytes(Type type, size_t width, size_t lanes) {
  const size_t block = is_quantised(type) ? tile_layout(type).block_bytes : info(type).block_bytes;
  return 2 * lanes * block * (width / info(type).block_weights);
}

void repack_panel(const Tensor& tensor, size_t panel, size_t lanes, std::byte* out) {
  const size_t first = panel * 2 * lanes;
  const size_t width = tensor.width;
  for (size_t row = 0; row < std::min(2 * lanes, tensor.rows - first); ++row) {
    const std::byte* in = tensor.row(first + row);
    std::byte* tile = out + row / lanes * panel_bytes(tensor.type, width, lanes) / 2;
    switch (tensor.type) {
      case Type::f32:
        interleave_row<4>(in, width, out, row, 2 * lanes);
        break;
      case Type::f16:
        interleave_row<2>(in, width, out, row, 2 * lanes);
        break;
      case Type::q8_0:
        repack_row<Type::q8_0>(in, width, tile, row % lanes, lanes);
        break;
      case Type::q4_0:
        repack_row<Type::q4_0>(in, width, tile, row % lanes, lanes);
        break;
      case Type::q3_k:
        repack_row<Type::q3_k>(in, width, tile, row % lanes, lanes);
        break;
      case Type::q4_k:
        repack_row<Type::q4_k>(in, width, tile, row % lanes, lanes);
        break;
      case Type::q5_k:
        repack_row<Type::q5_k>(in, width, tile, row % lanes, lanes);
        break;
      case Type::q6_k:
        repack_row<Type::q6_k>(in, width, tile, row % lanes, lanes);
        break;
    }
  }
}

}  // namespace thermite::kernels::cpu
