#include "serving/request.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "base/error.hpp"
#include "base/text.hpp"

namespace thermite::serving {
namespace {

constexpr std::size_t kMostStops = 16;
constexpr std::size_t kMostStopBytes = 256;
constexpr double kLeastShare = 1e-6;  // Of a temperature or a top-p that the kernels take.
constexpr double kMostCount = 1e9;

// `otherwise` may be a file's, and is brought within the limits.
double number_in(const Json& request, const char* name, double least, double most, double otherwise) {
  const Json& value = member(request, name);
  if (value.is_null()) return std::isnan(otherwise) ? least : std::clamp(otherwise, least, most);
  if (!value.is_number() || value.get<double>() < least || value.get<double>() > most)
    throw BadInput("{} must be a number from {} to {}", name, least, most);
  return value.get<double>();
}

bool flag_in(const Json& request, const char* name) {
  const Json& value = member(request, name);
  if (!value.is_null() && !value.is_boolean()) throw BadInput("{} must be true or false", name);
  return value == true;
}

std::vector<std::string> stops_in(const Json& request) {
  Json stops = member(request, "stop");
  if (stops.is_string()) stops = Json::array({stops});
  const auto is_sound = [](const Json& stop) {
    return stop.is_string() && stop.get_ref<const std::string&>().size() <= kMostStopBytes;
  };
  if (stops.is_object() || stops.size() > kMostStops || !std::all_of(stops.begin(), stops.end(), is_sound))
    throw BadInput("stop must be a string or up to {} of them, each of at most {} bytes", kMostStops,
                   kMostStopBytes);
  return {stops.begin(), stops.end()};
}

std::map<Token, float> biases_in(const Json& request, std::size_t vocabulary) {
  constexpr double kMostBias = 100;
  const Json& given = member(request, "logit_bias");
  if (!given.is_null() && !given.is_object()) throw BadInput("logit_bias must be an object");
  std::map<Token, float> biases;
  for (const auto& [key, value] : given.items()) {
    const std::int64_t token = parse_integer(key).value_or(-1);
    if (token < 0 || std::cmp_greater_equal(token, vocabulary) || !value.is_number() ||
        std::abs(value.get<double>()) > kMostBias)
      throw BadInput("logit_bias gives tokens from 0 to {} a number from -100 to 100, and {} is not such",
                     vocabulary - 1, in_quotes(key));
    biases[static_cast<Token>(token)] = value.get<float>();
  }
  return biases;
}

std::uint64_t seed_in(const Json& request) {
  const Json& seed = member(request, "seed");
  if (!seed.is_null() && !seed.is_number_integer()) throw BadInput("seed must be a whole number");
  // To llama.cpp's clients, -1 means any.
  return seed.is_null() || seed == -1 ? std::random_device()() : seed.get<std::uint64_t>();
}

}  // namespace

ReplyOptions read_options(const Json& request, const kernels::ChatInfo& chat, std::size_t vocabulary) {
  if (const Json& count = member(request, "n"); !count.is_null() && count != 1)
    throw BadInput("n must be 1; for more replies, send more requests");
  if (flag_in(request, "logprobs")) throw BadInput("logprobs are not offered");
  if (!member(request, "functions").empty()) throw BadInput("functions are not offered; give them as tools");

  // Without the file's advice, these are llama.cpp's, with which local models are usually tried.
  const double temperature = number_in(request, "temperature", 0, 100, chat.temperature.value_or(0.8));
  const double top_k = number_in(request, "top_k", -1, kMostCount, chat.top_k.value_or(40));
  const double top_p = number_in(request, "top_p", 0, 1, chat.top_p.value_or(0.95));
  // To llama.cpp's clients, -1 means no limit.
  const char* limit =
      member(request, "max_completion_tokens").is_null() ? "max_tokens" : "max_completion_tokens";
  const double most_tokens =
      member(request, limit) == -1 ? kMostCount : number_in(request, limit, 1, kMostCount, kMostCount);
  return {
      .rules = {.sampling = {static_cast<float>(temperature < kLeastShare * 2 ? 0 : temperature),
                             static_cast<std::uint32_t>(std::max(top_k, 0.0)),
                             static_cast<float>(std::max(top_p, kLeastShare)), seed_in(request)},
                .min_p = static_cast<float>(number_in(request, "min_p", 0, 1, chat.min_p.value_or(0.05))),
                .presence_penalty = static_cast<float>(number_in(request, "presence_penalty", -2, 2, 0)),
                .frequency_penalty = static_cast<float>(number_in(request, "frequency_penalty", -2, 2, 0)),
                .biases = biases_in(request, vocabulary),
                .may_end = !flag_in(request, "ignore_eos")},
      .most_tokens = static_cast<std::size_t>(most_tokens),
      .stops = stops_in(request),
      .tools = member(request, "tool_choice") == "none" ? Json::array() : list_in(request, "tools"),
      .streams = flag_in(request, "stream"),
      .streams_usage = flag_in(member(request, "stream_options"), "include_usage")};
}

}  // namespace thermite::serving
