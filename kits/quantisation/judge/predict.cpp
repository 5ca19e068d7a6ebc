// Runs a model in llama.cpp. TYPES has a line "NAME TYPE" for each tensor, which names a file in PIECES.
//   predict GPU_LAYERS record ORIGINAL TEXT PASSAGES LENGTH POOL     writes the original's predictions
//   predict GPU_LAYERS compare PIECES TYPES POOL                     prints the KL divergence on a whole pool
//   predict GPU_LAYERS serve PIECES TYPES                            is the kit's worker

#include <llama.h>
#include <sched.h>
#include <sys/resource.h>
#include <thermite/worker.h>

#include <chrono>
#include <memory>
#include <numeric>
#include <sstream>

#include "passage.hpp"

namespace {

using namespace quantisation;

constexpr std::size_t kKeptTokens = 512;
constexpr std::size_t kBatchTokens = 512;

std::shared_ptr<llama_model> load(const std::vector<std::string>& files, int gpu_layers) {
  // Each piece is an open file, and a large model has more than the usual limit of 1,024.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  llama_log_set(
      [](ggml_log_level level, const char* text, void*) {
        if (level == GGML_LOG_LEVEL_ERROR) std::fputs(text, stderr);
      },
      nullptr);
  llama_backend_init();
  llama_model_params params = llama_model_default_params();
  params.n_gpu_layers = gpu_layers;
  std::vector<const char*> paths(files.size());
  std::ranges::transform(files, paths.begin(), &std::string::c_str);
  llama_model* model = paths.size() == 1 ? llama_model_load_from_file(paths[0], params)
                                         : llama_model_load_from_splits(paths.data(), paths.size(), params);
  if (model == nullptr) throw std::runtime_error("llama.cpp cannot load " + files[0]);
  return {model, llama_model_free};
}

std::vector<std::string> pieces_of(const std::string& folder, const std::string& types) {
  std::vector<std::string> files{folder + "/head.gguf"};
  std::ifstream lines(types);
  for (std::string name, type; lines >> name >> type;)
    files.emplace_back(folder).append("/").append(name).append(".").append(type).append(".gguf");
  if (files.size() == 1) throw std::runtime_error(types + " is missing or empty");
  return files;
}

// Appends the log probabilities of `likeliest`, and that of all other tokens together.
void summarise(std::span<const float> logits, std::span<const std::int32_t> likeliest,
               std::vector<float>& out) {
  constexpr double kLeastRest = 1e-12;  // Below this, the subtraction leaves only rounding.
  const float largest = std::ranges::max(logits);
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  const double log_total = std::log(total);
  double rest = total;
  for (const std::int32_t token : likeliest) {
    rest -= std::exp(logits[token] - largest);
    out.push_back(static_cast<float>(logits[token] - largest - log_total));
  }
  out.push_back(static_cast<float>(std::log(std::max(rest / total, kLeastRest))));
}

class Model {
 public:
  Model(const std::vector<std::string>& files, int gpu_layers) : model_(load(files, gpu_layers)) {}

  const llama_vocab* vocabulary() const { return llama_model_get_vocab(model_.get()); }

  void forget(std::size_t coming_tokens) {
    if (context_ && coming_tokens <= llama_n_ctx(context_.get()))
      return llama_memory_clear(llama_get_memory(context_.get()), false);
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    llama_context_params params = llama_context_default_params();
    // Room for the longest request of the same pool, so that no timed one makes a context.
    params.n_ctx = coming_tokens * 4 / 3 + 1;
    params.n_batch = params.n_ubatch = kBatchTokens;
    params.n_threads = params.n_threads_batch = CPU_COUNT(&cpus);
    context_.reset();
    context_ = {llama_init_from_model(model_.get(), params), llama_free};
    if (!context_) throw std::runtime_error("llama.cpp has no room for a context");
  }

  // Gives `take` the logits after each token.
  template <class Take>
  void read(std::span<std::int32_t> tokens, std::size_t at_once, const Take& take) {
    std::vector<std::int8_t> wants_logits(at_once, 1);
    const auto words = static_cast<std::size_t>(llama_vocab_n_tokens(vocabulary()));
    for (std::size_t done = 0; done < tokens.size(); done += at_once) {
      llama_batch batch =
          llama_batch_get_one(&tokens[done], static_cast<int>(std::min(at_once, tokens.size() - done)));
      batch.logits = wants_logits.data();
      if (llama_decode(context_.get(), batch) != 0) throw std::runtime_error("llama.cpp cannot decode");
      for (int i = 0; i < batch.n_tokens; ++i)
        take(std::span<const float>(llama_get_logits_ith(context_.get(), i), words));
    }
  }

  std::vector<float> answer(Passage& passage) {
    using Clock = std::chrono::steady_clock;
    std::vector<float> reply;
    const auto take = [&](std::span<const float> logits) {
      const std::size_t position = reply.size() / (passage.kept + 1);
      summarise(logits, std::span(passage.likeliest).subspan(position * passage.kept, passage.kept), reply);
    };
    const auto timed = [&](const char* name, std::span<std::int32_t> tokens, std::size_t at_once) {
      const Clock::time_point start = Clock::now();
      read(tokens, at_once, take);
      const std::chrono::duration<double> seconds = Clock::now() - start;
      if (passage.decoded > 0)
        std::fprintf(stderr, "METRIC %s=%f\n", name, static_cast<double>(tokens.size()) / seconds.count());
    };
    const std::span tokens(passage.tokens);
    forget(tokens.size());
    timed("prefill", tokens.first(tokens.size() - passage.decoded), kBatchTokens);
    timed("decode", tokens.last(passage.decoded), 1);
    return reply;
  }

 private:
  std::shared_ptr<llama_model> model_;
  std::shared_ptr<llama_context> context_;
};

std::vector<std::int32_t> tokenise(const llama_vocab* vocabulary, const std::string& path) {
  if (llama_vocab_type(vocabulary) == LLAMA_VOCAB_TYPE_NONE)
    throw std::runtime_error("the model has no tokeniser");
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string text = bytes.str();
  std::vector<std::int32_t> tokens(3 * text.size() + 8);
  tokens.resize(llama_tokenize(vocabulary, text.data(), static_cast<int>(text.size()), tokens.data(),
                               static_cast<int>(tokens.size()), false, false));
  return tokens;
}

// The passages lie evenly spread over the text, and do not overlap.
void record(Model& model, const std::string& text_path, std::size_t passages, std::size_t length,
            const std::string& pool_path) {
  const std::vector<std::int32_t> text = tokenise(model.vocabulary(), text_path);
  if (text.size() < passages * length) {
    throw std::runtime_error("the text is too short: one of its four parts has " +
                             std::to_string(text.size()) + " tokens, and --passages times --context is " +
                             std::to_string(passages * length));
  }
  std::ofstream pool(pool_path, std::ios::binary);
  std::vector<std::int32_t> order(llama_vocab_n_tokens(model.vocabulary()));
  for (std::size_t p = 0; p < passages; ++p) {
    const auto tokens = std::span(text).subspan(p * (text.size() / passages), length);
    Passage passage;
    passage.kept = std::min(kKeptTokens, order.size() - 1);
    passage.tokens.assign(tokens.begin(), tokens.end());
    if (llama_vocab_get_add_bos(model.vocabulary())) passage.tokens[0] = llama_vocab_bos(model.vocabulary());
    model.forget(length);
    model.read(passage.tokens, kBatchTokens, [&](std::span<const float> logits) {
      if (std::ranges::any_of(logits, [](float logit) { return std::isnan(logit); }))
        throw std::runtime_error("the original gives a logit that is not a number");
      const auto likeliest = std::span(order).first(passage.kept);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::nth_element(order, order.begin() + std::ssize(likeliest), std::greater(),
                               [&](std::int32_t token) { return logits[token]; });
      passage.likeliest.insert(passage.likeliest.end(), likeliest.begin(), likeliest.end());
      summarise(logits, likeliest, passage.expected);
    });
    passage.write(pool);
  }
  if (!pool.flush()) throw std::runtime_error("cannot write " + pool_path);
}

void compare(Model& model, const std::string& pool_path) {
  std::ifstream pool(pool_path, std::ios::binary);
  double sum = 0;
  double passages = 0;
  do {
    Passage passage = Passage::read(pool);
    sum += passage.divergence(model.answer(passage));
    ++passages;
  } while (pool.peek() != EOF);
  std::printf("%.9g\n", sum / passages);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const std::string job = argc > 2 ? words[2] : "";
  if (job == "record" && argc == 8) {
    Model model({words[3]}, std::stoi(words[1]));
    record(model, words[4], std::stoul(words[5]), std::stoul(words[6]), words[7]);
  } else if (job == "compare" && argc == 6) {
    Model model(pieces_of(words[3], words[4]), std::stoi(words[1]));
    compare(model, words[5]);
  } else if (job == "serve" && argc == 5) {
    Model model(pieces_of(words[3], words[4]), std::stoi(words[1]));
    return thermite::serve([&](std::string_view request) {
      std::istringstream bytes{std::string(request)};
      Passage passage = Passage::read(bytes);
      return model.answer(passage);
    });
  } else {
    throw std::runtime_error("see the top of predict.cpp for its arguments");
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
