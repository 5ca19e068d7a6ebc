#include "cuda/tables.hpp"

#include "format/codebooks.hpp"
#include "format/coding.hpp"
#include "format/half.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

// Each is in the form that costs Run::decode the fewest instructions within kMostTableBytes.
void add_table(Type type, std::vector<std::uint16_t>& table) {
  const Coding code = coding(type);
  const auto half_of = [&](unsigned digit) {
    return to_half(static_cast<float>(code.levels[digit]) * code.unit);
  };
  // IQ4: the two halves of each byte.
  for (unsigned byte = 0; code.has_levels() && !code.has_codebook() && byte < 256; ++byte)
    table.insert(table.end(), {half_of(byte % 16), half_of(byte / 16)});
  for (const std::uint16_t entry : codebook(type)) {
    const auto digit = [&](int index) { return digit_of(entry, code.entry_size, index); };
    // IQ3: four halves.
    for (int i = 0; code.bits == 3 && i < 4; ++i) table.push_back(half_of(digit(i)));
    // IQ2: for each pair, which bytes of the three levels' halves it has.
    for (int i = 0; code.bits == 2 && i < 8; i += 2)
      table.push_back(0x1010 + 0x22 * digit(i) + 0x2200 * digit(i + 1));
    // IQ1: the even digits, and the odd ones.
    for (int i = 0; code.bits == 1 && i < 2; ++i)
      table.push_back(digit(i) << 3 | digit(i + 2) << 5 | digit(i + 4) << 7 | digit(i + 6) << 9);
  }
}

}  // namespace

Tables::Tables(Queue& queue) : starts_{0} {
  std::vector<std::uint16_t> all;
  for (const Type type : kTypes) {
    add_table(type, all);
    starts_.push_back(std::span(all).size_bytes() / sizeof(uint4));
  }
  memory_ = queue.allocate(std::span(all).size_bytes());
  queue.upload(memory_.get(), all.data(), std::span(all).size_bytes());
}

std::span<const uint4> Tables::of(Type type) const {
  const auto index = static_cast<std::size_t>(type);
  return {static_cast<const uint4*>(memory_.get()) + starts_[index], starts_[index + 1] - starts_[index]};
}

}  // namespace thermite::kernels::THERMITE_GPU
