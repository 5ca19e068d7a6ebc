#include "api/shapes.hpp"

namespace thermite::api {
namespace {

using Fields = std::vector<Field>;

Fields operator+(Fields first, const Fields& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

Fields page_of(const std::string& shape) {
  return {
      {"items", "[" + shape + "]"},
      {"next", "string?", "The cursor of the next page. Go on until it is null, even after a short page"}};
}

Fields campaign() {
  return {{"id", "integer"},
          {"name", "string"},
          {"goal", "string"},
          {"state", "string", "running, paused, stopped or archived"},
          {"state_reason", "string?"},
          {"blocked_by", "string?", "Why its champion cannot be built or measured"},
          {"attempts", "integer"},
          {"counts", "object", "Attempts by verdict or, without one, by state"},
          {"champion_attempt", "integer?"},
          {"champion", "string", "A commit"},
          {"baseline", "string", "A commit"},
          {"forked_from", "integer?"},
          {"kit", "string", "Its hash"},
          {"epoch", "integer", "Each new kit starts one"},
          {"max_attempts", "integer?"},
          {"max_judging_seconds", "integer?"},
          {"max_plateau", "integer?"},
          {"needs_approval", "boolean"},
          {"judging_seconds", "number", "In whole minutes, except for an owner"},
          {"created", "string"}};
}

Fields attempt() {
  return {{"id", "integer"},
          {"title", "string"},
          {"state", "string", "queued, building, measuring, confirming, held or done"},
          {"verdict", "string?", "Null until it is done"},
          {"reason", "string?"},
          {"gain", "number?", "Of the goal that gained most, as a fraction. Only a promoted gain is proven"},
          {"withdrawn", "string?", "Why its evidence no longer counts"},
          {"undone", "boolean", "It won, and was rolled back"},
          {"campaign", "integer"},
          {"kind", "string", "change, clean_up or finding"},
          {"author", "string"},
          {"parent", "integer?", "The attempt that it builds on"},
          {"repeats", "integer?", "The attempt that it judges again"},
          {"commit", "string?"},
          {"machine", "string?"},
          {"created", "string"},
          {"judged", "string?"}};
}

Fields token() {
  return {{"id", "integer"},        {"name", "string"},    {"role", "string"},
          {"campaign", "integer?"}, {"created", "string"}, {"revoked", "string?"}};
}

}  // namespace

const std::map<std::string, std::vector<Field>>& shapes() {
  static const std::map<std::string, Fields> all{
      {"Campaign", campaign()},
      {"CampaignPage", page_of("Campaign")},
      {"CampaignDetail", campaign() + Fields{{"progress", "string?", "What is being done with its champion"},
                                             {"wins", "integer", "Those that the champion holds"},
                                             {"held_out_looks", "integer"},
                                             {"noise", "[Noise]"},
                                             {"weaknesses", "[string]",
                                              "How an agent could cheat its kit. For the owner only"}}},
      {"Noise",
       {{"metric", "string"},
        {"noise", "number?", "As a fraction of the metric"},
        {"detectable_gain", "number?"}}},
      {"Attempt", attempt()},
      {"AttemptPage", page_of("Attempt")},
      {"AttemptDetail",
       attempt() + Fields{{"waiting_for", "string?", "Null once it is done"},
                          {"hypothesis", "string"},
                          {"method", "string?"},
                          {"measured_on", "string?", "The processor and the kernel"},
                          {"metrics", "[Metric]",
                           "Against the champion, then against the baseline, earlier champions and bounds"},
                          {"rulings", "[Ruling]", "Each answer of the judge, retries included"}}},
      {"Metric",
       {{"name", "string"},
        {"role", "string"},
        {"against", "string"},
        {"champion", "number?"},
        {"candidate", "number?"},
        {"unit", "string"},
        {"gain", "number?", "A fraction, positive when better"},
        {"low", "number?", "The 95% interval. Null where the data give no bound"},
        {"high", "number?"},
        {"pairs", "integer"},
        {"self_reported", "boolean"}}},
      {"Ruling",
       {{"id", "integer"},
        {"time", "string"},
        {"epoch", "integer"},
        {"champion", "string"},
        {"verdict", "string"},
        {"reason", "string"}}},
      {"Withdrawal",
       attempt() +
           Fields{{"rolled_back", "boolean"},
                  {"judged_again", "[integer]", "New attempts for the wins that came after it"},
                  {"dropped", "[integer]", "Wins that were undone with it, and are not judged again"}}},
      {"Comparison",
       {{"attempts", "[AttemptDetail]", "Each was measured against its own champion"},
        {"diff", "Text", "From the first one's code to the second's"}}},
      {"Text",
       {{"text", "string"},
        {"bytes", "integer", "Of the whole"},
        {"next", "string?", "The cursor of the rest"}}},
      {"Log", {{"name", "string"}, {"text", "string"}, {"bytes", "integer", "Of the whole log"}}},
      {"Logs", page_of("Log") + Fields{{"pruned", "boolean", "Retention has dropped them"}}},
      {"Sample",
       {{"stage", "string"},
        {"block", "integer"},
        {"input", "integer", "Samples with the same one form a pair"},
        {"side", "string"},
        {"values", "[number]"}}},
      {"SamplePage", page_of("Sample") + Fields{{"columns", "[string]", "What the values are"}}},
      {"Reading", {{"monitor", "string"}, {"seconds", "number"}, {"phase", "string"}, {"value", "number"}}},
      {"ReadingPage", page_of("Reading")},
      {"Checkout",
       {{"command", "string", "Makes the checkout in a shell"},
        {"base", "string", "Give this when you submit"},
        {"url", "string", "A git bundle. It needs no token for ten minutes"}}},
      {"Branch", {{"branch", "string"}, {"commit", "string"}}},
      {"Event",
       {{"id", "integer"},
        {"time", "string"},
        {"kind", "string"},
        {"campaign", "integer?"},
        {"attempt", "integer?"},
        {"data", "object"},
        {"hash", "string"}}},
      {"EventPage", page_of("Event")},
      {"Token", token()},
      {"TokenPage", page_of("Token")},
      {"NewToken", Fields{{"token", "string", "Shown only this once"}} + token()},
      {"Machine", {{"name", "string"}, {"devices", "[string]"}}},
      {"MachinePage", page_of("Machine")},
      {"Health", {{"status", "string", "ok, or disk_low while work is paused for lack of space"}}},
      {"Status",
       {{"version", "string"},
        {"trouble", "string?"},
        {"uptime_seconds", "number"},
        {"disk_free_bytes", "integer"},
        {"last_event", "integer"},
        {"name", "string", "This token's"},
        {"role", "string"},
        {"campaign", "integer?"}}},
      {"Folder", {{"path", "string"}}},
      {"Verification", {{"whole", "boolean"}, {"problems", "[string]"}}},
      {"Problem", {{"type", "string"}, {"title", "string"}, {"status", "integer"}, {"detail", "string"}}}};
  return all;
}

}  // namespace thermite::api
