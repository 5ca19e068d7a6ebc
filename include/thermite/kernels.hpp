#pragma once

// The operations of a language model, on the CPU, on a GPU, or in plain full precision as a reference.
//
// Every pointer in an operation is into a Buffer of the same device, at a multiple of 16 bytes, and outputs
// do not overlap inputs. A "column" is one token's vector; columns follow each other without gaps. Operations
// run in the order of their calls, perhaps later; `download` waits for them. A device is for one thread at a
// time.
//
// Up to kSmallBatch columns, a column's result has the same bits whatever other columns come with it. That is
// why speculative decoding gives the tokens of plain decoding.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "thermite/tensor.hpp"

namespace thermite::kernels {

using Token = std::int32_t;

inline constexpr std::size_t kSmallBatch = 8;
inline constexpr std::size_t kMaxHeadSize = 256;  // Head sizes are multiples of kHeadSizeStep up to this.
inline constexpr std::size_t kHeadSizeStep = 16;
inline constexpr std::size_t kMaxConvolution = 8;
inline constexpr std::size_t kMaxExperts = 1024;
inline constexpr std::size_t kMaxUsedExperts = 32;
inline constexpr std::size_t kExpertSizeStep = 32;  // An expert's matrices have a multiple of this many rows.

// A device's memory. It must not outlive the device, and nor must a Matrix.
using Buffer = std::unique_ptr<void, void (*)(void*)>;

// Weights, repacked for one device.
class Matrix {
 public:
  explicit Matrix(const Tensor& tensor) : type(tensor.type), rows(tensor.rows), width(tensor.width) {}
  virtual ~Matrix() = default;

  const Type type;
  const std::size_t rows;
  const std::size_t width;
};

// x / sqrt(mean(x^2) + epsilon) * weight. Without a weight, x stays as it is.
struct Norm {
  const float* weight = nullptr;
  float epsilon = 0;
};

struct RmsNorm {
  const float* in = nullptr;
  float* out = nullptr;
  std::size_t width = 0;
  std::size_t columns = 1;
  Norm norm;
};

// One to four matrices of the same width and any types, times the same normalised input: GEMV up to
// kSmallBatch columns, and GEMM beyond.
struct Multiply {
  struct Product {
    const Matrix* matrix = nullptr;
    float* out = nullptr;
    const float* bias = nullptr;  // One for each row.
  };
  enum class Combine : std::uint8_t {
    store,   // out = product
    add,     // out += product
    swiglu,  // The first's out = silu(first product) * second product. Two of equal rows, without bias.
  };

  const float* in = nullptr;
  std::size_t columns = 1;
  Norm norm;
  std::vector<Product> products;
  Combine combine = Combine::store;
};

// A mixture of experts, in place. For each column, with x = norm(values):
//   values += weight * down(silu(gate x) * up x), for each of the `used` experts with the highest router x
// The weights are the softmax of those scores, and of equal scores the lower expert comes first.
struct Experts {
  struct Network {
    const Matrix* router = nullptr;  // A row for each expert.
    const Matrix* gate = nullptr;    // These three have all rows of one expert, and then the next one's.
    const Matrix* up = nullptr;
    const Matrix* down = nullptr;

    std::size_t hidden() const { return down->width; }
  };

  float* values = nullptr;
  std::size_t columns = 1;
  Norm norm;
  std::size_t used = 1;
  Network routed;
  Network
      shared;  // If it has a router: one more expert, for every column, whose weight is sigmoid(router x).
};

// In place: normalises each head, then turns pair i < pairs by (*position + column) * frequencies[i] radians.
// The angle is that product in float.
struct Rope {
  float* values = nullptr;
  std::size_t columns = 1;
  std::size_t heads = 0;
  std::size_t head_size = 0;
  std::size_t head_stride = 0;  // A column has heads * head_stride values.
  Norm norm;
  std::size_t pairs = 0;
  bool pairs_halves = false;  // Pair i is (i, i + pairs), and otherwise (2i, 2i + 1).
  const float* frequencies = nullptr;
  const std::int32_t* position = nullptr;
};

enum class CacheType : std::uint8_t { f16, q8 };

// One layer's keys and values. Their layout is the device's own; the reference keeps floats, whatever the
// type.
struct CacheShape {
  CacheType type = CacheType::f16;
  std::size_t heads = 0;
  std::size_t head_size = 0;
  std::size_t capacity = 0;  // Positions.
};

// Writes the keys and values to the cache at *position and after, which the caller keeps within its capacity.
// Each query then attends, with the scale 1 / sqrt(head_size), to all positions up to its own; what the cache
// holds beyond has no effect. Query head h uses cache head h / (heads / shape.heads).
struct Attention {
  const float* queries = nullptr;
  const float* keys = nullptr;
  const float* values = nullptr;
  float* out = nullptr;
  std::size_t columns = 1;
  std::size_t heads = 0;
  bool is_gated = false;  // Each query is followed by head_size gates, whose sigmoids multiply its output.
  void* cache = nullptr;
  CacheShape shape;
  const std::int32_t* position = nullptr;
};

struct DeltaShape {
  std::size_t key_heads = 0;
  std::size_t value_heads = 0;  // A multiple of key_heads. Value head h uses key head h % key_heads.
  std::size_t head_size = 0;
  std::size_t convolution = 0;  // Taps, 2 to kMaxConvolution.

  std::size_t channels() const { return (2 * key_heads + value_heads) * head_size; }
  // For each value head, a matrix and the inputs that the convolution remembers, in the device's own layout.
  std::size_t state_bytes() const {
    return value_heads * head_size * (head_size + 3 * (convolution - 1)) * sizeof(float);
  }
};

// The gated delta rule. For each column in turn, and each value head with its matrix S:
//   q, k, v = silu(causal convolution of in);  q, k /= max(their length, norm.epsilon)
//   S *= exp(softplus(alpha + alpha_bias) * decay);  S += k (sigmoid(beta) (v - S'k))'
//   out = norm(S'q / sqrt(head_size)) * silu(gate)
struct DeltaRule {
  const float* in = nullptr;      // A column has all queries, all keys, then all values.
  const float* gates = nullptr;   // Shaped as out: value_heads * head_size for each column.
  const float* alphas = nullptr;  // value_heads for each column, as betas.
  const float* betas = nullptr;
  float* out = nullptr;
  std::size_t columns = 1;
  DeltaShape shape;
  const float* taps = nullptr;        // For each channel, oldest first.
  const float* alpha_bias = nullptr;  // One for each value head, as decay.
  const float* decay = nullptr;
  Norm norm;
  void* state = nullptr;  // Zero bytes at the start of a text.
  bool advances = true;   // If not, the state stays as it was: for tokens that may be taken back.
};

struct Sampling {
  float temperature = 0;    // 0 takes the largest logit, and the lowest token of equal ones.
  std::uint32_t top_k = 0;  // Keeps logits no smaller than the k-th largest. 0 keeps all.
  float top_p = 1;          // Then keeps the largest ones, and their equals, until they have this share.
  std::uint64_t seed = 0;

  bool operator==(const Sampling&) const = default;
};

// Picks a token for each column. The draw depends only on the seed, the token and *position + column. A NaN
// is never picked while there is a number, and the result is always within the vocabulary.
struct Sample {
  const float* logits = nullptr;
  Token* out = nullptr;
  std::size_t columns = 1;
  std::size_t vocabulary = 0;
  Sampling sampling;
  const std::int32_t* position = nullptr;
};

// Throws Error unless the matrices fit each other and the limits above.
void check_shapes(const Experts& operation);

struct DeviceInfo {
  std::string id;           // What open_device takes: cpu, cuda:0.
  std::string description;  // The model of the processor, and the instructions in use.
  std::uint64_t memory_bytes = 0;
};

// Operations, kept for running again.
using Replay = std::function<void()>;

class Device {
 public:
  virtual ~Device() = default;

  virtual DeviceInfo describe() const = 0;
  virtual std::uint64_t free_bytes() const = 0;

  // Zeroed. This and `load` throw Error when the device is full.
  virtual Buffer allocate(std::size_t bytes) = 0;
  // The same, for memory that may never be filled. The host takes it from the system only as it is written.
  virtual Buffer allocate_sparse(std::size_t bytes) { return allocate(bytes); }
  virtual std::unique_ptr<Matrix> load(const Tensor& tensor) = 0;
  virtual std::size_t cache_bytes(const CacheShape& shape) const = 0;
  // What `load` takes. The tensor need not have data.
  virtual std::size_t matrix_bytes(const Tensor& tensor) const { return tensor.bytes(); }
  // While the result lives, the next matrices share one allocation of this size, which wastes no pages.
  virtual std::shared_ptr<void> reserve(std::size_t /*bytes*/) { return nullptr; }

  virtual void upload(void* to, const void* host, std::size_t bytes) = 0;
  virtual void download(void* host, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  virtual void wait() = 0;

  virtual void run(const RmsNorm& operation) = 0;
  virtual void run(const Multiply& operation) = 0;
  virtual void run(const Rope& operation) = 0;
  virtual void run(const Attention& operation) = 0;
  virtual void run(const DeltaRule& operation) = 0;
  virtual void run(const Sample& operation) = 0;
  virtual void run(const Experts& /*operation*/) { throw Error("this device has no kernel for experts"); }

  // `operations` only calls `run`, the same way each time. Nothing runs until the result is called; on a GPU
  // each such call launches one CUDA graph.
  virtual Replay record(Replay operations) { return operations; }

  // Reads all of this memory as fast as the device can, to measure its bandwidth.
  virtual void stream(const void* memory, std::size_t bytes) = 0;
};

// The CPU, then each GPU that has a driver and that this build has code for.
std::vector<DeviceInfo> list_devices();

// `id` is cpu, cpu:avx512vbmi, cpu:avx512, cpu:avx2, cpu:generic, cuda, cuda:N or reference. With no threads
// given, the CPU takes one for each core that the process may use.
std::unique_ptr<Device> open_device(std::string_view id, std::size_t threads = 0);

}  // namespace thermite::kernels
