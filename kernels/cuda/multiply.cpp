// Plans a Multiply: the activations once in each form that is needed, then one launch for each type of
// matrix.

#include <algorithm>

#include "cuda/operations.hpp"
#include "cuda/products.hpp"
#include "cuda/repack.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

void check_shapes(const Multiply& operation) {
  const auto& products = operation.products;
  if (products.empty() || products.size() > kMaxProducts) throw Error("Multiply takes one to four matrices");
  for (const Multiply::Product& product : products) {
    if (product.matrix->width != products[0].matrix->width)
      throw Error("Multiply's matrices differ in width");
  }
  if (operation.combine == Multiply::Combine::swiglu &&
      (products.size() != 2 || products[0].matrix->rows != products[1].matrix->rows)) {
    throw Error("SwiGLU takes two matrices of equal rows");
  }
}

Products products_of_type(const Multiply& operation, Type type) {
  Products products = {};
  const bool is_swiglu = operation.combine == Multiply::Combine::swiglu;
  for (std::size_t index = 0; index < operation.products.size(); ++index) {
    const Multiply::Product& product = operation.products[index];
    if (product.matrix->type != type) continue;
    Finish finish = operation.combine == Multiply::Combine::add ? Finish::add : Finish::store;
    if (is_swiglu && index == 1) finish = Finish::gate;
    products.items[products.count++] = {
        .weights = static_cast<const PackedMatrix*>(product.matrix)->weights.get(),
        .out = is_swiglu ? operation.products[0].out : product.out,
        .bias = product.bias,
        .rows = narrow(product.matrix->rows),
        .first_tile = 0,
        .finish = finish};
  }
  products.is_chained = is_swiglu && products.count == 2;
  products.width = narrow(operation.products[0].matrix->width);
  products.columns = narrow(operation.columns);
  return products;
}

}  // namespace

unsigned Products::cut(unsigned tile_rows, unsigned tile_columns) {
  std::size_t tiles = 0;
  for (unsigned index = 0; index < (is_chained ? 1 : count); ++index) {
    items[index].first_tile = narrow(tiles);
    tiles += divide_up(items[index].rows, tile_rows);
  }
  column_tiles = divide_up(columns, tile_columns);
  return narrow(tiles * column_tiles);
}

void enqueue(Queue& queue, const Multiply& operation) {
  check_shapes(operation);
  if (operation.columns == 0) return;
  std::vector<Type> types;
  for (const Multiply::Product& product : operation.products) {
    if (std::ranges::count(types, product.matrix->type) == 0) types.push_back(product.matrix->type);
  }

  const std::size_t width = operation.products[0].matrix->width;
  const std::size_t pitch = round_up(width, kFloatPadding);
  const bool needs_steps = std::ranges::any_of(types, is_quantised);
  const bool needs_floats =
      !std::ranges::all_of(types, is_quantised) && (operation.norm.weight != nullptr || pitch != width);
  const std::size_t padded_columns = round_up(operation.columns, batch_width(narrow(operation.columns)));
  const std::size_t step_bytes =
      needs_steps ? padded_columns * divide_up(width, kStep) * sizeof(ActivationStep) : 0;
  std::byte* scratch =
      queue.scratch(step_bytes + (needs_floats ? operation.columns * pitch * sizeof(float) : 0));

  if (needs_steps)
    scale_activations(queue, operation, narrow(width), reinterpret_cast<ActivationStep*>(scratch));
  const float* floats = operation.in;
  if (needs_floats) {
    auto* padded = reinterpret_cast<float*>(scratch + step_bytes);
    enqueue(queue, RmsNorm{operation.in, padded, width, operation.columns, operation.norm}, pitch);
    floats = padded;
  }

  const bool is_small = operation.columns <= kSmallBatch;
  for (const Type type : types) {
    Products products = products_of_type(operation, type);
    if (is_quantised(type)) {
      products.activations = scratch;
      (is_small ? gemv : gemm)(queue, type, products);
    } else {
      products.activations = floats;
      (is_small ? float_gemv : float_gemm)(queue, type, products);
    }
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
