#pragma once

#include "thermite/batch.hpp"

namespace thermite::kernels::testing {

struct BatchTrial {
  std::size_t compared = 0;  // Predictions.
  std::size_t wrong = 0;
  std::size_t reused = 0;  // Tokens that a new prompt did not have to read.
};

// Gives a batch's texts seeded turns, checkpoints and new prompts that start like the old, and compares each
// prediction bit for bit with that of a session which reads the text alone.
BatchTrial try_batch(const Model& model, std::size_t texts, std::size_t rounds);

}  // namespace thermite::kernels::testing
