#include "cpu/packed_matrix.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "format/codebooks.hpp"

namespace thermite::kernels::cpu {
namespace {

using std::uint32_t;

constexpr size_t kLine = 64;
constexpr size_t kLargePlane = 64 << 10;

size_t round_up(size_t count, size_t step) { return (count + step - 1) / step * step; }

Codebook place_digits(Type type) {
  const int size = coding(type).entry_size;
  const std::span<const std::uint16_t> entries = codebook(type);
  Codebook book{};
  for (size_t index = 0; index < entries.size(); ++index) {
    for (int i = 0; i < size; ++i)
      book.words[index] |= digit_of(entries[index], size, i) << (4 * nibble_place(i) + i / 4 * 2);
    book.low_bytes[index] = book.words[index] & 255;
    book.high_bytes[index] = book.words[index] >> 8;
  }
  return book;
}

const Codebook* lane_codebook(Type type) {
  static const auto books = [] {
    std::array<std::unique_ptr<const Codebook>, std::size(kTypes)> made;
    for (const Type each : kTypes) {
      if (!codebook(each).empty())
        made[static_cast<size_t>(each)] = std::make_unique<Codebook>(place_digits(each));
    }
    return made;
  }();
  return books[static_cast<size_t>(type)].get();
}

template <int kBits>
void pack_codes(const std::uint8_t* codes, uint32_t* words) {
  constexpr Packing kPacking = packing_of(kBits);
  std::uint16_t pairs[16];
  std::memcpy(pairs, codes, sizeof pairs);
#pragma GCC unroll 24
  for (int i = 0; i < 8 * Packing::kMostPieces; ++i) {
    const Piece piece = kPacking.pieces[i % 8][i / 8];
    const int first = i % 8 / 4 * 8 + i % 4;
    const uint32_t quad = pairs[first] | uint32_t{pairs[first + 4]} << 16;
    words[piece.vector] |= (quad & piece.mask()) >> piece.to << piece.at;
  }
}

uint32_t pack_signs(const std::uint8_t* signs) {
  static constexpr auto kSpread = [] {
    std::array<std::uint16_t, 256> spread{};
    for (int i = 0; i < 256 * 8; ++i) spread[i / 8] |= (i / 8 >> i % 8 & 1) << sign_place(i % 8);
    return spread;
  }();
  uint32_t word = 0;
  for (int i = 0; i < 4; ++i) word |= uint32_t{kSpread[signs[i]]} << sign_place(8 * i);
  return word;
}

uint32_t running_parity(uint32_t side) {
  for (int gap = 2; gap < 16; gap *= 2) side ^= side << gap;
  return side & 0x3fff;
}

// Returns the field.
template <Type kType>
uint32_t pack_indices(const Block& block, int run, uint32_t* words) {
  constexpr Coding kCode = coding(kType);
  uint32_t sides[2] = {};
  for (int entry = 0; entry < kCode.run_entries(); ++entry) {
    const uint32_t index = block.indices[run * kCode.run_entries() + entry];
    const int side = entry * kCode.entry_size / 8 % 2;
    const int turn = kCode.entry_size == 4 ? entry / 4 * 2 + entry % 2 : entry / 2;
    words[turn / 2] |= (index & 255) << (16 * side + turn % 2 * 8);
    sides[side] |= index >> 8 << turn * (kCode.index_bits - 8);
    if constexpr (kCode.signs == Signs::each_entry)
      sides[side] |= (block.signs[4 * run + entry] & 1U) << (side_bits(kType) - 2 + turn);
  }
  const uint32_t scales = block.run_scales(kCode, run);
  const uint32_t signs = pack_signs(block.signs + 4 * run);
  if constexpr (kCode.signs == Signs::even) {
    const uint32_t tops =
        kCode.index_bits == 8 ? (scales & 3) | scales >> 2 << 16 : sides[0] | sides[1] << 16;
    words[kCode.bits - 1] = running_parity(signs) | running_parity(signs >> 16) << 16 | tops << 14;
    return scales;
  }
  if constexpr (kCode.signs == Signs::each) words[kCode.bits - 1] = signs;
  if constexpr (kCode.signs == Signs::each_run) sides[1] |= (signs & 1) << side_bits(kType);
  return scales | (sides[0] | sides[1] << side_bits(kType)) << kCode.run_scale_bits();
}

// Where one row's part of a tile starts.
struct Lane {
  std::byte* words;
  size_t plane_bytes;
  std::byte* heads;
  size_t index;
  size_t lanes;
};

// Of the eight fields. `at` is in bytes for each row.
template <int kBits>
void put_slice(const Lane& lane, int at, uint32_t* fields) {
  uint32_t joined = 0;
  for (int run = 0; run < kBlockRuns; ++run) {
    const uint32_t slice = fields[run] & ((1U << kBits) - 1);
    fields[run] >>= kBits;
    if constexpr (kBits >= 8)
      std::memcpy(lane.heads + at * lane.lanes + (run * lane.lanes + lane.index) * (kBits / 8), &slice,
                  kBits / 8);
    else
      joined |= slice << run * kBits;
  }
  if constexpr (kBits < 8) std::memcpy(lane.heads + at * lane.lanes + lane.index * kBits, &joined, kBits);
}

template <Type kType>
[[gnu::noinline]] void pack_row(const std::byte* in, size_t width, Lane lane) {
  static constexpr Coding kCode = coding(kType);
  constexpr int kFieldBits = kCode.has_groups() ? kCode.field_bits() : 0;
  const TypeInfo& sizes = info(kType);
  Block block;
  for (size_t left = width / sizes.block_weights; left > 0; --left, in += sizes.block_bytes) {
    unpack(kType, in, block);
    uint32_t fields[kBlockRuns] = {};
    for (int run = 0; run < kCode.runs(); ++run, lane.words += 4 * lane.lanes) {
      uint32_t words[kCode.bits] = {};
      if constexpr (kCode.has_codebook()) {
        fields[run] = pack_indices<kType>(block, run, words);
      } else {
        pack_codes<kCode.bits>(block.codes + kRunWeights * run, words);
        fields[run] = block.run_scales(kCode, run);
      }
      for (int word = 0; word < kCode.bits; ++word)
        std::memcpy(lane.words + word * lane.plane_bytes + 4 * lane.index, &words[word], 4);
    }
    std::memcpy(lane.heads + 2 * lane.index, &block.scale, 2);
    if (kCode.has_mins) std::memcpy(lane.heads + 2 * (lane.lanes + lane.index), &block.min_scale, 2);
    if constexpr ((kFieldBits & 16) != 0) put_slice<16>(lane, slice_at(kType, 16), fields);
    if constexpr ((kFieldBits & 8) != 0) put_slice<8>(lane, slice_at(kType, 8), fields);
    if constexpr ((kFieldBits & 4) != 0) put_slice<4>(lane, slice_at(kType, 4), fields);
    if constexpr ((kFieldBits & 2) != 0) put_slice<2>(lane, slice_at(kType, 2), fields);
    lane.heads += slice_at(kType, 1) * lane.lanes;
  }
}

// By input, so that each line of the panel is written at once.
template <size_t kBytes>
void interleave_rows(const Tensor& tensor, size_t first, const Planes& planes, std::byte* words) {
  const size_t count = std::min(planes.panel_rows, tensor.rows - first);
  const size_t row_bytes = tensor.row_bytes();
  const std::byte* in = tensor.row(first);
  for (size_t i = 0; i < tensor.width; ++i, in += kBytes) {
    std::byte* out =
        words + i % kFloatPlanes * planes.plane_bytes + i / kFloatPlanes * planes.panel_rows * kBytes;
    for (size_t row = 0; row < count; ++row) std::memcpy(out + row * kBytes, in + row * row_bytes, kBytes);
  }
}

}  // namespace

Planes::Planes(const Tensor& tensor, size_t lanes) : panel_rows(2 * lanes) {
  const size_t panels = round_up(tensor.rows, panel_rows) / panel_rows;
  const size_t count = is_quantised(tensor.type) ? coding(tensor.type).bits : kFloatPlanes;
  if (is_quantised(tensor.type)) {
    panel_words = panel_rows * tensor.width / kRunWeights * 4;
    panel_heads = panel_rows * tensor.row_bytes() - count * panel_words;
  } else {
    panel_words =
        panel_rows * round_up(tensor.width, kFloatPlanes) / kFloatPlanes * info(tensor.type).block_bytes;
  }
  plane_bytes = panels * panel_words + (panels * panel_words >= kLargePlane ? kPlaneSkew : 0);
  heads_at = count * plane_bytes;
  bytes = round_up(heads_at + panels * panel_heads, kLine);
}

PackedMatrix::PackedMatrix(const Tensor& tensor, size_t lanes, std::shared_ptr<void> memory)
    : Matrix(tensor),
      planes_(tensor, lanes),
      memory_(std::move(memory)),
      panels_(round_up(rows, planes_.panel_rows) / planes_.panel_rows),
      bytes_(planes_.bytes),
      words_(static_cast<std::byte*>(memory_.get())),
      heads_(words_ + planes_.heads_at),
      codebook_(lane_codebook(type)) {}

PackedMatrix::PackedMatrix(const PackedMatrix& whole, size_t part, size_t parts)
    : Matrix({whole.type, whole.rows / parts, whole.width}),
      planes_(whole.planes_),
      panels_(whole.panels_ / parts),
      bytes_(whole.bytes_ / parts),
      words_(whole.words_ + part * panels_ * planes_.panel_words),
      heads_(whole.heads_ + part * panels_ * planes_.panel_heads),
      codebook_(whole.codebook_) {}

void PackedMatrix::fill(const Tensor& tensor, size_t panel) {
  const size_t first = panel * planes_.panel_rows;
  if (!is_quantised(type))
    return (type == Type::f32
                ? interleave_rows<4>
                : interleave_rows<2>)(tensor, first, planes_, words_ + panel * planes_.panel_words);
  const size_t lanes = planes_.panel_rows / 2;
  for (size_t row = first; row < std::min(first + planes_.panel_rows, rows); ++row) {
    const size_t tile = row / lanes;
    const Lane lane{words_ + tile * planes_.panel_words / 2, planes_.plane_bytes,
                    heads_ + tile * planes_.panel_heads / 2, row % lanes, lanes};
    visit_quantised(type, [&]<Type kType>() { pack_row<kType>(tensor.row(row), width, lane); });
  }
}

}  // namespace thermite::kernels::cpu
