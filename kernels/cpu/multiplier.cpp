#include "cpu/multiplier.hpp"

#include <algorithm>
#include <utility>

#include "cpu/packed_matrix.hpp"

namespace thermite::kernels::cpu {
namespace {

// A task starts a new stream from memory, which takes a while to reach its pace.
constexpr size_t kLeastTaskBytes = 256 << 10;
constexpr size_t kMostTasksForThread = 8;

const PackedMatrix& packed(const Multiply::Product& product) {
  return static_cast<const PackedMatrix&>(*product.matrix);
}
size_t width_of(const Multiply& op) { return op.products.front().matrix->width; }
size_t divide_up(size_t count, size_t by) { return (count + by - 1) / by; }

// For a prompt, 16-bit floats are widened to integers too, which multiply twice as fast.
bool takes_integers(const Matrix& matrix, size_t columns) {
  return is_quantised(matrix.type) ||
         (columns > kSmallBatch && matrix.type != Type::f32 && matrix.width % kRunWeights == 0);
}

}  // namespace

size_t Multiplier::padded(size_t columns) const {
  return divide_up(columns, loops_.gemm_columns) * loops_.gemm_columns;
}

void Multiplier::reserve(Input& input, const Multiply& op) const {
  const size_t width = width_of(op);
  input.floats.reserve<float>(op.columns * width);
  if (op.columns <= kSmallBatch)
    input.integers.reserve<Span>(op.columns * divide_up(width, Span::kSize));
  else
    input.integers.reserve<Chunk>(padded(op.columns) * divide_up(width, Chunk::kSize));
}

void Multiplier::prepare(Input& input, const Multiply& op, size_t first, size_t end) const {
  const size_t width = width_of(op);
  const auto quantised = static_cast<size_t>(std::ranges::count_if(
      op.products, [&](const auto& product) { return takes_integers(*product.matrix, op.columns); }));
  for (size_t column = first; column < end; ++column) {
    const float* in = op.in + column * width;
    if (op.norm.weight != nullptr) {
      // Unless a float matrix reads them later, all these columns pass through one that stays in the cache.
      float* normalised =
          input.floats.get<float>() + (quantised == op.products.size() ? first : column) * width;
      loops_.normalise(in, width, op.norm, normalised);
      in = normalised;
    }
    if (quantised == 0) continue;
    if (op.columns <= kSmallBatch)
      loops_.make_spans(in, width, input.integers.get<Span>() + column * divide_up(width, Span::kSize));
    else
      loops_.make_chunks(in, width, input.integers.get<Chunk>() + column, padded(op.columns));
  }
}

void Multiplier::work_on(const Multiply& op, size_t panel, Input& input, float* sums) const {
  const Multiply::Product* product = op.products.data();
  for (; panel >= packed(*product).panels(); ++product) panel -= packed(*product).panels();
  const auto multiply = [&](const PackedMatrix& matrix, float* out) {
    const Panel weights = matrix.panel(panel);
    if (!takes_integers(matrix, op.columns))
      loops_.multiply_floats(weights, op.norm.weight == nullptr ? op.in : input.floats.get<float>(),
                             op.columns, out);
    else if (op.columns <= kSmallBatch)
      loops_.gemv(weights, input.integers.get<Span>(), op.columns, out);
    else
      loops_.gemm(weights, input.integers.get<Chunk>(), op.columns, out);
  };
  const size_t panel_rows = 2 * loops_.lanes;
  float* second = sums + padded(op.columns) * panel_rows;
  multiply(packed(*product), sums);
  if (op.combine == Multiply::Combine::swiglu) multiply(packed(product[1]), second);
  const size_t row = panel * panel_rows;
  const size_t rows = product->matrix->rows;
  loops_.deliver(sums, second, op.columns,
                 {product->out + row, rows, std::min(panel_rows, rows - row),
                  product->bias == nullptr ? nullptr : product->bias + row, op.combine});
}

// For one of `count` operations.
void Multiplier::add_tasks(const Multiply& op, size_t index, size_t count) {
  size_t panels = 0;
  size_t bytes = 0;
  for (const Multiply::Product& product : op.products) {
    panels += packed(product).panels();
    bytes += packed(product).bytes();
  }
  if (op.combine == Multiply::Combine::swiglu) panels /= 2;
  const size_t for_thread =
      std::clamp<size_t>(bytes / kLeastTaskBytes / pool_.size(), 1, kMostTasksForThread);
  const bool is_cut_finely = count == 1 && op.columns > kSmallBatch;
  const size_t tasks = is_cut_finely ? panels : std::min(panels, divide_up(for_thread * pool_.size(), count));
  for (size_t task = 0; task < tasks; ++task)
    tasks_.push_back({index, panels * task / tasks, panels * (task + 1) / tasks});
}

void Multiplier::run(std::span<const Multiply> operations) {
  // A few columns cost each thread less to prepare for itself than to wait for.
  const bool is_shared = operations.size() == 1 && operations.front().columns > kSmallBatch;
  tasks_.clear();
  for (size_t index = 0; index < operations.size(); ++index) {
    add_tasks(operations[index], index, operations.size());
    for (Desk& desk : desks_) {
      desk.sums.reserve<float>(2 * padded(operations[index].columns) * 2 * loops_.lanes);
      if (!is_shared || &desk == desks_.data()) reserve(desk.input, operations[index]);
    }
  }
  if (is_shared) {
    const Multiply& op = operations.front();
    const size_t parts = std::min(op.columns, 4 * pool_.size());
    pool_.for_each(parts, [&](size_t part, size_t) {
      prepare(desks_[0].input, op, op.columns * part / parts, op.columns * (part + 1) / parts);
    });
  }
  const std::uint64_t first_number = std::exchange(operations_, operations_ + operations.size());
  pool_.for_each(tasks_.size(), [&, first_number, operations](size_t index, size_t thread) {
    const Task task = tasks_[index];
    const Multiply& op = operations[task.operation];
    const std::uint64_t number = first_number + task.operation;
    Desk& desk = desks_[thread];
    if (!is_shared && std::exchange(desk.prepared_for, number) != number)
      prepare(desk.input, op, 0, op.columns);
    for (size_t panel = task.first_panel; panel < task.end_panel; ++panel)
      work_on(op, panel, desks_[is_shared ? 0 : thread].input, desk.sums.get<float>());
  });
}

}  // namespace thermite::kernels::cpu
