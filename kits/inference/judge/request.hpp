#pragma once

// A request is a list of tokens: a prompt, and then kDecoded that are read one by one. The reply is the
// logits after the prompt and after each of those, as floats.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <span>
#include <sstream>
#include <string>
#include <vector>

namespace inference {

using Tokens = std::span<std::int32_t>;

inline constexpr std::size_t kDecoded = 16;
inline constexpr std::size_t kMostTokens = 4096;

inline std::vector<std::int32_t> parse(std::string_view request) {
  std::istringstream words{std::string(request)};
  std::vector<std::int32_t> tokens;
  for (std::int32_t token = 0; words >> token;) tokens.push_back(token);
  return tokens;
}

// For a model that has read nothing yet. `read` takes tokens, and gives the logits after the last.
template <class Read>
std::string answer(std::string_view request, const Read& read) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::int32_t> tokens = parse(request);
  const std::size_t prompt = tokens.size() - kDecoded;
  std::string reply;
  const auto append = [&](std::span<const float> logits) {
    reply.append(reinterpret_cast<const char*>(logits.data()), logits.size_bytes());
  };
  const Clock::time_point start = Clock::now();
  append(read(Tokens(tokens).first(prompt)));
  const Clock::time_point middle = Clock::now();
  for (std::size_t i = prompt; i < tokens.size(); ++i) append(read(Tokens(tokens).subspan(i, 1)));
  const std::chrono::duration<double, std::milli> first = middle - start;
  const std::chrono::duration<double, std::milli> second = Clock::now() - middle;
  std::fprintf(stderr, "METRIC prefill=%f\nMETRIC decode=%f\n", first.count(), second.count());
  return reply;
}

}  // namespace inference
