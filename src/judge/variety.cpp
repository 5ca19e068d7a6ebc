#include "judge/variety.hpp"

#include "base/text.hpp"

namespace thermite::judge {
namespace {

// In a long enough run every generator repeats itself. This many tell one that has about 20 inputs or fewer.
constexpr std::size_t kMostChances = 32;
// Fewer inputs may share a right answer by chance.
constexpr std::size_t kInputsForOneAnswer = 4;

constexpr std::hash<std::string_view> kHash;

}  // namespace

void Variety::add(const Input& input, std::string_view answer) {
  if (answers_.size() < 2) answers_.insert(kHash(trim(answer)));
  if (chances_ == kMostChances) return;
  const bool is_repeat = !inputs_.insert(kHash(input.bytes)).second;
  // A case's first input says nothing of the generator.
  if (cases_.insert(kHash(input.case_path)).second) return;
  ++chances_;
  repeats_ += is_repeat ? 1 : 0;
}

bool Variety::has_one_answer() const {
  return answers_.size() == 1 && (answers_.contains(kHash("")) || inputs_.size() >= kInputsForOneAnswer);
}

}  // namespace thermite::judge
