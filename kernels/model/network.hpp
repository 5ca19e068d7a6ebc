#pragma once

#include <algorithm>
#include <deque>
#include <tuple>

#include "model/weights.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {

enum class Step : std::uint8_t {
  advance,         // Reads the columns.
  read,            // The same, and picks a token after the last.
  read_all,        // Reads them, and leaves each one's output in the stream.
  try_out,         // Picks a token after each, and leaves the recurrent layers as they were.
  catch_up,        // Advances those layers by the first columns that were tried out.
  each_text,       // Reads one column of each chosen text, and finds the logits after each.
  advance_drafts,  // As advance and read, for the block that drafts.
  draft
};

// The texts' memory on one device, and the operations of a pass through that device's share of a model.
class Network {
 public:
  static constexpr std::size_t kBatch = 256;

  Network(const Architecture& model, const Weights& weights, Device& device, const SessionOptions& options);
  Network(const Network&) = delete;

  // The most columns of a step.
  std::size_t batch() const { return std::max(std::min(kBatch, cache_.capacity), memories_.size()); }
  // Those that the calls below are about: one, unless the step is each_text. At first, it is text 0.
  void choose(std::vector<std::size_t> texts) { chosen_ = std::move(texts); }
  // These three are about the recurrent layers. Attention's cache needs only a position to go back to.
  void clear();
  std::vector<std::byte> save();
  void restore(std::span<const std::byte> saved);
  void sample_with(const Sampling& sampling);

  // Room on the host for the next step's input, which `feed` then sends, to be read from this position.
  float* stage(std::size_t columns);
  void feed(std::size_t position);
  // For each_text, with a position for each column.
  void feed_each(std::span<const std::size_t> positions);
  // For each column a token's embedding and the state before it, both normalised.
  void feed_drafts(std::span<const float> pairs, std::size_t position);
  void run(Step step, std::size_t columns);

  void download_stream(std::size_t first, std::size_t count, float* out);
  std::vector<Token> picks(std::size_t count);
  // Those that were picked from.
  void download_logits(std::span<float> out);
  // Of these columns of the stream.
  void read_logits(std::size_t first, std::size_t count, float* out);

 private:
  struct DeltaInputs {
    float* mixed = nullptr;
    float* alphas = nullptr;
    float* betas = nullptr;
  };
  struct LayerMemory {
    void* state = nullptr;  // A cache, or the delta rule's.
    DeltaInputs kept;       // For catch_up. All texts share it.

    bool is_recurrent() const { return kept.mixed != nullptr; }
  };

  // The columns of a step that belong to one text.
  struct Run {
    std::size_t first;
    std::size_t columns;
    const std::int32_t* position;
    const LayerMemory& memory;
  };

  std::vector<Run> runs(std::size_t layer, std::size_t columns) const;
  float* floats(std::size_t count);
  DeltaInputs delta_inputs(std::size_t columns);
  void upload_staged(std::size_t columns, std::size_t position);

  // These only call Device::run, so they can be recorded.
  void perform(Step step, std::size_t columns);
  void pass(std::size_t columns, std::size_t first_wanted, bool advances);
  void finish(const Layer& layer, std::size_t first, std::size_t count);
  void find_logits(const Head& head, std::size_t first, std::size_t count);
  void pick(const Head& head, std::size_t columns, std::size_t count);
  void catch_up(std::size_t columns);
  void draft(std::size_t columns, bool picks);
  void attend(const Layer& layer, std::size_t index, std::size_t columns);
  void recur(const Layer& layer, std::size_t index, std::size_t columns, bool advances);
  DeltaRule delta_rule(const Layer& layer, const Run& run, const DeltaInputs& inputs) const;

  const Architecture& model_;
  const Weights& weights_;
  Device& device_;
  CacheShape cache_;
  bool finishes_all_;
  Sampling sampling_;
  std::vector<Buffer> buffers_;
  std::vector<std::vector<LayerMemory>> memories_;  // By text, and by layer of this share.
  std::vector<std::size_t> chosen_{0};

  // The positions lie before the residual stream, so that one upload feeds a pass.
  std::vector<float> staged_;
  std::int32_t* first_position_ = nullptr;
  std::int32_t* last_position_ = nullptr;
  float* stream_ = nullptr;

  float* queries_ = nullptr;
  float* keys_ = nullptr;
  float* values_ = nullptr;
  DeltaInputs shared_;
  float* gates_ = nullptr;
  float* mixed_ = nullptr;
  float* hidden_ = nullptr;
  float* logits_ = nullptr;
  Token* picks_ = nullptr;

  std::map<std::tuple<Step, std::size_t, std::vector<std::size_t>>, Replay> replays_;
};

// Runs a step on each device in turn, after `feed` has sent it what was staged. The stream goes from one to
// the next through the host, so the devices need no link of their own.
void run_in_turn(std::deque<Network>& networks, const Tensor& embedding, Step step,
                 std::span<const Token> tokens, const std::function<void(Network&)>& feed);
// Throws Error for no tokens, for one beyond the vocabulary, or if `positions` more do not fit.
void check_tokens(std::span<const Token> tokens, std::size_t vocabulary, std::size_t size,
                  std::size_t positions, std::size_t context);
void embed(const Tensor& embedding, std::span<const Token> tokens, float* out);
// Throws Error if it has no tokens or too many.
void check_context(std::size_t context);

}  // namespace thermite::kernels
