#include "reference/reference_device.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "format/noise.hpp"
#include "reference/host_device.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using Vector = std::vector<double>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double silu(double x) { return x * sigmoid(x); }
double softplus(double x) { return x > 30 ? x : std::log1p(std::exp(x)); }

template <class A, class B>
double dot(const A* a, const B* b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += static_cast<double>(a[i]) * b[i];
  return sum;
}

template <class T>
Vector normalised(const T* values, size_t count, const Norm& norm) {
  Vector out(values, values + count);
  if (norm.weight == nullptr) return out;
  const double size = std::sqrt(dot(values, values, count) / static_cast<double>(count) + norm.epsilon);
  for (size_t i = 0; i < count; ++i) out[i] *= norm.weight[i] / size;
  return out;
}

struct PlainMatrix : Matrix {
  explicit PlainMatrix(const Tensor& tensor)
      : Matrix(tensor), bytes(tensor.data, tensor.data + tensor.bytes()) {}

  // By column, then by row.
  Vector times(const std::vector<Vector>& columns, size_t first_row, size_t count) const {
    const Tensor tensor{type, rows, width, bytes.data()};
    Vector out(columns.size() * count);
    std::vector<float> weights(width);
    for (size_t row = 0; row < count; ++row) {
      dequantise(type, tensor.row(first_row + row), weights);
      for (size_t column = 0; column < columns.size(); ++column)
        out[column * count + row] = dot(weights.data(), columns[column].data(), width);
    }
    return out;
  }

  std::vector<std::byte> bytes;
};

Vector part_times(const Matrix* matrix, const Vector& in, size_t part, size_t parts) {
  const size_t rows = matrix->rows / parts;
  return static_cast<const PlainMatrix*>(matrix)->times({in}, part * rows, rows);
}

void add_expert(const Experts::Network& network, size_t expert, double weight, const Vector& in,
                Vector& sum) {
  const size_t count = network.router->rows;
  Vector hidden = part_times(network.gate, in, expert, count);
  const Vector up = part_times(network.up, in, expert, count);
  for (size_t i = 0; i < hidden.size(); ++i) hidden[i] = silu(hidden[i]) * up[i];
  const Vector out = part_times(network.down, hidden, expert, count);
  for (size_t i = 0; i < sum.size(); ++i) sum[i] += weight * out[i];
}

// Moves one column into the convolution's history.
Vector convolve(const DeltaRule& op, const float* in, float* history) {
  const size_t past = op.shape.convolution - 1;
  Vector out(op.shape.channels());
  for (size_t channel = 0; channel < out.size(); ++channel) {
    float* own = history + channel * past;
    const float* taps = op.taps + channel * op.shape.convolution;
    out[channel] = silu(dot(own, taps, past) + static_cast<double>(in[channel]) * taps[past]);
    std::shift_left(own, own + past, 1);
    own[past - 1] = in[channel];
  }
  const size_t size = op.shape.head_size;
  for (size_t head = 0; head < 2 * op.shape.key_heads; ++head) {
    double* values = &out[head * size];
    const double length = std::max<double>(std::sqrt(dot(values, values, size)), op.norm.epsilon);
    for (size_t i = 0; i < size; ++i) values[i] /= length;
  }
  return out;
}

Token pick(const float* logits, size_t count, const Sampling& sampling, std::uint32_t position) {
  std::vector<Token> order;
  for (size_t token = 0; token < count; ++token) {
    if (!std::isnan(logits[token])) order.push_back(static_cast<Token>(token));
  }
  if (order.empty()) return 0;
  std::ranges::stable_sort(order, [&](Token a, Token b) { return logits[a] > logits[b]; });
  if (sampling.temperature == 0) return order.front();

  const auto keep_first = [&](size_t kept) {
    while (kept < order.size() && logits[order[kept]] == logits[order[kept - 1]]) ++kept;
    order.resize(kept);
  };
  const auto scaled = [&](Token token) {
    return (static_cast<double>(logits[token]) - logits[order.front()]) / sampling.temperature;
  };
  if (sampling.top_k != 0) keep_first(std::min<size_t>(sampling.top_k, order.size()));
  if (sampling.top_p < 1) {
    Vector mass;
    for (const Token token : order)
      mass.push_back((mass.empty() ? 0 : mass.back()) + std::exp(scaled(token)));
    keep_first(std::ranges::lower_bound(mass, sampling.top_p * mass.back()) - mass.begin() + 1);
  }
  return *std::ranges::max_element(order, {}, [&](Token token) {
    return scaled(token) -
           std::log(-std::log(static_cast<double>(uniform_draw(sampling.seed, position, token))));
  });
}

class ReferenceDevice final : public HostDevice {
 public:
  DeviceInfo describe() const override { return {"reference", "plain C++", host_memory_bytes()}; }
  std::unique_ptr<Matrix> load(const Tensor& tensor) override {
    return std::make_unique<PlainMatrix>(tensor);
  }
  size_t cache_bytes(const CacheShape& shape) const override {
    return 2 * shape.capacity * shape.heads * shape.head_size * sizeof(float);
  }

  void run(const RmsNorm& op) override {
    for (size_t column = 0; column < op.columns; ++column)
      std::ranges::copy(normalised(op.in + column * op.width, op.width, op.norm), op.out + column * op.width);
  }

  void run(const Multiply& op) override {
    const size_t width = op.products.front().matrix->width;
    std::vector<Vector> columns;
    columns.reserve(op.columns);
    for (size_t column = 0; column < op.columns; ++column)
      columns.push_back(normalised(op.in + column * width, width, op.norm));
    const auto result_of = [&](const Multiply::Product& product) {
      return static_cast<const PlainMatrix*>(product.matrix)->times(columns, 0, product.matrix->rows);
    };
    if (op.combine == Multiply::Combine::swiglu) {
      const Vector gate = result_of(op.products[0]);
      const Vector up = result_of(op.products[1]);
      for (size_t i = 0; i < gate.size(); ++i)
        op.products[0].out[i] = static_cast<float>(silu(gate[i]) * up[i]);
      return;
    }
    for (const Multiply::Product& product : op.products) {
      const Vector result = result_of(product);
      for (size_t i = 0; i < result.size(); ++i) {
        const double bias = product.bias == nullptr ? 0 : product.bias[i % product.matrix->rows];
        product.out[i] = static_cast<float>(result[i] + bias +
                                            (op.combine == Multiply::Combine::add ? product.out[i] : 0));
      }
    }
  }

  void run(const Experts& op) override {
    check_shapes(op);
    const size_t width = op.routed.router->width;
    for (float* values = op.values; values < op.values + op.columns * width; values += width) {
      const Vector in = normalised(values, width, op.norm);
      Vector scores = part_times(op.routed.router, in, 0, 1);
      std::vector<std::pair<size_t, double>> chosen;
      const double largest = std::ranges::max(scores);
      double total = 0;
      while (chosen.size() < op.used) {
        const auto best = std::ranges::max_element(scores);
        total += chosen.emplace_back(best - scores.begin(), std::exp(*best - largest)).second;
        *best = -INFINITY;
      }
      Vector sum(values, values + width);
      for (const auto& [expert, share] : chosen) add_expert(op.routed, expert, share / total, in, sum);
      if (op.shared.router != nullptr)
        add_expert(op.shared, 0, sigmoid(part_times(op.shared.router, in, 0, 1)[0]), in, sum);
      std::ranges::copy(sum, values);
    }
  }

  void run(const Rope& op) override {
    for (size_t head = 0; head < op.columns * op.heads; ++head) {
      const size_t position = *op.position + head / op.heads;
      float* values = op.values + head * op.head_stride;
      const Vector in = normalised(values, op.head_size, op.norm);
      std::ranges::copy(in, values);
      for (size_t pair = 0; pair < op.pairs; ++pair) {
        const double angle = static_cast<float>(position) * op.frequencies[pair];
        const size_t a = op.pairs_halves ? pair : 2 * pair;
        const size_t b = op.pairs_halves ? pair + op.pairs : a + 1;
        values[a] = static_cast<float>(in[a] * std::cos(angle) - in[b] * std::sin(angle));
        values[b] = static_cast<float>(in[a] * std::sin(angle) + in[b] * std::cos(angle));
      }
    }
  }

  void run(const Attention& op) override {
    const size_t size = op.shape.head_size;
    const size_t width = op.shape.heads * size;
    auto* keys = static_cast<float*>(op.cache);
    float* values = keys + op.shape.capacity * width;
    std::copy_n(op.keys, op.columns * width, keys + *op.position * width);
    std::copy_n(op.values, op.columns * width, values + *op.position * width);
    for (size_t head = 0; head < op.columns * op.heads; ++head) {
      const float* query = op.queries + head * size * (op.is_gated ? 2 : 1);
      const size_t offset = head % op.heads / (op.heads / op.shape.heads) * size;
      Vector weights(*op.position + head / op.heads + 1);
      for (size_t at = 0; at < weights.size(); ++at)
        weights[at] = dot(query, keys + at * width + offset, size) / std::sqrt(size);
      const double largest = std::ranges::max(weights);
      for (double& weight : weights) weight = std::exp(weight - largest);
      const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (size_t i = 0; i < size; ++i) {
        double sum = 0;
        for (size_t at = 0; at < weights.size(); ++at) sum += weights[at] * values[at * width + offset + i];
        op.out[head * size + i] =
            static_cast<float>(sum / total * (op.is_gated ? sigmoid(query[size + i]) : 1));
      }
    }
  }

  void run(const DeltaRule& op) override {
    const DeltaShape& shape = op.shape;
    const size_t size = shape.head_size;
    auto* stored = static_cast<float*>(op.state);
    std::vector<float> state(shape.state_bytes() / sizeof(float));
    download(state.data(), stored, shape.state_bytes());
    for (size_t column = 0; column < op.columns; ++column) {
      const Vector in =
          convolve(op, op.in + column * shape.channels(), &state[shape.value_heads * size * size]);
      for (size_t head = 0; head < shape.value_heads; ++head) {
        const size_t index = column * shape.value_heads + head;
        const double* query = &in[head % shape.key_heads * size];
        const double* key = query + shape.key_heads * size;
        const double* value = &in[(2 * shape.key_heads + head) * size];
        const double kept = std::exp(softplus(op.alphas[index] + op.alpha_bias[head]) * op.decay[head]);
        Vector out(size);
        for (size_t i = 0; i < size; ++i) {
          float* row = &state[(head * size + i) * size];
          const double change = sigmoid(op.betas[index]) * (value[i] - kept * dot(row, key, size));
          for (size_t k = 0; k < size; ++k) row[k] = static_cast<float>(kept * row[k] + change * key[k]);
          out[i] = dot(row, query, size) / std::sqrt(size);
        }
        out = normalised(out.data(), size, op.norm);
        for (size_t i = 0; i < size; ++i)
          op.out[index * size + i] = static_cast<float>(out[i] * silu(op.gates[index * size + i]));
      }
    }
    if (op.advances) std::ranges::copy(state, stored);
  }

  void run(const Sample& op) override {
    for (size_t column = 0; column < op.columns; ++column)
      op.out[column] =
          pick(op.logits + column * op.vocabulary, op.vocabulary, op.sampling, *op.position + column);
  }

  void stream(const void* memory, size_t bytes) override {
    const std::span words(static_cast<const std::uint64_t*>(memory), bytes / sizeof sum_);
    sum_ = std::accumulate(words.begin(), words.end(), sum_);
  }

 private:
  std::uint64_t sum_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_reference_device() { return std::make_unique<ReferenceDevice>(); }

}  // namespace thermite::kernels
