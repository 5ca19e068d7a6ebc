#include "kit/foreign/run_log.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace thermite::kit {
namespace {

constexpr std::size_t kMostWarnings = 100;

// Damage at the start of a log must not decide its format.
bool is_json(std::string_view text) {
  if (trim(text).starts_with('[') && trim(trim(text).substr(1)).starts_with('{')) return true;
  std::ptrdiff_t votes = 0;
  for (int i = 0; i < 200 && !text.empty(); ++i) {
    const std::string_view line = trim(take_line(text));
    if (line.starts_with('{')) {
      ++votes;
    } else if (std::ranges::count(line, '\t') > 1) {
      --votes;
    }
  }
  return votes > 0;
}

}  // namespace

void RunLog::add(LoggedRun run) {
  if (runs.size() == kMostLoggedRuns) throw BadInput("the log has more than 100,000 runs; split it");
  run.is_baseline = run.status == "keep" && !std::exchange(has_baseline, true);
  runs.push_back(std::move(run));
}

void RunLog::warn(std::size_t line, std::string_view problem) {
  if (warnings.size() < kMostWarnings) warnings.push_back(fmt::format("line {}: {}", line, problem));
}

void RunLog::skip(std::size_t line, std::string_view problem) {
  ++skipped;
  warn(line, fmt::format("{}, so it is skipped", problem));
}

std::string folded(std::string_view text) {
  const std::string plain = printable(text);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> result(
      utf8proc_NFKC_Casefold(reinterpret_cast<const utf8proc_uint8_t*>(plain.c_str())), std::free);
  return std::string(trim(result ? reinterpret_cast<const char*>(result.get()) : plain.c_str()));
}

std::string status_in(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  if (text.size() > kLongest) return {};
  std::string word = replace_all(folded(text), " ", "_");
  if (word.ends_with('.')) word.pop_back();
  return word == "keep" || word == "discard" || word == "crash" || word == "checks_failed" ? word : "";
}

RunLog read_run_log(std::string bytes, const TableHints& hints) {
  if (bytes.size() > kMostLogBytes) throw BadInput("the log is larger than 64 MiB; split it");
  std::string text = replace_all(decode_text(std::move(bytes)), "\r\n", "\n");
  // Where lines end otherwise, a lone CR is a stray in a description.
  if (std::ranges::count(text, '\r') > std::ranges::count(text, '\n')) std::ranges::replace(text, '\r', '\n');
  if (trim(text).empty()) throw BadInput("the log is empty");
  const bool has_json = is_json(text);
  if (has_json && (!hints.metric.empty() || !hints.better.empty()))
    throw BadInput(
        "a pi-autoresearch log names its own metric and direction; `metric` and `better` are for tables");
  RunLog log = has_json ? read_json_log(text) : read_table_log(text, hints);

  std::map<std::string, int> seen;
  for (LoggedRun& run : log.runs) {
    const std::string content = Sha256()
                                    .add_field(run.status)
                                    .add_field(run.commit)
                                    .add_field(run.description)
                                    .add_field(run.key)
                                    .hex();
    run.key = fmt::format("{}-{}", content.substr(0, 32), ++seen[content]);
  }
  if (log.skipped > kMostWarnings)
    log.warnings.push_back(fmt::format("{} lines were skipped in all", log.skipped));
  if (log.runs.empty()) log.warnings.emplace_back("the log holds no runs, so nothing is imported");
  return log;
}

}  // namespace thermite::kit
