#include "cli/events.hpp"

#include <utility>

#include "base/text.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"
#include "http/event_stream.hpp"
#include "ledger/event_kinds.hpp"

namespace thermite::cli {
namespace {

constexpr std::size_t kLabelWidth = 14;

}  // namespace

void print_event(const Json& event) {
  const Json& data = event["data"];
  const std::string kind = event["kind"];
  std::string label = kind.substr(kind.find('.') + 1);
  std::string words = data.value("title", data.value("reason", data.value("state_reason", "")));
  if (kind == ledger::kChampionPromoted) return;  // Its ruling says so.
  if (kind == ledger::kSessionEnded &&
      (data["outcome"] == "submitted" || (data["role"] == "auditor" && data["outcome"] == "done")))
    return;  // Likewise its attempt or audit.
  if (kind == ledger::kSessionStarted || kind == ledger::kSessionEnded) {
    label = data.value("outcome", "started");
    words = fmt::format("lane {} ({}), session {}{}{}", text_in(data, "lane"), text_in(data, "role"),
                        text_in(data, "session"), words.empty() ? "" : ": ", words);
  } else if (kind == ledger::kInstructionGiven) {
    label = data["kind"];
    words =
        fmt::format("{}: {}", text_in(data, "lane").empty() ? "all lanes" : "lane " + text_in(data, "lane"),
                    text_in(data, "text").empty() ? words : text_in(data, "text"));
  } else if (kind == ledger::kAuditConcluded) {
    label = data["state"];
  } else if (kind.starts_with("idea.") || kind.starts_with("lane.") || kind.starts_with("supervisor.") ||
             kind == ledger::kModelTrouble) {
    label = kind.substr(0, kind.find('.'));
    if (kind == ledger::kIdeaDropped) words = "dropped: " + words;
  } else if (kind == ledger::kRulingRecorded) {
    if (data["final"] == true) label = data["verdict"];
    if (data["final"] != true)
      label = data["verdict"] == "finding" ? "calibrated"
                                           : (data["verdict"] == "error" ? "will retry" : "not final");
    if (data["final"] != true && (data["verdict"] == "promoted" || data["verdict"] == "needs_review"))
      return;  // That it is held follows.
  } else if (kind == ledger::kCampaignChanged || kind == ledger::kCampaignCreated) {
    words = fmt::format("{} is {} in epoch {}{}{}", data.value("name", ""), data.value("state", ""),
                        data.value("epoch", 1), words.empty() ? "" : ": ", words);
  } else if (event["campaign"].is_null()) {
    label = kind;
    words = data.value("name", words);
  }
  const std::string subject =
      event["campaign"].is_null()
          ? ""
          : fmt::format("campaign {}{}: ", event["campaign"].dump(),
                        event["attempt"].is_null() ? "" : " #" + event["attempt"].dump());
  const std::string by = data.value("by", data.value("author", ""));
  say("{}  {} {}{}{}", paint(Colour::faint, one_line(event["time"].get<std::string>())),
      outcome_label(one_line(label), kLabelWidth), subject, one_line(words, 400),
      by.empty() ? "" : paint(Colour::faint, fmt::format(" ({})", one_line(by))));
}

void follow_events(const Client& client, Json arguments, const std::stop_token& stop,
                   const std::function<bool(const Json&)>& take) {
  const auto take_event = [&](std::string_view, const std::string& data) {
    if (data.empty()) return;
    const Json event = Json::parse(data);
    arguments["cursor"] = event["id"].dump();
    if (!take(event)) throw Cancelled();
  };
  bool was_reached = true;
  do {
    http::EventReader reader;
    const auto take_bytes = [&](std::string_view bytes) {
      was_reached = true;
      reader.add(bytes, take_event);
      show_status("watching; Ctrl-C ends this");
    };
    try {
      client.download("list_events", arguments, take_bytes, true);
    } catch (const http::Unreachable& failure) {
      show_status("trying again", failure.what(), std::exchange(was_reached, false));
    } catch (const Cancelled&) {
      break;
    }
  } while (sleep_for(1, stop));
  clear_progress();
}

}  // namespace thermite::cli
