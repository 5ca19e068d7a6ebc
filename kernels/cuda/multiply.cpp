// Plans a Multiply: the activations once in each form that is needed, then one launch for each type of
// matrix.

#include <algorithm>

#include "cuda/operations.hpp"
#include "cuda/products.hpp"
#include "cuda/repack.hpp"

namespace thermite::kernels::THERMITE_GPU {
namespace {

constexpr unsigned kMaxGridHeight = 65535;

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

// A product that gates another must come after it, so they share a launch only if the kernel can pair them.
std::vector<Products> plan_launches(const Multiply& operation) {
  const bool is_swiglu = operation.combine == Multiply::Combine::swiglu;
  std::vector<Products> launches;
  for (const Multiply::Product& product : operation.products) {
    const Type type = product.matrix->type;
    Finish finish = operation.combine == Multiply::Combine::add ? Finish::add : Finish::store;
    if (is_swiglu && !launches.empty()) finish = Finish::gate;
    const bool may_share = !is_swiglu || (is_quantised(type) && operation.columns <= kSmallBatch);
    auto launch = may_share ? std::ranges::find(launches, type, &Products::type) : launches.end();
    if (launch == launches.end()) {
      launch = launches.insert(
          launch,
          {.type = type, .width = narrow(product.matrix->width), .columns = narrow(operation.columns)});
    }
    launch->items[launch->count++] = {
        .weights = static_cast<const PackedMatrix*>(product.matrix)->weights.get(),
        .out = is_swiglu ? operation.products[0].out : product.out,
        .bias = product.bias,
        .rows = narrow(product.matrix->rows),
        .finish = finish};
    launch->is_paired = is_swiglu && launch->count == 2;
  }
  return launches;
}

}  // namespace

dim3 Products::cut(unsigned tile_rows, unsigned tile_columns) {
  std::size_t tiles = 0;
  for (Product& product : items) {
    product.first_tile = narrow(tiles);
    if (product.finish != Finish::gate || !is_paired) tiles += divide_up(product.rows, tile_rows);
  }
  row_tiles = narrow(tiles);
  const unsigned layers = std::max(divide_up(row_tiles, kMaxGridHeight), 1U);
  return {divide_up(columns, tile_columns), divide_up(row_tiles, layers), layers};
}

void enqueue(Queue& queue, const Multiply& operation) {
  check_shapes(operation);
  if (operation.columns == 0) return;
  std::vector<Products> launches = plan_launches(operation);

  const std::size_t width = operation.products[0].matrix->width;
  const std::size_t pitch = round_up(width, kFloatPadding);
  const bool needs_steps = std::ranges::any_of(launches, is_quantised, &Products::type);
  const bool needs_floats = !std::ranges::all_of(launches, is_quantised, &Products::type) &&
                            (operation.norm.weight != nullptr || pitch != width);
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
  for (Products& products : launches) {
    if (is_quantised(products.type)) {
      products.activations = scratch;
      (is_small ? gemv : gemm)(queue, products);
    } else {
      products.activations = floats;
      (is_small ? float_gemv : float_gemm)(queue, products);
    }
  }
}

}  // namespace thermite::kernels::THERMITE_GPU
