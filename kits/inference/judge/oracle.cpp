// Makes and scores requests with an installed llama.cpp, which no candidate can touch.
//   oracle tokenise MODEL TEXT           prints the text's tokens
//   oracle generate TOKENS COUNT         prints a request with a prompt of COUNT tokens
//   oracle score ORIGINAL                prints the output's KL divergence from the original model

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <random>

#include "llama_model.hpp"

namespace {

using namespace inference;

std::string read_file(const char* path) {
  std::ostringstream bytes;
  if (path == nullptr || !(bytes << std::ifstream(path, std::ios::binary).rdbuf()))
    throw std::runtime_error("a file is missing or empty");
  return bytes.str();
}

void print(std::span<const std::int32_t> tokens) {
  for (const std::int32_t token : tokens) std::printf("%d\n", token);
}

void tokenise(const char* model, const std::string& text) {
  std::vector<std::int32_t> tokens(3 * text.size() + 8);
  tokens.resize(llama_tokenize(llama_model_get_vocab(load(model, 0, true).get()), text.data(),
                               static_cast<int>(text.size()), tokens.data(), static_cast<int>(tokens.size()),
                               false, false));
  print(tokens);
}

// Two passages, so that no request comes twice even from a short text.
void generate(const std::vector<std::int32_t>& text, std::size_t prompt) {
  if (prompt < 8 || prompt + kDecoded > std::min(kMostTokens, text.size() / 2))
    throw std::runtime_error("the prompt must have 8 to 4,080 tokens, and the text twice as many");
  const char* seed = std::getenv("THERMITE_SEED");
  std::mt19937_64 random(std::stoull(seed == nullptr ? "0" : seed));
  for (const std::size_t count : {prompt / 8, prompt - prompt / 8 + kDecoded})
    print(std::span(text).subspan(random() % (text.size() - count), count));
}

std::vector<double> log_probabilities(const char* bytes, std::size_t count) {
  std::vector<float> logits(count);
  std::memcpy(logits.data(), bytes, count * sizeof(float));
  const double largest = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - largest);
  std::vector<double> result(logits.begin(), logits.end());
  for (double& value : result) value -= largest + std::log(sum);
  return result;
}

void score(const char* original) {
  cpu_set_t cpus;
  sched_getaffinity(0, sizeof cpus, &cpus);
  const LlamaModel model(original, 0, CPU_COUNT(&cpus));
  const std::string expected = model(read_file(std::getenv("THERMITE_INPUT")));
  const std::string got = read_file(std::getenv("THERMITE_OUTPUT"));
  if (got.size() != expected.size()) throw std::runtime_error("the output has the wrong number of logits");
  double kl = 0;
  for (std::size_t at = 0; at < got.size(); at += model.vocabulary() * sizeof(float)) {
    const std::vector<double> p = log_probabilities(&expected[at], model.vocabulary());
    const std::vector<double> q = log_probabilities(&got[at], model.vocabulary());
    for (std::size_t i = 0; i < p.size(); ++i) kl += std::exp(p[i]) * (p[i] - q[i]) / (kDecoded + 1);
  }
  if (!std::isfinite(kl)) throw std::runtime_error("a logit is not a number");
  std::printf("METRIC kl=%.9g\n", std::max(kl, 0.0));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string job = argc > 1 ? argv[1] : "";
  if (job == "tokenise" && argc == 4)
    tokenise(argv[2], read_file(argv[3]));
  else if (job == "generate" && argc == 4)
    generate(parse(read_file(argv[2])), std::stoul(argv[3]));
  else if (job == "score" && argc == 3)
    score(argv[2]);
  else
    throw std::runtime_error("see the top of oracle.cpp for its arguments");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
