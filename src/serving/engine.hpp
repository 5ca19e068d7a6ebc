#pragma once

// Writes several replies at once with one model, and keeps each conversation for its next turn.

#include <deque>

#include "serving/completion.hpp"
#include "thermite/batch.hpp"

namespace thermite::serving {

// Tokens a second of work, mostly over the last few seconds of it.
class Pace {
 public:
  void add(std::size_t tokens, double seconds);
  std::optional<double> value() const {
    return seconds_ > 0 ? std::optional(tokens_ / seconds_) : std::nullopt;
  }

 private:
  double tokens_ = 0;
  double seconds_ = 0;
};

class Engine {
 public:
  Engine(const kernels::Model& model, const kernels::SessionOptions& options);

  // From any thread. Its prompt and reply must fit the context.
  void submit(std::shared_ptr<Completion> completion);

  // The rest is for one thread.

  // False if none came in that time.
  bool await_work(double seconds);
  // A token for each reply, and a piece of one prompt. False if there was nothing to do.
  bool step();

  const Pace& prefill() const { return prefill_; }
  const Pace& decode() const { return decode_; }

 private:
  // One text of the batch.
  struct Conversation {
    std::shared_ptr<Completion> completion;  // While it is at work.
    std::optional<Token> next;               // Once its prompt is read.
    std::string client;
    std::size_t turn_start = 0;
    std::uint64_t number = 0;  // Of its last request.
  };

  void admit();
  std::optional<std::size_t> place_for(const Completion::Order& order) const;
  void go_on(Conversation& conversation, std::span<float> logits);
  bool decode_all();
  bool read_oldest_prompt();

  kernels::Batch batch_;
  std::vector<Conversation> conversations_;
  std::uint64_t requests_ = 0;
  Pace prefill_;
  Pace decode_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable has_work_;
  std::deque<std::shared_ptr<Completion>> waiting_;
};

}  // namespace thermite::serving
