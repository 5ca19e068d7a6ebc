#include "serving/completion.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace thermite::serving {

Completion::Completion(Order order, const Vocabulary& vocabulary, Picker picker, ReplyReader reader)
    : order_(std::move(order)),
      vocabulary_(vocabulary),
      picker_(std::move(picker)),
      reader_(std::move(reader)),
      outcome_{.prompt_tokens = order_.prompt.size()} {}

std::optional<Token> Completion::go_on(std::span<float> logits) try {
  const Token token = picker_.pick(logits);
  ++outcome_.tokens;
  if (reader_.is_reasoning()) ++outcome_.reasoning_tokens;
  const bool is_ending = std::ranges::count(vocabulary_.endings, token) > 0;
  Said said = is_ending ? Said() : reader_.add(vocabulary_.bytes[token]);
  const bool is_last = is_ending || reader_.is_stopped() || outcome_.tokens == order_.most_tokens;
  if (is_last) said += reader_.end();
  has_called_ = has_called_ || !said.calls.empty();
  outcome_.finish = has_called_ ? Finish::tool_calls : Finish::stop;
  if (!is_ending && !reader_.is_stopped()) outcome_.finish = Finish::length;
  publish(std::move(said), is_last);
  return is_last ? std::nullopt : std::optional(token);
} catch (const BadInput& refusal) {
  outcome_.refusal = refusal.what();
  publish({}, true);
  return std::nullopt;
}

void Completion::publish(Said said, bool is_last) {
  if (said.is_empty() && !is_last) return;
  {
    const std::scoped_lock lock(mutex_);
    if (!said.is_empty()) news_.pieces.push_back(std::move(said));
    if (is_last) news_.outcome = outcome_;
  }
  has_news_.notify_one();
  if (is_last) has_ended_.notify_one();
}

void Completion::await_news(double seconds) {
  std::unique_lock lock(mutex_);
  has_news_.wait_for(lock, std::chrono::duration<double>(seconds),
                     [&] { return news_.outcome || !news_.pieces.empty(); });
}

void Completion::await_end(double seconds) {
  std::unique_lock lock(mutex_);
  has_ended_.wait_for(lock, std::chrono::duration<double>(seconds),
                      [&] { return news_.outcome.has_value(); });
}

Completion::News Completion::take_news() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(news_, {});
}

}  // namespace thermite::serving
