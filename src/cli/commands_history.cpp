#include <nlohmann/json.hpp>

#include "api/operation.hpp"
#include "base/text.hpp"
#include "campaign/inspection.hpp"
#include "cli/commands.hpp"
#include "cli/render.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::cli {
namespace {

using nlohmann::json;

json to_json(const ledger::Attempt& attempt) {
  const auto when_judged = [&](const std::string& text) { return attempt.ruling ? json(text) : json(); };
  return {{"id", attempt.id},
          {"campaign", attempt.campaign},
          {"parent", attempt.parent ? json(*attempt.parent) : json()},
          {"kind", attempt.kind},
          {"title", attempt.title},
          {"hypothesis", attempt.hypothesis},
          {"author", attempt.author},
          {"commit", attempt.commit},
          {"created", format_time(attempt.created_ms)},
          {"state", attempt.state},
          {"verdict", when_judged(attempt.verdict)},
          {"reason", when_judged(attempt.reason)},
          {"withdrawn", attempt.withdrawn.empty() ? json() : json(attempt.withdrawn)},
          {"undone", attempt.is_undone},
          {"machine", when_judged(attempt.machine)}};
}

std::string label_of(const ledger::Attempt& attempt) {
  constexpr std::size_t kWidth = 14;
  if (!attempt.withdrawn.empty() || attempt.is_undone)
    return outcome_label(attempt.withdrawn.empty() ? "undone" : "withdrawn", kWidth);
  return attempt.ruling ? verdict_label(judge::parse_verdict(attempt.verdict), kWidth)
                        : fmt::format("{:<{}}", attempt.state, kWidth);
}

void print_json(const json& value) { print_line(api::dump(value)); }

void list_attempts(const ledger::Ledger& ledger, bool as_json) {
  for (const ledger::Campaign& campaign : ledger.campaigns()) {
    if (!as_json) {
      say("Campaign {} ({}): {}", campaign.id, campaign.name, one_line(campaign.goal));
      if (!campaign.blocked_by.empty()) say("  blocked: {}", campaign.blocked_by);
      if (const std::int64_t looks = ledger.held_out_looks(campaign.id))
        say("  {} at its held-out cases", count_of(looks, "look"));
    }
    campaign::for_each_attempt(ledger, campaign.id, [&](const ledger::Attempt& attempt) {
      if (as_json) return print_json(to_json(attempt));
      say("{:>6}  {} {}{}", fmt::format("#{}", attempt.id), label_of(attempt), attempt.title,
          attempt.id == campaign.champion_attempt ? " (champion)" : "");
      if (attempt.ruling) say("{:23}{}", "", paint(Colour::faint, attempt.reason));
    });
  }
}

void show_attempt(const ledger::Ledger& ledger, const ledger::Attempt& attempt, const Options& options) {
  std::vector<judge::Judgement> judgements;
  for (const ledger::Ruling& ruling : ledger.rulings_on(attempt.id)) {
    judge::Judgement judgement = campaign::read_judgement(ledger, ruling.id);
    judgements.push_back(options.as_agent ? judge::for_agents(std::move(judgement)) : std::move(judgement));
  }
  const repo::Repository git =
      campaign::read_repository(data_folder(options), ledger.campaign(attempt.campaign));
  const std::string diff =
      attempt.commit.empty() ? "" : git.diff(git.parent_of(attempt.commit), attempt.commit);
  if (options.json) {
    json object = to_json(attempt);
    object["diff"] = diff;
    object["judgements"] = json::array();
    for (const judge::Judgement& one : judgements)
      object["judgements"].push_back(json::parse(judge::to_json(one, judge::Detail::logs)));
    return print_json(object);
  }
  say("#{} {}\nby {} at {}, on top of {}; {}", attempt.id, attempt.title, attempt.author,
      format_time(attempt.created_ms), attempt.parent ? fmt::format("#{}", *attempt.parent) : "the baseline",
      attempt.state);
  if (!attempt.hypothesis.empty()) say("\n{}", attempt.hypothesis);
  for (const judge::Judgement& judgement : judgements) {
    say("\nJudged on {}", judgement.machine);
    print_judgement(judgement, true);
  }
  if (!diff.empty()) say("\n{}", printable(diff));
}

}  // namespace

ExitCode show_history(const Options& options, const std::stop_token&) {
  const ledger::Ledger ledger = campaign::read_ledger(data_folder(options));
  if (options.attempt) {
    show_attempt(ledger, ledger.attempt(*options.attempt), options);
  } else {
    list_attempts(ledger, options.json);
  }
  return kSuccess;
}

}  // namespace thermite::cli
