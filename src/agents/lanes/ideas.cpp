#include "agents/lanes/ideas.hpp"

#include <algorithm>
#include <set>

#include "agents/lanes/instructions.hpp"
#include "agents/lanes/sessions.hpp"
#include "agents/lanes/tuner.hpp"
#include "base/text.hpp"
#include "campaign/proposal.hpp"

namespace thermite::agents {
namespace {

using Words = std::set<std::string>;

constexpr std::int64_t kMostIdeaTries = 2;
// Of a person's idea that has not reached the judge, which says more about the lanes than about the idea.
constexpr std::int64_t kMostUnjudgedTries = 8;
constexpr std::int64_t kComparedTitles = 200;  // The latest ideas, and as many attempts.
constexpr std::int64_t kWholeQueue = 1000;

Words words_of(std::string title) {
  static const Words filler{"a",   "an",   "the", "of",  "to", "in", "for",
                            "and", "with", "use", "try", "on", "by"};
  for (char& c : title) {
    if (static_cast<unsigned char>(c) < 0x80)
      c = std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : ' ';
  }
  Words words;
  std::string_view rest = title;
  for (std::string word; !(word = take_word(rest)).empty();) {
    if (word.size() > 3 && word.ends_with('s')) word.pop_back();
    if (!filler.contains(word)) words.insert(word);
  }
  return words;
}

// Another number makes another experiment.
bool are_alike(const Words& one, const Words& other) {
  std::vector<std::string> apart;
  std::ranges::set_symmetric_difference(one, other, std::back_inserter(apart));
  const bool differ_in_numbers = std::ranges::any_of(
      apart, [](const std::string& word) { return word.find_first_of("0123456789") != std::string::npos; });
  return !differ_in_numbers && 8 * apart.size() <= one.size() + other.size();
}

// Empty if it repeats nothing. A person may repeat what is finished.
std::string repeated_by(const Ledger& ledger, const Idea& idea, bool is_from_a_person) {
  const Words words = words_of(idea.title);
  std::vector<Idea> earlier = ledger.agents.ideas(idea.campaign, {}, {}, kComparedTitles);
  if (std::optional<Idea> same = ledger.agents.find_idea(idea.campaign, idea.key))
    earlier.push_back(std::move(*same));
  for (const Idea& other : earlier) {
    const bool counts = other.state == IdeaState::open || other.state == IdeaState::taken ||
                        (other.attempt && !is_from_a_person);
    if (!counts || (other.key != idea.key && !are_alike(words, words_of(other.title)))) continue;
    if (other.state == IdeaState::taken)
      return fmt::format("what {} is working on: {}", lane_name(other.lane.value_or(0)), other.title);
    return other.state == IdeaState::open ? fmt::format("idea {} in the queue: {}", other.id, other.title)
                                          : fmt::format("attempt {}: {}", *other.attempt, other.title);
  }
  if (is_from_a_person || idea.first) return {};
  for (const Attempt& attempt : ledger.attempts.find({idea.campaign}, {}, kComparedTitles).items) {
    if (attempt.gain && are_alike(words, words_of(attempt.title)))
      return fmt::format("attempt {} ({}): {}", attempt.id, attempt.verdict, attempt.title);
  }
  return {};
}

Idea checked(DataFolder& data, Idea idea, bool is_from_a_person) {
  const Ledger& ledger = data.ledger();
  // A person's words are kept whole. An agent's become short lines, which cannot pose as parts of a brief.
  idea.title = is_from_a_person ? campaign::checked_line("title", idea.title) : one_line(idea.title);
  idea.detail =
      is_from_a_person ? campaign::checked_prose("detail", idea.detail) : one_line(idea.detail, 2000);
  const Words words = words_of(idea.title);
  if (words.empty()) throw BadInput("an idea needs a title that says what to do");
  if (idea.key.empty()) idea.key = join({words.begin(), words.end()}, " ");
  for (const std::optional<Id> id : {idea.first, idea.second}) {
    if (id && (ledger.attempt(*id).campaign != idea.campaign || ledger.attempt(*id).commit.empty()))
      throw BadInput("attempt {} has no code in this campaign", *id);
  }
  if (const std::string repeat = repeated_by(ledger, idea, is_from_a_person); !repeat.empty())
    throw Conflict("this repeats {}", repeat);
  idea.created_ms = data.clock().now_ms();
  return idea;
}

}  // namespace

Id add_idea(DataFolder& data, Idea idea, bool is_from_a_person) {
  Ledger& ledger = data.ledger();
  idea = checked(data, std::move(idea), is_from_a_person);
  const std::int64_t most = ledger.campaign(idea.campaign).most_ideas;
  if (std::ssize(ledger.agents.ideas(idea.campaign, IdeaState::open, {}, most)) == most)
    throw Conflict("the queue of ideas is full, with {} (max_ideas); drop one first", most);
  idea.priority = is_from_a_person ? 1 : 0;
  ledger.atomically([&] {
    idea.id = ledger.save(idea);
    ledger.record(ledger::kIdeaAdded, idea.campaign, {},
                  {{"idea", std::to_string(idea.id)}, {"title", idea.title}, {"by", idea.author}});
  });
  return idea.id;
}

void drop_idea(DataFolder& data, Id id, const std::string& by) {
  auto idea = data.ledger().get<Idea>(id);
  if (idea.state != IdeaState::open) throw Conflict("idea {} is {}, not open", id, idea.state);
  idea.state = IdeaState::dropped;
  data.ledger().atomically([&] {
    data.ledger().save(idea);
    data.ledger().record(ledger::kIdeaDropped, idea.campaign, {},
                         {{"idea", std::to_string(id)}, {"title", idea.title}, {"by", by}});
  });
}

void claim_idea(DataFolder& data, Id session_id, const std::string& title) {
  Ledger& ledger = data.ledger();
  Session session = require_running(data, session_id);
  auto lane = ledger.get<Lane>(session.lane);
  std::optional<Idea> held = lane.idea ? std::optional(ledger.get<Idea>(*lane.idea)) : std::nullopt;
  if (held && are_alike(words_of(held->title), words_of(one_line(title, 200)))) return;
  ledger.atomically([&] {
    return_idea(data, lane, true);
    if (held && held->author == lane_name(lane.id)) {
      held->state = IdeaState::dropped;
      ledger.save(*held);
    }
    const Idea idea = checked(data,
                              {.campaign = lane.campaign,
                               .title = title,
                               .author = lane_name(lane.id),
                               .state = IdeaState::taken,
                               .lane = lane.id},
                              false);
    session.idea = lane.idea = ledger.save(idea);
    session.task = idea.title;
    ledger.save(session);
    ledger.save(lane);
  });
}

std::optional<Idea> take_idea(DataFolder& data, Lane& lane) {
  Ledger& ledger = data.ledger();
  if (lane.idea) return ledger.get<Idea>(*lane.idea);
  if (!lane.draft.empty()) return std::nullopt;
  std::int64_t least_priority = 0;
  for (const Instruction& instruction : instructions_for(ledger, lane.campaign, lane.id)) {
    if (instruction.kind != InstructionKind::redirect) continue;
    if (is_from_a_person(instruction)) return std::nullopt;
    least_priority = 1;  // The owner's ideas outrank the supervisor's direction.
  }
  std::vector<Idea> open = ledger.agents.ideas(lane.campaign, IdeaState::open, {}, kWholeQueue);
  std::erase_if(open, [&](const Idea& idea) {
    if (idea.priority < least_priority) return true;
    return idea.first && idea.priority == 0 && lane.model.empty();
  });
  if (open.empty()) return std::nullopt;
  Idea idea = *std::ranges::max_element(open, {}, [](const Idea& each) {
    return std::tuple(each.priority, each.attempt ? 0 : -each.tries, -each.id);
  });
  idea.state = IdeaState::taken;
  idea.lane = lane.id;
  lane.idea = ledger.save(idea);
  return idea;
}

void return_idea(DataFolder& data, Lane& lane, bool is_failure) {
  if (!lane.idea) return;
  auto idea = data.ledger().get<Idea>(*std::exchange(lane.idea, {}));
  idea.tries += is_failure ? 1 : 0;
  idea.state = idea.tries < (idea.priority > 0 && !idea.attempt ? kMostUnjudgedTries : kMostIdeaTries)
                   ? IdeaState::open
                   : IdeaState::tried;
  idea.lane.reset();
  data.ledger().save(idea);
}

void plan_after(DataFolder& data, Lane& lane, const Attempt& judged) {
  if (!lane.idea) return;
  auto idea = data.ledger().get<Idea>(*lane.idea);
  if (idea.priority > 0 && (judged.verdict == Verdict::duplicate || judged.verdict == Verdict::unchanged))
    return return_idea(data, lane, true);
  idea.attempt = judged.id;
  idea.state = IdeaState::tried;
  // These say nothing about the idea itself.
  using enum Verdict;
  const bool is_untested =
      judged.verdict && std::set{build_failed, incorrect, crashed, conflict, error}.contains(*judged.verdict);
  // A step that is unfinished has a line to go on in.
  const std::optional<Session> maker = data.ledger().agents.find_maker(judged.id);
  const bool tries_again = is_untested && !(maker && maker->is_unfinished);
  if (tries_again) {
    idea.first = judged.id;
    idea.second.reset();
  }
  data.ledger().save(idea);
  tries_again ? return_idea(data, lane, true) : lane.idea.reset();
}

bool needs_ideas(const Ledger& ledger, const Campaign& campaign, const Lane& planner) {
  if (campaign.judged <= planner.seen) return false;
  const std::vector<Idea> open = ledger.agents.ideas(campaign.id, IdeaState::open, {}, kWholeQueue);
  const auto is_working = [](const Lane& lane) {
    return lane.role == LaneRole::worker && lane.state == LaneState::running && !is_tuner(lane);
  };
  return std::ssize(open) < campaign.most_ideas &&
         std::ssize(open) < std::ranges::count_if(ledger.agents.lanes(campaign.id), is_working);
}

}  // namespace thermite::agents
