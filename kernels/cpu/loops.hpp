#pragma once

// The inner loops of the CPU device. simd/ is compiled once for each instruction set, and gives one table
// each.

#include "cpu/layout.hpp"
#include "thermite/kernels.hpp"

namespace thermite::kernels::cpu {

struct Panel {
  Type type;
  size_t width;
  const std::byte* words;  // In the first plane.
  size_t plane_bytes;      // From there to the next.
  const std::byte* heads;
  const Codebook* codebook;
};

// Where a panel's sums go. `out` and `bias` start at its first row.
struct Destination {
  float* out;
  size_t column_stride;
  size_t rows;
  const float* bias;
  Multiply::Combine combine;
};

// The cache holds whole blocks of this many positions.
inline constexpr size_t kCacheBlock = 32;
inline constexpr size_t kQueriesAtOnce = 6;

// One head's part of a cache.
struct HeadCache {
  CacheType type;
  size_t head_size;
  std::byte* keys;    // By block of two vectors of positions, then by dimension.
  std::byte* values;  // By position.
  float* key_scales;  // By position. Only q8 has these two.
  float* value_scales;
};

struct Query {
  const float* in;
  const float* gates;  // Or null.
  float* out;
  size_t positions;
};

struct Loops {
  const char* name;
  size_t lanes;
  size_t gemm_columns;  // GEMM works on groups of this many, so its buffers have room for whole groups.

  void (*normalise)(const float* in, size_t width, const Norm& norm, float* out);
  void (*add_scaled)(const float* in, size_t width, float factor, float* sums);  // Of whole vectors.
  void (*make_spans)(const float* in, size_t width, Span* out);
  void (*make_chunks)(const float* in, size_t width, Chunk* out, size_t stride);

  // Each writes one panel's rows of `sums` for each column. Spans are by column, and chunks by place in
  // the row, then by column.
  void (*gemv)(const Panel& panel, const Span* in, size_t columns, float* sums);
  void (*gemm)(const Panel& panel, const Chunk* in, size_t columns, float* sums);
  void (*multiply_floats)(const Panel& panel, const float* in, size_t columns, float* sums);
  // `second` is SwiGLU's other product.
  void (*deliver)(const float* sums, const float* second, size_t columns, const Destination& to);

  void (*rope)(const Rope& operation, size_t column);
  void (*remember)(const HeadCache& cache, size_t position, const float* key, const float* value);
  // The last query has the most positions. `scores` has room for that many, in whole blocks, for each query.
  void (*attend)(const HeadCache& cache, const Query* queries, size_t count, float* scores);
  // One head's worth of channels, for all columns, into `mixed`, which is shaped as the operation's input.
  void (*convolve)(const DeltaRule& operation, size_t head, float* mixed);
  void (*recur)(const DeltaRule& operation, size_t head, const float* mixed, float* state);

  std::uint32_t (*stream)(const std::byte* memory, size_t bytes);
};

extern const Loops generic_loops;
extern const Loops avx2_loops;
extern const Loops avx512_loops;
extern const Loops avx512vbmi_loops;

}  // namespace thermite::kernels::cpu
