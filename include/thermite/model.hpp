#pragma once

// Language models from GGUF files: llama, qwen2, qwen3, qwen3moe, qwen35 and qwen35moe.
//
//   auto device = open_device("cpu");
//   Model model("model.gguf", *device);
//   Generation reply = generate(model, model.encode("Once upon a time"), {.tokens = 64});
//   std::string text = model.decode(reply.tokens);

#include <filesystem>
#include <optional>

#include "thermite/kernels.hpp"

namespace thermite::kernels {

struct ModelInfo {
  std::string architecture;
  std::size_t layers = 0;
  std::size_t width = 0;
  std::size_t vocabulary = 0;
  std::size_t context = 0;         // What it was trained for.
  std::uint64_t matrix_bytes = 0;  // What each token reads.
  std::uint64_t matrix_weights = 0;
  std::size_t devices = 0;  // That hold a part of it.
  bool has_drafts = false;  // Its block for multi-token prediction is loaded.
};

struct SessionOptions {
  std::size_t context = 4096;  // The most tokens that it will hold.
  CacheType cache = CacheType::f16;
  bool drafts = false;    // Lets Session::guess use the model's block for multi-token prediction.
  std::size_t texts = 1;  // Of a Batch, each with that context. A Session has one.
};

class Model {
 public:
  // Throws Error for a file that is damaged, of a kind that it does not know, or too large for the device.
  // The device must outlive the model, and the file must not change meanwhile. Of a split file, give the
  // first part.
  Model(const std::filesystem::path& file, Device& device);
  // Shares the layers among the devices, in their order and by their free memory, and leaves room for one
  // such session. If that drafts, it loads the block for multi-token prediction too, where the file has one.
  Model(const std::filesystem::path& file, const std::vector<Device*>& devices,
        const SessionOptions& planned);
  ~Model();

  const ModelInfo& info() const;

  // Starts with the model's start token, if it wants one. The text of a special token gives that token.
  std::vector<Token> encode(std::string_view text) const;
  // Bytes, which may end within a character. Control tokens have none.
  std::string decode(std::span<const Token> tokens) const;
  // As the vocabulary writes it, which for a control token is the text that `encode` reads as it.
  std::string_view spelling(Token token) const;
  bool ends_text(Token token) const;

 private:
  friend class Batch;
  friend class Session;
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// As Model::encode, without loading any weights.
std::vector<Token> encode(const std::filesystem::path& file, std::string_view text);

// What a file's header says of conversations with its model.
struct ChatInfo {
  std::string chat_template;  // Jinja. Empty if it has none.
  std::string tool_template;  // If it has another for conversations with tools.
  std::string start_text;     // The spellings of its start and end tokens.
  std::string end_text;
  bool adds_start = false;  // `encode` puts the start token first.
  std::size_t context = 0;
  // How its makers would have it sampled.
  std::optional<double> temperature;
  std::optional<double> top_k;
  std::optional<double> top_p;
  std::optional<double> min_p;
};

// Throws Error for a file that Model would refuse for its header, its size or its tokeniser.
ChatInfo read_chat_info(const std::filesystem::path& file);

// As a device's Sample does, for logits on the host.
Token pick(std::span<const float> logits, const Sampling& sampling, std::uint32_t position);

struct Fit {
  struct Part {
    std::size_t layers = 0;
    std::uint64_t bytes = 0;
    std::uint64_t room = 0;  // The device's memory, less what is left to its driver.
  };

  bool fits = false;
  std::uint64_t bytes = 0;  // That the library allocates, on all devices together.
  std::vector<Part> devices;
};

// Whether a model and a session fit GPUs with this much memory. It reads only the file's header.
Fit fit(const std::filesystem::path& file, std::span<const std::uint64_t> device_bytes,
        const SessionOptions& planned);

// One text that a model has read so far. It must not outlive the model.
class Session {
 public:
  explicit Session(const Model& model, const SessionOptions& options = {});
  ~Session();

  std::size_t size() const;
  void clear();

  // Each of these takes one token or more, and throws Error for one beyond the vocabulary or the context.

  // Reads the tokens, and picks the one to follow them.
  Token read(std::span<const Token> tokens, const Sampling& sampling = {});
  // Those from which that token was just picked.
  std::vector<float> logits();
  // Reads the tokens, and gives the logits after each.
  void read(std::span<const Token> tokens, const std::function<void(std::span<const float>)>& take_logits);
  // Picks a token to follow each of up to kSmallBatch, but reads none of them for good.
  std::vector<Token> try_out(std::span<const Token> tokens, const Sampling& sampling = {});
  // Reads for good the first `count` of the tokens just tried out.
  void keep(std::size_t count);
  // The model's own guesses at what follows `next`, which is not read yet. `logits` then has the last
  // guess's.
  std::vector<Token> guess(Token next, std::size_t count, const Sampling& sampling = {});

 private:
  class State;
  std::unique_ptr<State> state_;
};

struct GenerateOptions {
  std::size_t tokens = 128;
  Sampling sampling;
  CacheType cache = CacheType::f16;
  bool stops_at_end = true;
  // Up to kSmallBatch - 1 guesses are checked with each token. They change the speed, and never the text.
  std::size_t drafts = 0;
  // What guesses: a smaller model with the same vocabulary. Without one, it is the model itself if it
  // has_drafts, or else repeats in the text so far.
  const Model* drafter = nullptr;
  // Returning false ends it.
  std::function<bool(Token)> on_token;
};

struct Generation {
  std::vector<Token> tokens;
  std::size_t prompt_tokens = 0;
  double prefill_seconds = 0;  // Until the first token.
  std::size_t decoded = 0;     // Tokens after the first, an ending one too.
  double decode_seconds = 0;
  std::size_t drafted = 0;
  std::size_t accepted = 0;
};

Generation generate(const Model& model, std::span<const Token> prompt, const GenerateOptions& options);

struct ModelSpeed {
  double prefill_tps = 0;
  double decode_tps = 0;
};

// As llama-bench: a prompt of random tokens, and then single tokens, each from an empty context. Medians.
ModelSpeed benchmark_model(const Model& model, std::size_t prompt_tokens, std::size_t tokens,
                           std::size_t rounds, CacheType cache = CacheType::f16);

// How far one model's predictions are from another's, on average.
struct Divergence {
  std::size_t tokens = 0;
  double mean_kl = 0;   // In nats.
  double same_top = 0;  // The share of tokens after which both pick the same.

  void add(std::span<const float> logits, std::span<const float> original);
};

// Reads the tokens in windows of 512, each from an empty context.
Divergence compare(const Model& model, const Model& original, std::span<const Token> tokens,
                   CacheType cache = CacheType::f16);

// A text for an original that need not fit any memory: `device` holds one of its layers at a time.
struct OriginalReading {
  std::filesystem::path file;
  Device* device = nullptr;
  std::span<const Token> tokens;
  std::size_t context = 512;      // The tokens are read in windows of this many, each from an empty context.
  std::size_t scored = SIZE_MAX;  // About how many predictions are compared, spread evenly over the text.
};

struct Comparison {
  Divergence whole;
  Divergence quarters[4];  // Of the context.
};

Comparison compare(const Model& model, const OriginalReading& original, CacheType cache = CacheType::f16);

// Writes the tokens and the original's predictions, in two bytes for each scored token and word of the
// vocabulary, and returns how many it scored. It replaces only a file that it wrote.
std::size_t save_logits(const OriginalReading& original, const std::filesystem::path& saved);
// The context that a model needs for `compare_with_saved`.
std::size_t saved_context(const std::filesystem::path& saved);
Comparison compare_with_saved(const Model& model, const std::filesystem::path& saved,
                              CacheType cache = CacheType::f16);

}  // namespace thermite::kernels
