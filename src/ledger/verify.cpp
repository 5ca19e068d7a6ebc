#include "base/error.hpp"
#include "ledger/events.hpp"
#include "ledger/ledger.hpp"

namespace thermite::ledger {
namespace {

constexpr std::int64_t kPage = 1000;
constexpr std::size_t kMostProblems = 100;

// Replays the events, and compares each with the rows that it wrote.
class Replay {
 public:
  Replay(const Ledger& ledger, const Database& database) : ledger_(ledger), database_(database) {}

  std::vector<std::string> run() {
    for (Statement row = database_.query("PRAGMA integrity_check"); row.step();) {
      if (row.text(0) != "ok") problems_.push_back("the file is damaged: " + row.text(0));
    }
    if (!problems_.empty()) return problems_;
    for (std::vector<Event> page;
         !(page = ledger_.events(last_.id, kPage)).empty() && problems_.size() < kMostProblems;) {
      for (const Event& event : page) check(event);
    }
    check_totals();
    return problems_;
  }

 private:
  void check(const Event& event) {
    if (event.id != last_.id + 1 || event.hash != hash_of(event, last_.hash)) {
      problems_.push_back(fmt::format("the hash chain breaks at event {}", event.id));
    }
    last_ = event;
    ++counts_[event.kind];
    try {
      if (!agrees_with_rows(event))
        problems_.push_back(
            fmt::format("event {} ({}) disagrees with the rows that it wrote", event.id, event.kind));
    } catch (const BadInput& missing) {
      problems_.push_back(fmt::format("event {} ({}): {}", event.id, event.kind, missing.what()));
    }
  }

  bool agrees_with_rows(const Event& event) {
    if (event.kind == kCampaignCreated) return event.body == event_body(ledger_.campaign(event.campaign));
    if (event.kind == kAttemptSubmitted) {
      const Attempt attempt = ledger_.attempt(event.attempt.value_or(0));
      return event.body == event_body(attempt) && attempt.campaign == event.campaign;
    }
    if (event.kind == kRulingRecorded) {
      const Ruling ruling = ledger_.ruling(counts_[kRulingRecorded]);
      const bool is_final = ruling.attempt && ledger_.attempt(*ruling.attempt).ruling == ruling.id;
      final_rulings_ += is_final ? 1 : 0;
      return event.body == event_body(ruling, ledger_.evidence(ruling.id).json, is_final) &&
             ruling.attempt == event.attempt;
    }
    if (event.kind == kChampionPromoted) last_promotion_[event.campaign] = event;
    return true;
  }

  void check_totals() {
    const auto expect_count = [&](const char* what, std::string_view sql, std::int64_t expected) {
      const std::int64_t found = database_.query_integer(sql).value_or(0);
      if (found != expected)
        problems_.push_back(
            fmt::format("{}: the tables have {}, and the events account for {}", what, found, expected));
    };
    expect_count("events", "SELECT seq FROM sqlite_sequence WHERE name = 'events'", last_.id);
    expect_count("campaigns", "SELECT count(*) FROM campaigns", counts_[kCampaignCreated]);
    expect_count("attempts", "SELECT count(*) FROM attempts", counts_[kAttemptSubmitted]);
    expect_count("rulings", "SELECT count(*) FROM rulings", counts_[kRulingRecorded]);
    expect_count("verdicts", "SELECT count(*) FROM attempts WHERE state = 'done' OR ruling IS NOT NULL",
                 final_rulings_);
    for (const Campaign& campaign : ledger_.campaigns()) {
      const auto promotion = last_promotion_.find(campaign.id);
      const bool agrees =
          promotion == last_promotion_.end()
              ? campaign.champion == campaign.baseline
              : promotion->second.attempt == campaign.champion_attempt &&
                    promotion->second.body ==
                        promotion_body(campaign.champion, ledger_.best_champions(campaign.id));
      if (!agrees)
        problems_.push_back(
            fmt::format("the champion of campaign {} is not the one last promoted", campaign.id));
    }
  }

  const Ledger& ledger_;
  const Database& database_;
  Event last_;
  std::map<std::string, std::int64_t> counts_;
  std::int64_t final_rulings_ = 0;
  std::map<Id, Event> last_promotion_;
  std::vector<std::string> problems_;
};

}  // namespace

std::vector<std::string> Ledger::verify() const {
  const Transaction snapshot(database_, Database::Access::read);
  return Replay(*this, database_).run();
}

}  // namespace thermite::ledger
