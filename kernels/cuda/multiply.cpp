// Plans a Multiply: the activations once in each form that is needed, then one launch for the quantised
// matrices and one for each type of floats.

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

bool is_gemv(const Multiply& operation, const Routing& routing) {
  return routing.jobs != nullptr || operation.columns <= kSmallBatch;
}

// A product that gates another must come after it, so they share a launch only if the kernel can pair them.
std::vector<Products> plan_launches(const Multiply& operation, const Routing& routing) {
  const bool is_swiglu = operation.combine == Multiply::Combine::swiglu;
  std::vector<Products> launches;
  for (const Multiply::Product& product : operation.products) {
    const auto& matrix = static_cast<const PackedMatrix&>(*product.matrix);
    Finish finish = operation.combine == Multiply::Combine::add ? Finish::add : Finish::store;
    if (is_swiglu && !launches.empty()) finish = Finish::gate;
    auto launch = std::ranges::find_if(launches, [&](const Products& other) {
      if (is_quantised(matrix.type))
        return is_quantised(other.items[0].type) && (!is_swiglu || is_gemv(operation, routing));
      return other.items[0].type == matrix.type && !is_swiglu;
    });
    if (launch == launches.end()) {
      launch = launches.insert(launch, {.norm = operation.norm,
                                        .width = narrow(matrix.width),
                                        .columns = narrow(operation.columns * routing.slots_for_input),
                                        .routing = routing});
    }
    launch->items[launch->count++] = {.weights = matrix.weights.get(),
                                      .table = matrix.table.data(),
                                      .out = is_swiglu ? operation.products[0].out : product.out,
                                      .bias = product.bias,
                                      .rows = narrow(matrix.rows / routing.experts),
                                      .table_units = narrow(matrix.table.size()),
                                      .type = matrix.type,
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
  return {routing.jobs != nullptr ? routing.job_count : divide_up(columns, tile_columns),
          divide_up(row_tiles, layers), layers};
}

bool can_hand_over(const Multiply& operation, const Routing& routing) {
  check_shapes(operation);
  const auto& products = operation.products;
  return is_gemv(operation, routing) &&
         (products.size() == 1 || operation.combine == Multiply::Combine::swiglu) &&
         std::ranges::all_of(products,
                             [](const auto& product) { return is_quantised(product.matrix->type); });
}

void multiply(Queue& queue, const Multiply& operation, const Link& link, const Routing& routing) {
  check_shapes(operation);
  if (operation.columns == 0) return;
  const std::size_t width = operation.products[0].matrix->width;
  gpu_sizes::MultiplyScratch needed(operation);
  if (link.ready != nullptr) needed.steps = 0;
  std::byte* scratch = queue.scratch(needed.steps + needed.floats);
  auto* steps = reinterpret_cast<ActivationStep*>(scratch);
  auto* floats = reinterpret_cast<float*>(scratch + needed.steps);
  if (needed.steps > 0)
    scale_activations(queue, operation.in, operation.columns, {steps, operation.norm.weight, narrow(width)});
  if (needed.floats > 0)
    enqueue(queue, RmsNorm{operation.in, floats, width, operation.columns, operation.norm},
            round_up(width, kFloatPadding));

  for (Products& products : plan_launches(operation, routing)) {
    if (is_quantised(products.items[0].type)) {
      products.activations = link.ready != nullptr ? link.ready : steps;
      products.handover = link.next;
      (is_gemv(operation, routing) ? gemv : gemm)(queue, products);
    } else {
      products.activations = needed.floats > 0 ? floats : operation.in;
      if (needed.floats > 0) products.norm = {};
      (is_gemv(operation, routing) ? float_gemv : float_gemm)(queue, products);
    }
  }
}

void enqueue(Queue& queue, const Multiply& operation, const Link& link) {
  multiply(queue, operation, link, {});
}

}  // namespace thermite::kernels::THERMITE_GPU
