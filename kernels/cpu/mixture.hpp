#pragma once

#include <deque>

#include "cpu/multiplier.hpp"
#include "cpu/packed_matrix.hpp"

namespace thermite::kernels::cpu {

// Runs Experts. Each expert that any column chose is read once, for all such columns.
class Mixture {
 public:
  Mixture(const Loops& loops, Multiplier& multiplier) : loops_(loops), multiplier_(multiplier) {}

  void run(const Experts& operation);

 private:
  struct Choice {
    size_t expert;  // The shared one comes after the others.
    size_t column;
    float weight;
  };

  void choose(const Experts& operation, const float* in);
  const Matrix* part_of(const Matrix* whole, size_t part, size_t parts);

  const Loops& loops_;
  Multiplier& multiplier_;
  std::vector<Choice> choices_;
  std::deque<PackedMatrix> parts_;
  Scratch normalised_, scores_, gathered_, hidden_;
};

}  // namespace thermite::kernels::cpu
