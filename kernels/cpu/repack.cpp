#include "cpu/repack.hpp"

#include <algorithm>
#include <cstring>

#include "format/visit.hpp"

namespace thermite::kernels::cpu {
namespace {

template <int kBits>
void put_run(const std::uint8_t* codes, std::byte* lane, size_t lanes) {
  constexpr Packing kPacking = packing_of(kBits);
  std::uint32_t quads[8];
  std::uint32_t words[kBits] = {};
  std::memcpy(quads, codes, sizeof quads);
#pragma GCC unroll 24
  for (int i = 0; i < 8 * Packing::kMostPieces; ++i) {
    const Piece piece = kPacking.pieces[i % 8][i / 8];
    words[piece.vector] |= (quads[i % 8] & piece.mask()) >> piece.to << piece.at;
  }
  for (int vector = 0; vector < kBits; ++vector) std::memcpy(lane + vector * lanes * 4, &words[vector], 4);
}

template <Type kType>
void repack_row(const std::byte* in, size_t width, std::byte* tile, size_t lane, size_t lanes) {
  constexpr TileLayout kLayout = tile_layout(kType);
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
      put_run<kLayout.code.bits>(block.codes + 32 * run, words, lanes);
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
      default:
        visit_quantised(tensor.type,
                        [&]<Type kType>() { repack_row<kType>(in, width, tile, row % lanes, lanes); });
    }
  }
}

}  // namespace thermite::kernels::cpu
