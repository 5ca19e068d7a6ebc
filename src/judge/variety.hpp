#pragma once

#include <set>
#include <string>

#include "judge/inputs.hpp"

namespace thermite::judge {

// Whether the inputs and the answers really change. If they do not, a stored answer passes.
class Variety {
 public:
  void add(const Input& input, std::string_view answer);
  // One that was generated only to see whether it is new.
  void add_unused(const Input& input);
  bool wants_inputs() const;

  // Half of the inputs that could have been new were not.
  bool has_few_inputs() const { return chances_ > 0 && 2 * repeats_ >= chances_; }
  // The answer is empty, or the same for every input.
  bool has_one_answer() const;

 private:
  std::set<std::size_t> cases_;
  std::set<std::size_t> inputs_;    // Hashes.
  std::set<std::size_t> answers_;   // Likewise.
  std::set<std::size_t> answered_;  // Inputs.
  std::size_t chances_ = 0;
  std::size_t repeats_ = 0;
};

}  // namespace thermite::judge
