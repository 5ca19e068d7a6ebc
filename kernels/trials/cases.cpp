#include "trials/cases.hpp"

#include <cmath>

namespace thermite::kernels {
namespace {

using std::size_t;
using std::to_string;
using Combine = Multiply::Combine;

// Fills `outputs` for the columns from `first`, of which there are `count`.
using Step = std::function<void(size_t first, size_t count, const std::vector<float*>& outputs)>;

// Each column of each output starts as the same noise, however the columns are batched.
Columns in_batches(Bench& bench, size_t columns, size_t batch, const std::vector<size_t>& widths,
                   const Step& step) {
  std::vector<std::vector<float>> noise;
  noise.reserve(widths.size());
  for (const size_t width : widths) noise.push_back(bench.random.normals(columns * width));
  Columns result(columns);
  for (size_t first = 0; first < columns; first += batch) {
    const size_t count = std::min(batch, columns - first);
    std::vector<float*> outputs;
    for (size_t i = 0; i < widths.size(); ++i) {
      outputs.push_back(bench.output(count * widths[i]));
      bench.device.upload(outputs[i], &noise[i][first * widths[i]], count * widths[i] * sizeof(float));
    }
    step(first, count, outputs);
    for (size_t i = 0; i < widths.size(); ++i) {
      const std::vector<float> values = bench.read(outputs[i], count * widths[i]);
      for (size_t at = 0; at < values.size(); ++at) result[first + at / widths[i]].push_back(values[at]);
    }
  }
  return result;
}

float* slice(Bench& bench, const std::vector<float>& all, size_t width, size_t first, size_t count) {
  return bench.put(std::vector<float>(all.data() + first * width, all.data() + (first + count) * width));
}

enum class Input : std::uint8_t { plain, outliers, huge, tiny, zero, lopsided };

std::vector<float> activations(Random& random, size_t count, Input input) {
  std::vector<float> values = random.normals(count, input == Input::huge   ? 1e9F
                                                    : input == Input::tiny ? 1e-9F
                                                                           : 1);
  for (size_t i = 0; i < count; ++i) {
    if (input == Input::outliers && i % 97 == 5) values[i] *= 2e5F;
    if (input == Input::zero && i < count / 2) values[i] = 0;
    if (input == Input::lopsided) values[i] = 7e4F;
  }
  return values;
}

struct Shape {
  std::vector<std::pair<Type, size_t>> matrices;
  size_t width = 0;
  size_t columns = 0;
  Input input = Input::plain;
  Combine combine = Combine::store;
  bool is_fused = false;  // With a norm, and but for SwiGLU a bias.
};

Case multiply_case(const Shape& shape) {
  static constexpr const char* kInputs[] = {"", ", outliers", ", huge", ", tiny", ", zeros", ", all alike"};
  const auto run = [=](Bench& bench, size_t batch) {
    Multiply op{.norm = shape.is_fused ? bench.norm(shape.width) : Norm{}, .combine = shape.combine};
    std::vector<size_t> widths;
    for (const auto& [type, rows] : shape.matrices) {
      const bool has_bias = shape.is_fused && shape.combine != Combine::swiglu;
      op.products.push_back({.matrix = bench.matrix(type, rows, shape.width)});
      if (has_bias) op.products.back().bias = bench.normals(rows);
      widths.push_back(rows);
    }
    if (shape.combine == Combine::swiglu) widths.pop_back();
    const std::vector<float> in = activations(bench.random, shape.columns * shape.width, shape.input);
    return in_batches(bench, shape.columns, batch, widths,
                      [&](size_t first, size_t count, const auto& outputs) {
                        op.in = slice(bench, in, shape.width, first, count);
                        op.columns = count;
                        for (size_t i = 0; i < outputs.size(); ++i) op.products[i].out = outputs[i];
                        bench.run(op);
                      });
  };
  return {to_string(shape.matrices[0].second) + " x " + to_string(shape.width) + " x " +
              to_string(shape.columns) + kInputs[static_cast<size_t>(shape.input)] +
              (shape.is_fused ? ", fused" : ""),
          run, shape.columns, shape.columns <= kSmallBatch};
}

std::vector<Case> multiply_cases(Type type, bool is_gemv) {
  const size_t block = info(type).block_weights;
  const auto width = [&](size_t least) { return (least + block - 1) / block * block; };
  const Type other = type == Type::f32 ? Type::f32 : Type::f16;
  const auto columns = [&](size_t few, size_t many) { return is_gemv ? few : many; };
  std::vector<Case> cases = {
      multiply_case({{{type, 37}}, width(7), columns(2, 9)}),
      multiply_case({{{type, 131}}, width(575), columns(3, 70), Input::outliers}),
      multiply_case({{{type, 33}}, width(257), columns(4, 10), Input::huge}),
      multiply_case({{{type, 65}}, width(96), columns(5, 11), Input::tiny}),
      multiply_case({{{type, 67}}, width(160), columns(6, 13), Input::zero}),
      multiply_case({{{type, 64}}, width(512), columns(1, 9), Input::lopsided}),
      multiply_case({{{type, 45}}, width(1100), columns(7, 17), Input::plain, Combine::add}),
      multiply_case({{{type, 50}, {other, 3}, {type, 1}, {type, 16}},
                     width(288),
                     columns(8, 33),
                     Input::outliers,
                     Combine::store,
                     true})};
  if (is_gemv) cases.push_back(multiply_case({{{type, 21}}, 17408, 2}));
  if (type == Type::q4_0) cases.push_back(multiply_case({{{type, 4099}}, 64, columns(2, 9)}));
  return cases;
}

struct Mixture {
  Type inward;
  Type outward;
  size_t width;
  size_t hidden;
  size_t experts;
  size_t used;
  size_t columns;
  bool has_shared = false;
};

// The routers are in F32, as in files, so that rounding does not change which experts are chosen.
Case experts_case(const Mixture& shape) {
  const auto run = [=](Bench& bench, size_t batch) {
    const auto network = [&](size_t count, size_t hidden) -> Experts::Network {
      return {bench.matrix(Type::f32, count, shape.width),
              bench.matrix(shape.inward, count * hidden, shape.width),
              bench.matrix(shape.inward, count * hidden, shape.width),
              bench.matrix(shape.outward, count * shape.width, hidden)};
    };
    Experts op{
        .norm = bench.norm(shape.width), .used = shape.used, .routed = network(shape.experts, shape.hidden)};
    if (shape.has_shared) op.shared = network(1, 2 * shape.hidden);
    // The values are small, so that the experts' errors are not lost beside them.
    const std::vector<float> in = bench.random.normals(shape.columns * shape.width, 0.01F);
    return in_batches(
        bench, shape.columns, batch, {shape.width}, [&](size_t first, size_t count, const auto& outputs) {
          bench.device.upload(outputs[0], &in[first * shape.width], count * shape.width * sizeof(float));
          op.values = outputs[0];
          op.columns = count;
          bench.run(op);
        });
  };
  return {to_string(shape.used) + " of " + to_string(shape.experts) + " x " + to_string(shape.columns), run,
          shape.columns, shape.columns <= kSmallBatch};
}

// A GPU joins recorded products. Single columns are not recorded, and must give the same bits.
Case chain_case(Type first_type, Type second_type, size_t width, size_t hidden, size_t columns) {
  const auto run = [=](Bench& bench, size_t batch) {
    const Matrix* matrices[] = {
        bench.matrix(first_type, hidden, width), bench.matrix(second_type, hidden, width),
        bench.matrix(second_type, width, hidden), bench.matrix(first_type, 40, width)};
    const Norm norm = bench.norm(width);
    return in_batches(
        bench, columns, batch, {width, hidden, 40}, [&](size_t, size_t count, const auto& outputs) {
          const Replay chain = [&] {
            bench.device.run(Multiply{
                outputs[0], count, norm, {{matrices[0], outputs[1]}, {matrices[1]}}, Combine::swiglu});
            bench.device.run(Multiply{outputs[1], count, {}, {{matrices[2], outputs[0]}}, Combine::add});
            bench.device.run(Multiply{outputs[0], count, norm, {{matrices[3], outputs[2]}}});
          };
          const Replay replay = count == 1 ? chain : bench.device.record(chain);
          replay();
          bench.device.wait();
        });
  };
  return {to_string(hidden) + " x " + to_string(width) + " x " + to_string(columns), run, columns, true};
}

Case norm_case(size_t width, Input input) {
  return {to_string(width) + " wide",
          [=](Bench& bench, size_t batch) {
            const Norm norm = bench.norm(width);
            const std::vector<float> in = activations(bench.random, 3 * width, input);
            return in_batches(bench, 3, batch, {width}, [&](size_t first, size_t count, const auto& outputs) {
              bench.run(RmsNorm{slice(bench, in, width, first, count), outputs[0], width, count, norm});
            });
          },
          3, true};
}

Case rope_case(Rope op, size_t position, bool has_norm) {
  const auto run = [=](Bench& bench, size_t batch) {
    Rope rope = op;
    std::vector<float> frequencies(op.pairs);
    for (size_t i = 0; i < op.pairs; ++i)
      frequencies[i] = std::pow(1e6F, -static_cast<float>(i) / static_cast<float>(op.pairs));
    rope.frequencies = bench.put(frequencies);
    if (has_norm) rope.norm = bench.norm(op.head_size);
    return in_batches(bench, op.columns, batch, {op.heads * op.head_stride},
                      [&](size_t first, size_t count, const auto& outputs) {
                        rope.values = outputs[0];
                        rope.columns = count;
                        rope.position = bench.position(position + first);
                        bench.run(rope);
                      });
  };
  return {"heads of " + to_string(op.head_size) + " at " + to_string(position), run, op.columns,
          op.columns <= kSmallBatch};
}

Case attention_case(const CacheShape& shape, size_t heads, size_t batch_size, bool is_gated) {
  const auto run = [=](Bench& bench, size_t batch) {
    const size_t width = shape.heads * shape.head_size;
    const size_t query_width = heads * shape.head_size * (is_gated ? 2 : 1);
    const size_t columns = std::min(shape.capacity, 2 * batch_size + 1);
    const size_t past = shape.capacity - columns;
    Attention op{.heads = heads,
                 .is_gated = is_gated,
                 .cache = bench.zeros(bench.device.cache_bytes(shape)),
                 .shape = shape};
    const auto fill = [&](size_t first, size_t count, float deviation) {
      Attention filling = op;
      filling.heads = shape.heads;
      filling.is_gated = false;
      filling.queries = filling.keys = bench.normals(count * width, deviation);
      filling.values = bench.normals(count * width, deviation);
      filling.out = bench.output(count * width);
      filling.columns = count;
      filling.position = bench.position(first);
      bench.device.run(filling);
    };
    if (past > 0) fill(0, past, 1);
    fill(past, columns, 1e6F);  // As a rejected draft leaves it, and beyond the range of half precision.
    const std::vector<float> queries = bench.random.normals(columns * query_width);
    const std::vector<float> keys = bench.random.normals(columns * width);
    const std::vector<float> values = bench.random.normals(columns * width);
    return in_batches(bench, columns, batch, {heads * shape.head_size},
                      [&](size_t first, size_t count, const auto& outputs) {
                        op.queries = slice(bench, queries, query_width, first, count);
                        op.keys = slice(bench, keys, width, first, count);
                        op.values = slice(bench, values, width, first, count);
                        op.out = outputs[0];
                        op.columns = count;
                        op.position = bench.position(past + first);
                        bench.run(op);
                      });
  };
  return {to_string(heads) + " heads of " + to_string(shape.head_size) + " over " + to_string(shape.capacity),
          run, batch_size, batch_size <= kSmallBatch};
}

Case delta_case(const DeltaShape& shape, size_t batch_size) {
  const auto run = [=](Bench& bench, size_t batch) {
    const size_t columns = 2 * batch_size + 1;
    const size_t heads = shape.value_heads;
    const size_t width = heads * shape.head_size;
    DeltaRule op{.shape = shape, .state = bench.zeros(shape.state_bytes())};
    op.taps = bench.normals(shape.channels() * shape.convolution, 0.5F);
    op.alpha_bias = bench.normals(heads);
    op.decay = bench.normals(heads, 0.03F, -0.12F);
    op.norm = bench.norm(shape.head_size);
    const std::vector<float> in = bench.random.normals(columns * shape.channels());
    const std::vector<float> gates = bench.random.normals(columns * width);
    std::vector<float> alphas = bench.random.normals(columns * heads);
    alphas[alphas.size() / 2] = 200;  // exp() of it is beyond float.
    const std::vector<float> betas = bench.random.normals(columns * heads);
    return in_batches(bench, columns, batch, {width, width},
                      [&](size_t first, size_t count, const auto& outputs) {
                        op.in = slice(bench, in, shape.channels(), first, count);
                        op.gates = slice(bench, gates, width, first, count);
                        op.alphas = slice(bench, alphas, heads, first, count);
                        op.betas = slice(bench, betas, heads, first, count);
                        op.columns = count;
                        for (const bool advances : {false, true}) {
                          op.advances = advances;
                          op.out = outputs[advances ? 1 : 0];
                          bench.run(op);
                        }
                      });
  };
  return {to_string(shape.value_heads) + " heads of " + to_string(shape.head_size), run, batch_size,
          batch_size <= kSmallBatch};
}

Case sample_case(size_t vocabulary, const Sampling& sampling) {
  const auto run = [=](Bench& bench, size_t batch) {
    std::vector<float> logits = bench.random.normals(kSmallBatch * vocabulary, 2);
    for (size_t i = 0; i < logits.size(); ++i) {
      logits[i] = std::round(logits[i] * 2) / 2;  // So that there are ties.
      if (i % 11 == 0) logits[i] = i % 2 == 0 ? NAN : -INFINITY;
    }
    Columns result;
    for (size_t first = 0; first < kSmallBatch; first += batch) {
      std::vector<Token> tokens(batch, -1);
      Token* out = bench.put(tokens);
      bench.run(Sample{slice(bench, logits, vocabulary, first, batch), out, batch, vocabulary, sampling,
                       bench.position(40 + first)});
      bench.device.download(tokens.data(), out, batch * sizeof(Token));
      for (const Token token : tokens) result.push_back({static_cast<float>(token + 1)});
    }
    return result;
  };
  return {"of " + to_string(vocabulary) + ", top " + to_string(sampling.top_k), run, kSmallBatch, true};
}

}  // namespace

std::vector<Case> cases_of(const Kernel& kernel) {
  const CacheType cache = kernel.cache;
  switch (kernel.family) {
    case Family::gemv:
    case Family::gemm:
      return multiply_cases(kernel.type, kernel.family == Family::gemv);
    case Family::swiglu:
      return {
          multiply_case(
              {{{Type::q4_0, 131}, {Type::q4_0, 131}}, 576, 3, Input::outliers, Combine::swiglu, true}),
          multiply_case({{{Type::q4_k, 97}, {Type::q6_k, 97}}, 512, 8, Input::huge, Combine::swiglu}),
          multiply_case({{{Type::q8_0, 99}, {Type::f16, 99}}, 96, 19, Input::plain, Combine::swiglu, true})};
    case Family::experts:
      return {experts_case({Type::q4_k, Type::iq4_xs, 256, 256, 4, 2, 3, true}),
              experts_case({Type::q4_0, Type::q5_1, 96, 32, 37, 8, 8}),
              experts_case({Type::q8_0, Type::iq4_nl, 64, 96, 5, 3, 21, true}),
              experts_case({Type::bf16, Type::f32, 32, 32, 3, 3, 2, true}),
              experts_case({Type::f16, Type::q4_0, 32, 64, 6, 1, 13})};
    case Family::chain:
      return {chain_case(Type::iq3_s, Type::q2_k, 256, 512, 2),
              chain_case(Type::q4_1, Type::q8_0, 96, 288, 7)};
    case Family::rms_norm:
      return {norm_case(1, Input::plain), norm_case(77, Input::zero), norm_case(5120, Input::outliers),
              norm_case(576, Input::huge)};
    case Family::rope:
      return {
          rope_case({.columns = 3, .heads = 9, .head_size = 64, .head_stride = 64, .pairs = 32}, 0, false),
          rope_case({.columns = 11, .heads = 1, .head_size = 48, .head_stride = 48, .pairs = 5}, 77, true),
          rope_case({.columns = 2,
                     .heads = 3,
                     .head_size = 256,
                     .head_stride = 512,
                     .pairs = 32,
                     .pairs_halves = true},
                    200'000, true)};
    case Family::attention:
      return {
          attention_case({cache, 1, 16, 1}, 1, 1, false),   attention_case({cache, 3, 64, 37}, 9, 8, false),
          attention_case({cache, 2, 256, 21}, 12, 3, true), attention_case({cache, 1, 48, 301}, 7, 2, false),
          attention_case({cache, 2, 128, 75}, 2, 35, true), attention_case({cache, 2, 16, 300}, 2, 70, false),
          attention_case({cache, 1, 256, 70}, 3, 65, true)};
    case Family::delta_rule:
      return {delta_case({1, 1, 16, 2}, 1), delta_case({2, 6, 128, 4}, 2), delta_case({1, 2, 256, 4}, 2),
              delta_case({3, 3, 48, kMaxConvolution}, 8), delta_case({2, 4, 32, 4}, 19)};
    case Family::sample:
      return {sample_case(3, {}),
              sample_case(5003, {}),
              sample_case(5003, {1, 0, 1, 7}),
              sample_case(2049, {0.7F, 40, 1, 8}),
              sample_case(1000, {1.5F, 0, 0.5F, 9}),
              sample_case(333, {2, 1000, 0.9F, 10})};
  }
  return {};
}

}  // namespace thermite::kernels
