// Compares a model with an original that is too large to load, at once or through a file of its logits.
//
// That file has a Header, the tokens, and then for each scored token how far each logit lies below the
// largest, in 16 bits. The steps are so fine that they add about 1e-8 to a KL divergence.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

#include "model/network.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
namespace fs = std::filesystem;

constexpr std::string_view kMagic = "THLOGIT1";
constexpr float kStepsInOne = 2048;
constexpr std::uint64_t kMostItems = 1 << 24;  // Tokens of a text, or of a vocabulary.

// A text is read in batches that stay within a window, and the last tokens of each are scored.
struct Header {
  char magic[kMagic.size()] = {};
  std::uint64_t vocabulary = 0;
  std::uint64_t tokens = 0;
  std::uint64_t context = 0;
  std::uint64_t scored_in_batch = 0;
};

struct Batch {
  size_t first;
  size_t count;
  size_t scored;
};

std::vector<Batch> batches_of(const Header& text) {
  std::vector<Batch> batches;
  for (size_t first = 0; first < text.tokens; first += batches.back().count) {
    const size_t count =
        std::min({Network::kBatch, text.tokens - first, text.context - first % text.context});
    batches.push_back({first, count, std::min<size_t>(count, text.scored_in_batch)});
  }
  return batches;
}

size_t count_scored(const Header& text) {
  size_t scored = 0;
  for (const Batch& batch : batches_of(text)) scored += batch.scored;
  return scored;
}

class Original {
 public:
  explicit Original(const OriginalReading& reading) try
      : reading_(reading), file_(reading.file), model_(read_architecture(file_)) {
    check_tensors(file_, model_, false);
    check_context(reading.context);
    if (reading.tokens.empty() || reading.tokens.size() > kMostItems)
      throw Error("the text must have 1 to 16,777,216 tokens");
    if (std::ranges::any_of(reading.tokens,
                            [&](Token token) { return static_cast<size_t>(token) >= model_.vocabulary; }))
      throw Error("the text has a token beyond its vocabulary");
    header = {{},
              model_.vocabulary,
              reading.tokens.size(),
              std::min(reading.context, reading.tokens.size()),
              Network::kBatch};
    require_trained_for(model_, header.context);
    kMagic.copy(header.magic, kMagic.size());
    if (reading.scored < header.tokens)
      header.scored_in_batch = std::max<size_t>(reading.scored / batches_of(header).size(), 1);
  } catch (const Error& cause) {
    throw Error("cannot use " + reading.file.native() + " as the original: " + cause.what());
  }

  // The whole text goes through one layer, and then through the next.
  void read(const std::function<void(const Batch&, std::span<const float> logits)>& take) const {
    std::vector<float> stream(header.tokens * model_.width);
    embed(read_tensor(file_, kEmbedding), reading_.tokens, stream.data());
    file_.release();
    std::vector<float> logits;
    for (size_t layer = 0; layer <= model_.layers; ++layer) {
      const bool is_head = layer == model_.layers;
      const Weights weights =
          load_weights(file_, model_, {layer, is_head ? layer : layer + 1, is_head}, *reading_.device);
      Network network(model_, weights, *reading_.device, {header.context});
      for (const Batch& batch : batches_of(header)) {
        float* own = &stream[batch.first * model_.width];
        if (batch.first % header.context == 0) network.clear();
        std::copy_n(own, batch.count * model_.width, network.stage(batch.count));
        network.feed(batch.first % header.context);
        if (is_head) {
          logits.resize(batch.scored * model_.vocabulary);
          network.read_logits(batch.count - batch.scored, batch.scored, logits.data());
          take(batch, logits);
        } else {
          network.run(Step::read_all, batch.count);
          network.download_stream(0, batch.count, own);
        }
      }
    }
  }

  Header header;

 private:
  const OriginalReading& reading_;
  Gguf file_;
  Architecture model_;
};

// Lets a model read the same batches.
class Follower {
 public:
  Follower(const Model& model, const Header& text, std::span<const Token> tokens, CacheType cache)
      : text_(text), tokens_(tokens), session_(model, {text.context, cache}) {
    if (model.info().vocabulary != text.vocabulary) throw Error("the two models have different vocabularies");
  }

  void add(const Batch& batch, std::span<const float> original) {
    if (batch.first % text_.context == 0) session_.clear();
    const std::span<const Token> own = tokens_.subspan(batch.first, batch.count);
    if (batch.scored < batch.count) session_.read(own.first(batch.count - batch.scored));
    size_t position = session_.size();
    session_.read(own.last(batch.scored), [&](std::span<const float> logits) {
      found_.quarters[4 * position++ / text_.context].add(logits, original.first(logits.size()));
      original = original.subspan(logits.size());
    });
  }

  Comparison result() const {
    Comparison all = found_;
    for (const Divergence& quarter : all.quarters) all.whole.tokens += quarter.tokens;
    for (const Divergence& quarter : all.quarters) {
      const double share = static_cast<double>(quarter.tokens) / static_cast<double>(all.whole.tokens);
      all.whole.mean_kl += share * quarter.mean_kl;
      all.whole.same_top += share * quarter.same_top;
    }
    return all;
  }

 private:
  Header text_;
  std::span<const Token> tokens_;
  Session session_;
  Comparison found_;
};

template <class T>
void write_items(std::ostream& out, std::span<T> items) {
  out.write(reinterpret_cast<const char*>(items.data()), static_cast<std::streamsize>(items.size_bytes()));
}

template <class T>
bool read_items(std::istream& in, std::span<T> items) {
  return in.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(items.size_bytes()))
      .good();
}

bool read_magic(std::istream& in, Header& header) {
  return read_items(in, std::span(&header, 1)) && std::string_view(header.magic, kMagic.size()) == kMagic;
}

Header open_saved(const fs::path& saved, std::ifstream& in) {
  const auto refusal = [&](const std::string& cause) {
    return Error("cannot read the logits in " + saved.native() + ": " + cause);
  };
  std::error_code failure;
  const std::uintmax_t size = fs::file_size(saved, failure);
  if (failure) throw refusal(failure.message());
  in.open(saved, std::ios::binary);
  if (!in) throw refusal(std::strerror(errno));
  Header header;
  if (!read_magic(in, header)) throw refusal("`kernel save-logits` did not write it");
  const auto counts = {header.vocabulary, header.tokens, header.context, header.scored_in_batch};
  if (std::min(counts) == 0 || std::max(counts) > kMostItems || header.tokens * sizeof(Token) > size ||
      size != sizeof header + header.tokens * sizeof(Token) + count_scored(header) * header.vocabulary * 2)
    throw refusal("it is cut short or corrupt");
  return header;
}

void write_logits(std::ostream& out, std::span<const float> logits) {
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); }))
    throw Error("the original gives a logit that is not a number");
  const auto top = std::ranges::max_element(logits);
  std::vector<std::uint16_t> steps(logits.size());
  // Only the top token gets 0, so that rounding cannot give its place to another.
  std::ranges::transform(logits, steps.begin(), [&](float logit) {
    return std::clamp((*top - logit) * kStepsInOne + 0.5F, 1.0F, 65535.0F);
  });
  steps[top - logits.begin()] = 0;
  write_items(out, std::span(steps));
}

}  // namespace

Comparison compare(const Model& model, const OriginalReading& original, CacheType cache) {
  const Original opened(original);
  Follower follower(model, opened.header, original.tokens, cache);
  opened.read([&](const Batch& batch, std::span<const float> logits) { follower.add(batch, logits); });
  return follower.result();
}

size_t save_logits(const OriginalReading& original, const fs::path& saved) {
  const Original opened(original);
  std::error_code failure;
  const fs::path unfinished = saved.native() + ".part";
  for (const fs::path& file : {saved, unfinished}) {
    if (!fs::exists(file, failure)) continue;
    std::ifstream in;
    if (fs::is_regular_file(file, failure)) in.open(file, std::ios::binary);
    if (Header header; !read_magic(in, header))
      throw Error(file.native() + " exists, and is not a file of logits");
  }
  std::ofstream out(unfinished, std::ios::binary);
  const auto check = [&] {
    if (!out.flush()) throw Error("cannot write " + unfinished.native() + ": " + std::strerror(errno));
  };
  try {
    write_items(out, std::span(&opened.header, 1));
    write_items(out, original.tokens);
    check();
    opened.read([&](const Batch& batch, std::span<const float> logits) {
      for (size_t i = 0; i < batch.scored; ++i)
        write_logits(out, logits.subspan(i * opened.header.vocabulary, opened.header.vocabulary));
      check();
    });
    fs::rename(unfinished, saved);
  } catch (...) {
    if (out.is_open()) fs::remove(unfinished, failure);
    throw;
  }
  return count_scored(opened.header);
}

size_t saved_context(const fs::path& saved) {
  std::ifstream in;
  return open_saved(saved, in).context;
}

Comparison compare_with_saved(const Model& model, const fs::path& saved, CacheType cache) {
  std::ifstream in;
  const Header header = open_saved(saved, in);
  const auto read = [&](auto& items) {
    if (!read_items(in, std::span(items))) throw Error("cannot read " + saved.native() + " to its end");
  };
  std::vector<Token> tokens(header.tokens);
  read(tokens);
  Follower follower(model, header, tokens, cache);
  for (const Batch& batch : batches_of(header)) {
    std::vector<std::uint16_t> steps(batch.scored * header.vocabulary);
    read(steps);
    std::vector<float> logits(steps.size());
    std::ranges::transform(steps, logits.begin(), [](float below) { return -below / kStepsInOne; });
    follower.add(batch, logits);
  }
  return follower.result();
}

}  // namespace thermite::kernels
