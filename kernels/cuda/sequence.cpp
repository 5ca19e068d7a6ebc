#include "cuda/sequence.hpp"

#include "cuda/products.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

struct Columns {
  const float* values = nullptr;
  std::size_t width = 0;
  std::size_t count = 0;

  bool operator==(const Columns&) const = default;
};

// Its output, if a warp of its last kernel has whole runs of that.
Columns offer_of(const Queue& queue, const Operation& operation) {
  if (const auto* op = std::get_if<Multiply>(&operation); op != nullptr && can_hand_over(*op, {}))
    return {op->products[0].out, op->products[0].matrix->rows, op->columns};
  if (const auto* op = std::get_if<Experts>(&operation))
    return {op->values, op->routed.router->width, op->columns};
  if (const auto* op = std::get_if<DeltaRule>(&operation); op != nullptr && op->shape.head_size % kRun == 0)
    return {op->out, op->shape.value_heads * op->shape.head_size, op->columns};
  if (const auto* op = std::get_if<Attention>(&operation); op != nullptr && op->shape.head_size % kRun == 0) {
    check_heads(*op);
    if (gpu_sizes::AttentionPlan(*op, queue.multiprocessors()).splits > 1)
      return {op->out, op->heads * op->shape.head_size, op->columns};
  }
  return {};
}

// Its input and norm, if it needs them as activations.
std::pair<Columns, Norm> wish_of(const Operation& operation) {
  if (const auto* op = std::get_if<Multiply>(&operation);
      op != nullptr && gpu_sizes::MultiplyScratch(*op).steps > 0)
    return {{op->in, op->products[0].matrix->width, op->columns}, op->norm};
  if (const auto* op = std::get_if<Experts>(&operation))
    return {{op->values, op->routed.router->width, op->columns}, op->norm};
  return {};
}

// An operation reads one of the two scratches while it writes the other.
Handover plan_handover(Queue& queue, const Operation& from, const Operation& to, std::size_t index) {
  const auto [wanted, norm] = wish_of(to);
  if (wanted.count == 0 || wanted.count > kSmallBatch || wanted.width % kRun != 0 ||
      wanted != offer_of(queue, from))
    return {};
  std::byte* steps =
      queue.scratch(gpu_sizes::activation_bytes(wanted.width, wanted.count),
                    index % 2 == 0 ? Queue::Scratch::even_handover : Queue::Scratch::odd_handover);
  return {reinterpret_cast<ActivationStep*>(steps), norm.weight, narrow(wanted.width)};
}

}  // namespace

void enqueue_sequence(Queue& queue, std::span<const Operation> operations) {
  Link link;
  for (std::size_t index = 0; index < operations.size(); ++index) {
    link = {link.next.steps};
    if (index + 1 < operations.size())
      link.next = plan_handover(queue, operations[index], operations[index + 1], index);
    std::visit(
        [&]<typename Kind>(const Kind& operation) {
          if constexpr (std::is_same_v<Kind, RmsNorm>)
            enqueue(queue, operation, operation.width);
          else if constexpr (std::is_same_v<Kind, Rope> || std::is_same_v<Kind, Sample>)
            enqueue(queue, operation);
          else
            enqueue(queue, operation, link);
        },
        operations[index]);
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
