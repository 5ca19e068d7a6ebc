#pragma once

// A request is a list of tokens: a prompt, and then kDecoded that are read one by one. The reply is the
// logits after each of those, as floats. They depend on the whole prompt, so they check the prefill too.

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

// `prefill` starts a new text. `decode` reads one token, and appends its logits to the reply.
template <class Prefill, class Decode>
std::string answer(std::string_view request, const Prefill& prefill, const Decode& decode) {
  using Clock = std::chrono::steady_clock;
  std::vector<std::int32_t> tokens = parse(request);
  const std::size_t prompt = tokens.size() - kDecoded;
  std::string reply;
  const Clock::time_point start = Clock::now();
  prefill(Tokens(tokens).first(prompt));
  const Clock::time_point middle = Clock::now();
  for (std::size_t i = prompt; i < tokens.size(); ++i) decode(Tokens(tokens).subspan(i, 1), reply);
  const std::chrono::duration<double, std::milli> first = middle - start;
  const std::chrono::duration<double, std::milli> second = Clock::now() - middle;
  std::fprintf(stderr, "METRIC prefill=%f\nMETRIC decode=%f\n", first.count(), second.count());
  return reply;
}

inline void append(std::string& reply, std::span<const float> logits) {
  reply.append(reinterpret_cast<const char*>(logits.data()), logits.size_bytes());
}

}  // namespace inference
