#include "serving/engine.hpp"

#include <algorithm>
#include <cmath>

#include "base/clock.hpp"

namespace thermite::serving {
namespace {

using kernels::Batch;

// So that another conversation with the same long start can go back to about its end.
constexpr std::size_t kTokensBetweenCheckpoints = 2048;

}  // namespace

void Pace::add(std::size_t tokens, double seconds) {
  constexpr double kMemorySeconds = 3;
  const double kept = std::exp(-seconds / kMemorySeconds);
  tokens_ = kept * tokens_ + static_cast<double>(tokens);
  seconds_ = kept * seconds_ + seconds;
}

Engine::Engine(const kernels::Model& model, const kernels::SessionOptions& options)
    : batch_(model, options), conversations_(options.texts) {}

void Engine::submit(std::shared_ptr<Completion> completion) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(completion));
  has_work_.notify_one();
}

bool Engine::await_work(double seconds) {
  std::unique_lock lock(mutex_);
  return has_work_.wait_for(lock, std::chrono::duration<double>(seconds), [&] { return !waiting_.empty(); });
}

// The conversation that this goes on with, or else the one that has rested longest. Sharing only a start is
// no reason to take a conversation's place, since it may go on too.
std::optional<std::size_t> Engine::place_for(const Completion::Order& order) const {
  std::optional<std::size_t> best;
  std::pair<std::size_t, std::uint64_t> best_merit;
  for (std::size_t text = 0; text < conversations_.size(); ++text) {
    const Conversation& own = conversations_[text];
    const std::size_t shared = own.client == order.client ? batch_.shared(text, order.prompt) : 0;
    const std::pair merit{4 * shared >= 3 * own.turn_start ? shared : 0, requests_ - own.number};
    if (own.completion || (best && merit <= best_merit)) continue;
    best = text;
    best_merit = merit;
  }
  return best;
}

void Engine::admit() {
  for (Conversation& conversation : conversations_) {
    if (conversation.completion && conversation.completion->is_cancelled()) conversation.completion.reset();
  }
  const std::scoped_lock lock(mutex_);
  std::erase_if(waiting_, [](const auto& completion) { return completion->is_cancelled(); });
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Completion::Order& order = waiting_.front()->order();
    const std::optional<std::size_t> text = place_for(order);
    if (!text) return;
    batch_.keep_shared(
        *text, conversations_[*text].client == order.client ? order.prompt : std::span<const Token>());
    waiting_.front()->note_cached(batch_.tokens(*text).size());
    conversations_[*text] = {waiting_.front(), {}, order.client, order.turn_start, ++requests_};
  }
}

void Engine::go_on(Conversation& conversation, std::span<float> logits) {
  conversation.next = conversation.completion->go_on(logits);
  if (!conversation.next) conversation.completion.reset();
}

bool Engine::decode_all() {
  std::vector<Batch::Next> next;
  for (std::size_t text = 0; text < conversations_.size(); ++text) {
    const Conversation& own = conversations_[text];
    if (own.completion && own.next) next.push_back({text, *own.next});
  }
  if (next.empty()) return false;
  const Stopwatch clock;
  const std::span<float> logits = batch_.read_each(next);
  const std::size_t each = logits.size() / next.size();
  for (std::size_t i = 0; i < next.size(); ++i)
    go_on(conversations_[next[i].text], logits.subspan(i * each, each));
  decode_.add(next.size(), clock.seconds());
  return true;
}

bool Engine::read_oldest_prompt() {
  const auto turn_of = [](const Conversation& own) {
    return own.completion && !own.next ? own.number : UINT64_MAX;
  };
  const auto oldest = std::ranges::min_element(conversations_, {}, turn_of);
  if (turn_of(*oldest) == UINT64_MAX) return false;
  const auto text = static_cast<std::size_t>(oldest - conversations_.begin());
  const std::vector<Token>& prompt = oldest->completion->order().prompt;
  const std::size_t start = batch_.tokens(text).size();
  const bool stops_at_turn = batch_.needs_checkpoints() && start < oldest->turn_start;
  const std::size_t end =
      std::min(start + Batch::kPassTokens, stops_at_turn ? oldest->turn_start : prompt.size());
  const std::span<const Token> piece(&prompt[start], end - start);

  const Stopwatch clock;
  if (end == prompt.size()) {
    const std::span<float> logits = batch_.read(text, piece);
    prefill_.add(piece.size(), clock.seconds());
    go_on(*oldest, logits);
    return true;
  }
  batch_.advance(text, piece);
  prefill_.add(piece.size(), clock.seconds());
  if (end == oldest->turn_start || start / kTokensBetweenCheckpoints != end / kTokensBetweenCheckpoints)
    batch_.checkpoint(text);
  return true;
}

bool Engine::step() {
  admit();
  const bool has_read = read_oldest_prompt();
  return decode_all() || has_read;
}

}  // namespace thermite::serving
