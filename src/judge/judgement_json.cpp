#include "judge/judgement_json.hpp"

#include <limits>

#include "base/json.hpp"

// Nothing is written as null.
template <typename Number>
struct nlohmann::adl_serializer<std::optional<Number>> {
  static void to_json(json& value, const std::optional<Number>& number) {
    value = number ? json(*number) : json();
  }
  static void from_json(const json& value, std::optional<Number>& number) {
    number = value.is_null() ? std::nullopt : std::optional(value.get<Number>());
  }
};

template <>
struct nlohmann::adl_serializer<std::optional<thermite::judge::Method>> {
  using Method = thermite::judge::Method;
  static void to_json(json& words, std::optional<Method> method) { words = words_for(method); }
  static void from_json(const json& words, std::optional<Method>& method) {
    method = thermite::find_enum<Method>(thermite::replace_all(words.get<std::string>(), " ", "_"));
  }
};

namespace thermite::stats {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Noise, deviation, robust_deviation, units)
}

namespace thermite::judge {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Sample, stage, block, input, side, values, case_index)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Log, name, text, is_private)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MonitorTrace::Reading, seconds, value, phase)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MonitorTrace, name, readings)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Calibration::Metric, noise, relative_noise, detectable_gain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Calibration, tree, run_seconds, block_seconds, block_pairs,
                                                varies_layout, metrics)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Weakness, is_hole, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SampleInput, case_path, bytes, base64)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Energy, joules, estimated_joules, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GoalResult, name, champion, candidate, detail)

void to_json(json& object, const MetricResult& metric) {
  const stats::Estimate& estimate = metric.estimate;
  object = {{"name", metric.name},
            {"unit", metric.unit},
            {"role", metric.role},
            {"against", metric.against},
            {"self_reported", metric.self_reported},
            {"champion", estimate.reference},
            {"candidate", estimate.candidate},
            {"gain", estimate.gain},
            {"low", estimate.low},
            {"high", estimate.high},
            {"pairs", estimate.pairs}};
}

void from_json(const json& object, MetricResult& metric) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  // JSON has no infinity, so an unbounded end is written as null.
  const auto number = [&](const char* key, double unbounded) {
    return object.at(key).is_null() ? unbounded : object.at(key).get<double>();
  };
  metric = {object.at("name"),
            object.at("unit"),
            object.at("role"),
            object.at("against"),
            object.at("self_reported"),
            {object.at("champion"), object.at("candidate"), number("gain", kInfinity),
             number("low", -kInfinity), number("high", kInfinity), object.at("pairs")}};
}

void to_json(json& object, const InputResult& input) {
  object = {{"name", input.name}, {"private", input.is_private}, {"metrics", input.metrics}};
}

void from_json(const json& object, InputResult& input) {
  input = {object.at("name"), object.at("private"), object.at("metrics")};
}

namespace {

// The fields of each level of detail, once for writing and reading.
void visit_fields(auto& judgement, Detail detail, auto visit) {
#define VISIT(name) visit(#name, judgement.name);
  NLOHMANN_JSON_PASTE(VISIT, reason, cause_logs, seconds, measuring_seconds, building_seconds,
                      running_seconds, machine, method, review, false_win_rate, deciding_budget_seconds,
                      layouts, layout_note, as_built, artifacts, looked_at_held_out, metrics, references,
                      screening, weaknesses, is_project_broken, rewritten, goals, is_device_disturbed,
                      voided_blocks, device, isolation, energy, electricity_dollars, rent_dollars)
#undef VISIT
  visit("reach", judgement.reach.inputs.of_lines);
  visit("missed_by_inputs", judgement.reach.inputs.missed);
  visit("reach_of_checks", judgement.reach.checks.of_lines);
  visit("missed_by_checks", judgement.reach.checks.missed);
  visit("reach_note", judgement.reach.note);
  if (detail == Detail::summary) return;
  visit("sample_columns", judgement.sample_columns);
  visit("samples", judgement.samples);
  visit("monitors", judgement.monitors);
  if (detail == Detail::logs) visit("logs", judgement.logs);
}

}  // namespace

std::string to_json(const Judgement& judgement, Detail detail) {
  json object{{"verdict", name_of(judgement.verdict)}};
  visit_fields(judgement, detail, [&](const char* key, const auto& field) { object[key] = field; });
  if (judgement.calibration) object["calibration"] = *judgement.calibration;
  if (!judgement.inputs.empty()) object["inputs"] = judgement.inputs;
  if (judgement.profile) object["profile"] = *judgement.profile;
  if (judgement.sample_input) object["sample_input"] = *judgement.sample_input;
  return dump(object);
}

std::string to_json(const Calibration& calibration) { return dump(calibration); }

Judgement parse_judgement(const std::string& text) try {
  const json object = json::parse(text);
  Judgement judgement{parse_enum<Verdict>(object.at("verdict").get<std::string>())};
  visit_fields(judgement, Detail::logs, [&](const char* key, auto& field) {
    if (object.contains(key)) object.at(key).get_to(field);
  });
  if (object.contains("calibration")) judgement.calibration = object.at("calibration").get<Calibration>();
  if (object.contains("inputs")) object.at("inputs").get_to(judgement.inputs);
  if (object.contains("profile")) judgement.profile = object.at("profile").get<Profile>();
  if (object.contains("sample_input")) judgement.sample_input = object.at("sample_input").get<SampleInput>();
  return judgement;
} catch (const json::exception& error) {
  throw Error("a stored judgement cannot be read: {}", error.what());
}

std::vector<MetricResult> parse_metrics(const std::string& text, bool with_held_out) try {
  const json object = json::parse(text);
  return object.at(!with_held_out && object.at("looked_at_held_out") == true ? "screening" : "metrics");
} catch (const json::exception& error) {
  throw Error("a stored judgement cannot be read: {}", error.what());
}

Calibration parse_calibration(const std::string& text) try {
  return json::parse(text).get<Calibration>();
} catch (const json::exception& error) {
  throw Error("a stored calibration cannot be read: {}", error.what());
}

}  // namespace thermite::judge
