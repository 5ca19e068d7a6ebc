#include "cli/render.hpp"

#include <unistd.h>

#include <algorithm>

#include "api/shapes.hpp"
#include "base/text.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/conclusion.hpp"
#include "kit/manifest.hpp"
#include "ledger/event_kinds.hpp"

namespace thermite::cli {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t kWidestCell = 48;

bool is_among(const std::string& name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

// Not all of a shape's fields fit a table.
Row columns_of(const std::string& shape) {
  if (shape == "Attempt") return {"id", "verdict", "gain", "author", "title", "reason"};
  if (shape == "Campaign") return {"id", "name", "state", "attempts", "champion_attempt", "goal"};
  if (shape == "Event") return {"id", "time", "kind", "campaign", "attempt", "data"};
  if (shape == "Metric")
    return {"name", "role", "against", "champion", "candidate", "pairs", "gain", "low", "high"};
  if (shape == "KernelJob")
    return {"id", "kind", "device", "state", "kernel", "model", "decode_tps", "reason"};
  if (shape == "Knowledge") return {"attempt", "campaign", "kind", "basis", "title"};
  if (shape == "Claim") return {"id", "question", "support", "source", "claim"};
  if (shape == "Ruling") return {"time", "verdict", "reason"};
  if (shape == "Model")
    return {"id", "name", "model", "api", "base_url", "key", "fallback", "serving", "trouble"};
  if (shape == "Lane") return {"id", "role", "runtime", "model", "state", "activity"};
  if (shape == "Session") return {"id", "lane", "role", "started", "outcome", "attempt", "task", "detail"};
  if (shape == "Machine") return {"id", "name", "kind", "state", "devices", "trouble"};
  if (shape == "Device")
    return {"name", "model", "cpus", "watts", "campaign", "attempt", "activity", "trouble"};
  if (shape == "Line")
    return {"id", "kind", "state", "tip", "sessions", "dollars", "gain", "gain_per_dollar", "reason"};
  if (shape == "Idea") return {"id", "state", "author", "lane", "attempt", "title"};
  if (shape == "Instruction") return {"id", "lane", "kind", "author", "text", "cause", "effect"};
  Row columns;
  std::ranges::transform(api::shapes().at(shape), std::back_inserter(columns), &api::Field::name);
  return columns;
}

std::string plain(const Json& value) {
  if (value.is_string()) return value;
  if (value.is_boolean()) return value == true ? "yes" : "no";
  if (value.is_number_float()) return fmt::format("{:.6g}", value.get<double>());
  if (!value.is_structured()) return value.is_null() ? "" : value.dump();
  Row parts;
  for (const auto& [key, part] : value.items()) {
    if (!plain(part).empty() && !key.ends_with("_sha256") &&
        !is_among(key, {"tree", "artifacts", "kit", "baseline", "start", "champion", "commit"}))
      parts.push_back(value.is_array() ? plain(part) : key + " " + plain(part));
  }
  return join(parts, ", ");
}

// Goals are counted: a share of those that were met before would mislead.
std::string gain_cell(const Json& item, double gain) {
  if (!member(item, "goals_met").is_null())
    return fmt::format("{} of {} goals", plain(item["goals_met"]), plain(item["goals_listed"]));
  if (member(item, "name") != kit::kGoalsMet) return format_gain(gain);
  return fmt::format("{:+}", item["candidate"].get<double>() - item["champion"].get<double>());
}

std::string cell(const Json& item, const std::string& name) {
  const Json value = item.value(name, Json());
  if (name == "name" && item.value("self_reported", false)) return plain(value) + " (self-reported)";
  if (!value.is_number()) return plain(value);
  if (is_among(name, {"gain", "low", "high"})) return gain_cell(item, value);
  if (is_among(name, {"noise", "detectable_gain", "cached_share"})) return format_percent(value);
  if (is_among(name, {"champion", "candidate"})) return judge::format_value(value, item.value("unit", ""));
  if (name.ends_with("_bytes")) return format_bytes(value);
  if (name.ends_with("_seconds")) return format_seconds(value);
  if (name.ends_with("_dollars")) return fmt::format("${:.2f}", value.get<double>());
  if (name == "watts" || name.ends_with("joules")) return fmt::format("{:.0f}", value.get<double>());
  return plain(value);
}

std::string table_cell(const Json& item, const std::string& name) {
  if (name == "verdict" && item.contains("withdrawn") && !item["withdrawn"].is_null()) return "withdrawn";
  if (name == "verdict" && item.value("carried", false)) return "earlier baseline";
  if (name == "verdict" && item.value("undone", false)) return "undone";
  if (name == "verdict" && item.value("stale", false)) return "held, stale";
  if (name == "reason" && !member(item, "withdrawn").is_null()) return cell(item, "withdrawn");
  if (name == "reason" && !member(item, "undo_reason").is_null()) return cell(item, "undo_reason");
  if (const Json& serving = member(item, "serving"); serving.is_object()) {
    const std::string devices = text_in(serving, "devices");
    if (name == "serving")
      return text_in(serving, "state") + (devices.empty() ? "" : " on " + devices) +
             (serving["has_tools"] == false ? ", without tools" : "");
    if (name == "trouble" && serving["state"] == "failed") return cell(serving, name);
  }
  if (name == "verdict" && item[name].is_null()) return cell(item, "state");
  if (name == "state" && !item.value("blocked_by", Json()).is_null() && item[name] == "running")
    return "blocked";
  return cell(item, name);
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

void render_table(const std::string& shape, const Json& items) {
  const Row columns = columns_of(shape);
  std::vector<Row> rows{columns};
  for (const Json& item : items) {
    Row& row = rows.emplace_back();
    for (const std::string& name : columns)
      row.push_back(one_line(table_cell(item, name), name == columns.back() ? 400 : kWidestCell));
  }
  std::vector<std::size_t> widths(columns.size());
  for (const Row& row : rows) {
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], width_of(row[c]));
  }
  for (const Row& row : rows) {
    std::string line;
    std::size_t used = 0;
    for (std::size_t c = 0; c + 1 < row.size(); ++c) {
      line += (is_among(columns[c], {"verdict", "state"}) ? outcome_label(row[c]) : row[c]) +
              std::string(widths[c] + 2 - width_of(row[c]), ' ');
      used += widths[c] + 2;
    }
    line +=
        one_line(row.back(), std::max(terminal_width(STDOUT_FILENO).value_or(1000), used + 24) - used - 4);
    print_line(&row == &rows.front() ? paint(Colour::faint, line) : line);
  }
}

void render_logs(const Json& logs) {
  for (const Json& log : logs["items"]) {
    const std::string text = log["text"];
    print_section(fmt::format("--- {}{} ---", log["bytes"] > text.size() ? "the end of " : "",
                              one_line(text_in(log, "name"))),
                  trim(text));
  }
  if (logs["items"].empty())
    print_line(logs["pruned"] == true ? "Its logs are old, and were dropped." : "There are no logs.");
}

void suggest_next_step(const std::string& shape, const Json& answer) {
  const std::string id = answer.value("id", Json()).dump();
  if (shape == "CampaignDetail" && !answer["blocked_by"].is_null())
    say("\nIt is blocked; see `thermited campaign logs {0}`. Mend the machine, or the kit with change-kit. "
        "`thermited campaign follow {0}` takes a mended project.",
        id);
  if (shape != "AttemptDetail") return;
  if (answer["verdict"] == "conflict")
    say("\n`thermited checkout {} FOLDER` gives the present champion to write against.",
        answer["campaign"].dump());
  if (is_among(plain(answer["verdict"]), {"build_failed", "incorrect", "crashed"}))
    say("\nIts logs: thermited attempt logs {}", id);
}

void render_fields(const std::string& shape, const Json& answer) {
  std::vector<api::Field> fields = api::shapes().at(shape);
  // These repeat, for programs, what another field says.
  std::erase_if(fields, [&](const api::Field& field) {
    return is_among(field.name, {"troubles", "waiting_cause", "goals_met", "goals_listed"}) ||
           (field.name == "holes" && shape != "KitSetup");
  });
  std::size_t width = 0;
  for (const api::Field& field : fields) width = std::max(width, field.name.size() + 2);
  const auto is_part = [](const api::Field& field) {
    return std::ranges::any_of(field.type, [](unsigned char c) { return std::isupper(c) != 0; });
  };
  for (const api::Field& field : fields) {
    const Json value = answer.value(field.name, Json());
    if (is_part(field) || plain(value).empty() ||
        (is_among(field.name, {"undone", "carried", "stale", "approved", "has_changes"}) && value == false))
      continue;
    const std::string lines = field.type == "[string]" ? join(value, "\n") : cell(answer, field.name);
    const std::string text = replace_all(printable(lines), "\n", "\n" + std::string(width, ' '));
    say("{}{}",
        paint(Colour::faint, replace_all(replace_all(field.name, "_seconds", ""), "_bytes", ""), width),
        is_among(field.name, {"verdict", "state"}) ? outcome_label(text) : text);
  }
  for (const api::Field& field : fields) {
    const Json part = answer.value(field.name, Json());
    // A single ruling is the verdict, which is shown already.
    if (!is_part(field) || part.empty() ||
        (field.name == "rulings" && part.size() == 1 && answer["state"] != "queued"))
      continue;
    std::string inner = field.type;
    std::erase_if(inner, [](char c) { return c == '[' || c == ']' || c == '?'; });
    const bool is_nested = inner == "AttemptDetail" || inner == "Rig";
    for (const Json& each :
         is_nested ? part : Json::array({inner == "MachineUse" ? Json::array({part}) : part})) {
      print_line(field.name == "as_built" ? "\nIn the one layout that the project builds:" : "");
      each.is_array() ? render_table(inner, each) : render(inner, each);
    }
  }
}

}  // namespace

std::string outcome_label(const std::string& outcome, std::size_t width) {
  if (const std::optional<Verdict> verdict = find_enum<Verdict>(outcome))
    return verdict_label(*verdict, width);
  const bool is_doubtful =
      is_among(outcome, {"held", "held, stale", "paused", "blocked", "withdrawn", "undone"});
  return paint(is_doubtful ? Colour::doubtful : Colour::plain, outcome, width);
}

void render_event(const Json& event) {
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
    label = data["verdict"];
    if (data["final"] != true) {
      if (label == "promoted" || label == "needs_review") return;  // That it is held follows.
      label = label == "finding" ? "calibrated" : (label == "error" ? "will retry" : "not final");
    }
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

void render_entry(const Json& entry) {
  print_section(
      fmt::format("--- {} {} ---", one_line(text_in(entry, "time")), one_line(text_in(entry, "kind"))),
      trim(text_in(entry, "text")));
}

void render(const std::string& shape, const Json& answer) {
  if (shape == "Logs") return render_logs(answer);
  if (is_among(shape, {"Text", "Diff", "AgentAnswer"})) {
    print_line(printable(answer["text"].get<std::string>()));
  } else if (shape == "Transcript") {
    std::ranges::for_each(answer["items"], render_entry);
    if (answer["pruned"] == true) print_line("Its transcript is old, and was dropped.");
  } else if (shape == "KitFilePage" && !answer["items"].empty()) {
    for (const Json& file : answer["items"])
      print_section("--- " + one_line(text_in(file, "path")), text_in(file, "text"));
  } else if (!shape.ends_with("Page")) {
    render_fields(shape, answer);
    return suggest_next_step(shape, answer);
  } else if (answer["items"].empty()) {
    print_line("None.");
  } else {
    if (answer.contains("columns")) say("values: {}", printable(plain(answer["columns"])));
    render_table(shape.substr(0, shape.size() - 4), answer["items"]);
  }
  if (!member(answer, "next").is_null())
    print_line(paint(Colour::faint, fmt::format("There is more: add {}--cursor {}",
                                                is_among(shape, {"Text", "Diff"}) ? "" : "--all, or ",
                                                one_line(plain(answer["next"])))));
}

}  // namespace thermite::cli
