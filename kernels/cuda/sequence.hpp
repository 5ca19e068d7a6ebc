#pragma once

#include <variant>

#include "cuda/operations.hpp"

namespace thermite::kernels::THERMITE_GPU {

using Operation = std::variant<RmsNorm, Multiply, Experts, Rope, Attention, DeltaRule, Sample>;

// Where an operation's output is the next one's input, its last kernel hands that over as activations.
void enqueue_sequence(Queue& queue, std::span<const Operation> operations);

}  // namespace thermite::kernels::THERMITE_GPU
