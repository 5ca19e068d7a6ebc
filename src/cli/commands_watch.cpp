#include "api/service.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

namespace thermite::cli {
namespace {

constexpr std::size_t kLabelWidth = 14;

void print_event(const Json& event) {
  const Json& data = event["data"];
  const std::string kind = event["kind"];
  std::string label = kind.substr(kind.find('.') + 1);
  std::string words = data.value("title", data.value("reason", data.value("state_reason", "")));
  if (kind == ledger::kChampionPromoted) return;  // Its ruling says so.
  if (kind == ledger::kRulingRecorded) {
    if (data["final"] == true) label = data["verdict"];
    if (data["final"] != true)
      label = data["verdict"] == "finding" ? "calibrated"
                                           : (data["verdict"] == "error" ? "will retry" : "not final");
    if (data["final"] != true && data["verdict"] == "promoted") return;  // That it is held follows.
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

}  // namespace

ExitCode watch(const Options& options, const std::stop_token& stop) {
  const Client client(options, stop);
  Json arguments{{"cursor", options.argument("cursor").empty()
                                ? client.call("get_status")["last_event"].dump()
                                : options.argument("cursor")}};
  if (!options.argument("campaign").empty()) arguments["campaign"] = options.argument("campaign");
  std::string unread;
  const auto take_events = [&](std::string_view bytes) {
    unread += bytes;
    for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1)) {
      if (!unread.starts_with("data: ")) continue;
      const Json event = Json::parse(unread.substr(6, end - 6));
      arguments["cursor"] = event["id"].dump();
      options.json ? print_line(api::dump(event)) : print_event(event);
    }
    show_status("watching; Ctrl-C ends this");
  };
  do {
    try {
      unread.clear();
      client.download("list_events", arguments, take_events, true);
    } catch (const http::Unreachable& failure) {
      show_status("trying again", failure.what());
    } catch (const Cancelled&) {
      break;
    }
  } while (api::sleep_for(1, stop));
  clear_progress();
  return kSuccess;
}

}  // namespace thermite::cli
