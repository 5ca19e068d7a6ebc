#include "cpu/multiplier.hpp"

#include <algorithm>
#include <utility>

#include "cpu/repack.hpp"

namespace thermite::kernels::cpu {
namespace {

// A task starts a new stream from memory, which takes a while to reach its pace.
constexpr size_t kLeastTaskBytes = 256 << 10;
constexpr size_t kMostTasksForThread = 8;

struct PackedMatrix : Matrix {
  PackedMatrix(const Tensor& tensor, size_t each, Buffer memory)
      : Matrix(tensor), panel_bytes(each), panels(std::move(memory)) {}

  std::byte* panel(size_t index) const { return static_cast<std::byte*>(panels.get()) + index * panel_bytes; }

  size_t panel_bytes;
  Buffer panels;
};

const PackedMatrix& packed(const Multiply::Product& product) {
  return static_cast<const PackedMatrix&>(*product.matrix);
}
size_t width_of(const Multiply& op) { return op.products.front().matrix->width; }
size_t divide_up(size_t count, size_t by) { return (count + by - 1) / by; }

}  // namespace

size_t Multiplier::panels_of(const Matrix& matrix) const { return divide_up(matrix.rows, 2 * loops_.lanes); }

size_t Multiplier::padded(size_t columns) const {
  return divide_up(columns, loops_.gemm_columns) * loops_.gemm_columns;
}

std::unique_ptr<Matrix> Multiplier::load(const Tensor& tensor, Device& device) {
  const size_t each = panel_bytes(tensor.type, tensor.width, loops_.lanes);
  const size_t panels = panels_of(Matrix(tensor));
  auto matrix = std::make_unique<PackedMatrix>(tensor, each, device.allocate(panels * each));
  pool_.for_each(
      panels, [&](size_t panel, size_t) { repack_panel(tensor, panel, loops_.lanes, matrix->panel(panel)); });
  return matrix;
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
      op.products, [](const auto& product) { return is_quantised(product.matrix->type); }));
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
  for (; panel >= panels_of(*product->matrix); ++product) panel -= panels_of(*product->matrix);
  const auto multiply = [&](const PackedMatrix& matrix, float* out) {
    const Panel weights{matrix.type, matrix.panel(panel), matrix.width};
    if (!is_quantised(matrix.type))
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

void Multiplier::run(const Multiply& op) {
  ++operations_;
  size_t panels = 0;
  size_t bytes = 0;
  for (const Multiply::Product& product : op.products) {
    panels += panels_of(*product.matrix);
    bytes += panels_of(*product.matrix) * packed(product).panel_bytes;
  }
  if (op.combine == Multiply::Combine::swiglu) panels /= 2;

  // A few columns cost each thread less to prepare for itself than to wait for.
  const bool is_shared = op.columns > kSmallBatch;
  for (Desk& desk : desks_) {
    desk.sums.reserve<float>(2 * padded(op.columns) * 2 * loops_.lanes);
    if (!is_shared || &desk == desks_.data()) reserve(desk.input, op);
  }
  if (is_shared) {
    const size_t parts = std::min(op.columns, 4 * pool_.size());
    pool_.for_each(parts, [&](size_t part, size_t) {
      prepare(desks_[0].input, op, op.columns * part / parts, op.columns * (part + 1) / parts);
    });
  }
  const size_t for_thread =
      std::clamp<size_t>(bytes / kLeastTaskBytes / pool_.size(), 1, kMostTasksForThread);
  const size_t tasks = is_shared ? panels : std::min(panels, for_thread * pool_.size());
  pool_.for_each(tasks, [&](size_t task, size_t thread) {
    Desk& desk = desks_[thread];
    if (!is_shared && std::exchange(desk.prepared_for, operations_) != operations_)
      prepare(desk.input, op, 0, op.columns);
    for (size_t panel = panels * task / tasks; panel < panels * (task + 1) / tasks; ++panel)
      work_on(op, panel, desks_[is_shared ? 0 : thread].input, desk.sums.get<float>());
  });
}

}  // namespace thermite::kernels::cpu
