#pragma once

// One reply under way. The engine's thread writes it, and its request's thread takes it.

#include <atomic>
#include <condition_variable>
#include <mutex>

#include "serving/picker.hpp"
#include "serving/reply_reader.hpp"

namespace thermite::serving {

THERMITE_ENUM(Finish, stop, length, tool_calls);

struct Outcome {
  Finish finish = Finish::stop;
  std::size_t prompt_tokens = 0;
  std::size_t cached_tokens = 0;  // Of those.
  std::size_t tokens = 0;
  std::size_t reasoning_tokens = 0;  // Of those.
  std::string refusal;               // If it could not go on, by the request's fault.
};

class Completion {
 public:
  struct Order {
    std::string
        client;  // Only prompts of one client share a start, or one could learn what another had asked.
    std::vector<Token> prompt;
    std::size_t turn_start = 0;  // The prompt's tokens before the model's turn opens.
    std::size_t most_tokens = 0;
  };
  struct News {
    std::vector<Said> pieces;
    std::optional<Outcome> outcome;
  };

  Completion(Order order, const Vocabulary& vocabulary, Picker picker, ReplyReader reader);

  const Order& order() const { return order_; }

  // For the engine.
  bool is_cancelled() const { return is_cancelled_; }
  void note_cached(std::size_t tokens) { outcome_.cached_tokens = tokens; }
  // The token to read next, or nothing if the reply is whole.
  std::optional<Token> go_on(std::span<float> logits);

  // For the request.
  void cancel() { is_cancelled_ = true; }
  // Both return after that time at most, and the first also once there is a piece.
  void await_news(double seconds);
  void await_end(double seconds);
  News take_news();

 private:
  void publish(Said said, bool is_last);

  const Order order_;
  const Vocabulary& vocabulary_;
  Picker picker_;
  ReplyReader reader_;
  Outcome outcome_;
  bool has_called_ = false;
  std::atomic<bool> is_cancelled_ = false;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable has_news_;
  std::condition_variable has_ended_;  // Apart, so that a token wakes nobody who waits for the end.
  News news_;
};

}  // namespace thermite::serving
