#include "cuda/repack.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "cuda/layout.hpp"
#include "format/blocks.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr std::size_t kUploadBytes = std::size_t{32} << 20;
constexpr std::size_t kBytesPerThread = std::size_t{1} << 20;

using std::uint32_t;

template <unsigned kBits>
void pack_codes(const std::uint8_t* codes, uint32_t* words) {
  uint32_t even = 0;
  uint32_t odd = 0;
#pragma GCC unroll 16
  for (unsigned pair = 0; pair < kRun / 2; ++pair) {
    const unsigned offset = pair * kBits % 16;
    even |= uint32_t{codes[2 * pair]} << offset;
    odd |= uint32_t{codes[2 * pair + 1]} << offset;
    if (offset + kBits < 16) continue;
    words[pair * kBits / 16] = (even & 0xffff) | odd << 16;
    even >>= 16;
    odd >>= 16;
  }
}

void pack_nibbles(const std::uint8_t* codes, uint32_t* words) {
  std::uint8_t pairs[kRun / 2];
  for (unsigned pair = 0; pair < kRun / 2; ++pair) pairs[pair] = codes[2 * pair] | codes[2 * pair + 1] << 4;
  std::memcpy(words, pairs, sizeof pairs);
}

uint32_t pack_signs(const std::uint8_t* signs) {
  static constexpr auto kSpread = [] {
    std::array<uint32_t, 256> spread{};
    for (unsigned i = 0; i < 256 * 8; ++i) spread[i / 8] |= (i / 8 >> i % 8 & 1) << sign_place(i % 8);
    return spread;
  }();
  uint32_t word = 0;
  for (unsigned quarter = 0; quarter < kQuarters; ++quarter) word |= kSpread[signs[quarter]] << quarter;
  return word;
}

// Returns the field.
template <typename F>
uint32_t pack_indices(const Block& block, unsigned run, uint32_t scales, uint32_t* words) {
  constexpr unsigned kEntries = kRun / F::kEntrySize;
  uint32_t bits[4] = {};
  for (unsigned entry = 0; entry < kEntries; ++entry) {
    const unsigned start = entry * F::kIndexBits;
    const std::uint64_t placed = std::uint64_t{block.indices[run * kEntries + entry]} << start % 32;
    bits[start / 32] |= placed;
    bits[start / 32 + 1] |= placed >> 32;
  }
  std::copy_n(bits, F::kIndexWords, words);
  uint32_t spare = bits[F::kIndexWords];
  uint32_t signs = pack_signs(block.signs + kQuarters * run);
  if constexpr (F::kSigns == Signs::even) {
    for (unsigned gap = 4; gap < 32; gap *= 2) signs ^= signs << gap;
    words[F::kWords - 1] = signs | (F::kFieldBits == 0 ? scales : spare) << 28;
    return F::kFieldBits == 0 ? 0 : scales;
  }
  if constexpr (F::kSigns == Signs::each)
    words[F::kWords - 1] = signs;
  else
    spare |= (signs & (F::kSigns == Signs::each_entry ? 15 : 1)) << F::kEntrySignsAt;
  return spare | scales << F::kScalesAt;
}

// Into zeroed steps. What is left over has a scale of zero.
template <Type kType>
void pack_row(const Tensor& tensor, std::size_t row, std::byte* tile) {
  using F = Format<kType>;
  constexpr unsigned kRuns = F::kCode.runs();
  // Where each byte of a lane's fields lies: the start of its slice, with its place in there, and the slice's
  // size.
  static constexpr auto kPlaces = [] {
    std::array<std::pair<unsigned, unsigned>, 16> places{};
    for (unsigned size = 16, byte = 0; size > 0; size /= 2) {
      for (unsigned i = 0; i < (F::kFieldBytes & size); ++i)
        places[byte++] = {F::kFieldsAt + F::before_slice(size) * kWarp + i, size};
    }
    return places;
  }();
  const unsigned start = row % kLaneRows * F::kFieldBits;
  const std::size_t block_bytes = info(kType).block_bytes;
  const std::byte* packed = tensor.row(row);
  Block block;
  for (std::size_t first = 0; first < tensor.width / kRun; first += kRuns, packed += block_bytes) {
    unpack(kType, packed, block);
    std::byte* step = tile + first / kStepRuns * F::kStepBytes;
    for (unsigned run = 0; run < kRuns; ++run) {
      const unsigned lane = (first + run) % kStepRuns * kTileQuads + row % kTileRows / kLaneRows;
      uint32_t words[F::kWords];
      std::uint64_t field = block.run_scales(F::kCode, run);
      if constexpr (F::kEntrySize != 0)
        field = pack_indices<F>(block, run, field, words);
      else
        (F::kHasTable ? pack_nibbles : pack_codes<F::kWords>)(block.codes + run * kRun, words);
      for (unsigned word = 0; word < F::kWords; ++word)
        std::memcpy(step + ((word * kWarp + lane) * kLaneRows + row % kLaneRows) * 4, &words[word], 4);
      field <<= start % 8;
      for (unsigned byte = start / 8; field != 0; ++byte, field >>= 8)
        step[kPlaces[byte].first + lane * kPlaces[byte].second] |= static_cast<std::byte>(field);
    }
    const Half scales[] = {block.scale, block.min_scale};
    std::memcpy(step + F::kBlocksAt + row % kTileRows * F::kBlockBytes, scales, F::kBlockBytes);
  }
}

void copy_row(const Tensor& tensor, std::size_t row, std::byte* tile) {
  const std::size_t pitch = round_up(tensor.width, kFloatPadding) * info(tensor.type).block_bytes;
  std::memcpy(tile + row % kLaneRows * pitch, tensor.row(row), tensor.row_bytes());
}

}  // namespace

// Packs on all cores, and a part at a time, so that the host never holds a second copy of a large matrix.
void repack(Queue& queue, const Tensor& tensor, void* to) {
  if (tensor.width % info(tensor.type).block_weights != 0) {
    throw Error("a width of " + std::to_string(tensor.width) + " is not whole blocks of " +
                std::string(info(tensor.type).name));
  }
  auto pack = copy_row;
  visit_quantised(tensor.type, [&]<Type kType>() { pack = pack_row<kType>; });
  const std::size_t rows = tensor.rows;
  const unsigned tile_rows = is_quantised(tensor.type) ? kTileRows : kLaneRows;
  const std::size_t tiles = divide_up(rows, tile_rows);
  const std::size_t tile_bytes = gpu_sizes::matrix_bytes({tensor.type, tile_rows, tensor.width});
  if (tile_bytes == 0) return;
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
          pack(tensor, row, reinterpret_cast<std::byte*>(part.data()) + tile * tile_bytes);
        }
      }
    };
    std::vector<std::jthread> others;
    for (std::size_t share = 1; share < threads; ++share) others.emplace_back(pack_share, share);
    pack_share(0);
    others.clear();
    queue.upload(static_cast<std::byte*>(to) + first * tile_bytes, part.data(), count * tile_bytes);
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
