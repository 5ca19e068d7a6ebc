#include "kit/foreign/benchmark_outputs.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "base/json.hpp"
#include "base/text.hpp"
#include "kit/foreign/loose_json.hpp"
#include "kit/metric_lines.hpp"

namespace thermite::kit {
namespace {

using Format = Metric::Format;

constexpr std::size_t kMostOutputBytes = 16 * kMiB;

struct Row {
  std::string name;
  std::string alias;     // A shorter name.
  std::string identity;  // Tells apart rows that have the same name and are not repetitions.
  std::optional<double> value;
  std::string failure;
};
using Rows = std::vector<Row>;

// The objects that start a line, or that a list which starts a line holds.
std::vector<Json> objects_in(std::string_view text) {
  std::vector<Json> objects;
  while (!(text = trim(text)).empty()) {
    // A progress line such as "[1/3] building" starts with a bracket too.
    const std::string_view next = trim(text.substr(1));
    if ((text.front() == '{' && next.starts_with('"')) || (text.front() == '[' && next.starts_with('{'))) {
      Json wrapped = parse_object("{\"all\":" + take_json(text) + "}");
      if (member(wrapped, "all").is_object()) objects.push_back(std::move(wrapped["all"]));
      for (const Json& item : list_in(wrapped, "all")) objects.push_back(item);
    } else {
      take_line(text);
    }
  }
  return objects;
}

std::optional<double> number_in(const Json& object, const std::string& name, double scale = 1) {
  const Json& value = member(object, name.c_str());
  return value.is_number() ? std::optional(scale * value.get<double>()) : std::nullopt;
}

void read_google(const Json& report, const std::string& field, Rows& rows) {
  Rows medians;
  std::set<std::string> sampled;
  for (const Json& result : list_in(report, "benchmarks")) {
    const bool is_aggregate = text_in(result, "run_type") == "aggregate";
    if (is_aggregate && text_in(result, "aggregate_name") != "median") continue;
    const bool is_time = field == "real_time" || field == "cpu_time";
    const std::optional<double> scale = is_time ? parse_seconds("1" + text_in(result, "time_unit")) : 1;
    Row row{.name = text_in(result, result.contains("run_name") ? "run_name" : "name"),
            .value = scale ? number_in(result, field, *scale) : std::nullopt};
    if (member(result, "error_occurred") == true) row.failure = "failed: " + text_in(result, "error_message");
    if (member(result, "skipped") == true) row.failure = "was skipped: " + text_in(result, "skip_message");
    if (!is_aggregate) sampled.insert(row.name);
    (is_aggregate ? medians : rows).push_back(std::move(row));
  }
  // With --benchmark_report_aggregates_only, they are all there is.
  std::ranges::copy_if(medians, std::back_inserter(rows),
                       [&](const Row& row) { return !sampled.contains(row.name); });
}

void read_hyperfine(const Json& report, const std::string& field, Rows& rows) {
  for (const Json& result : list_in(report, "results")) {
    Row row{.name = text_in(result, "command"),
            .identity = dump(member(result, "parameters")),
            .value = number_in(result, field)};
    if (std::ranges::any_of(list_in(result, "exit_codes"), [](const Json& code) { return code != 0; }))
      row.failure = "timed runs that failed";
    rows.push_back(std::move(row));
  }
}

void read_llama_bench(const Json& result, const std::string& field, Rows& rows) {
  if (!result.contains("n_prompt") || !result.contains("avg_ts")) return;
  std::vector<std::string> parts;
  if (count_in(result, "n_prompt") > 0) parts.push_back(fmt::format("pp{}", count_in(result, "n_prompt")));
  if (count_in(result, "n_gen") > 0) parts.push_back(fmt::format("tg{}", count_in(result, "n_gen")));
  std::string name = join(parts, "+");
  if (count_in(result, "n_depth") > 0) name += fmt::format("@d{}", count_in(result, "n_depth"));
  Json settings = result;
  for (const char* key :
       {"test_time", "avg_ns", "stddev_ns", "avg_ts", "stddev_ts", "samples_ns", "samples_ts"})
    settings.erase(key);
  rows.push_back({.name = name, .identity = dump(settings), .value = number_in(result, field)});
}

void read_pytest(const Json& report, const std::string& field, Rows& rows) {
  for (const Json& result : list_in(report, "benchmarks"))
    rows.push_back({.name = text_in(result, "fullname"),
                    .alias = text_in(result, "name"),
                    .value = number_in(member(result, "stats"), field)});
}

Rows read_go(std::string_view text, const std::string& field) {
  Rows rows;
  std::string package;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (line.starts_with("pkg: ")) package = std::string(trim(line.substr(5))) + ".";
    if (!line.starts_with("Benchmark")) continue;
    const std::string_view name = take_word(line);
    if (!parse_integer(take_word(line))) continue;
    // The name ends in the number of CPUs, unless that is one, so a kit may leave it out.
    const std::size_t dash = name.rfind('-');
    const bool has_cpus = dash != std::string_view::npos && parse_integer(name.substr(dash + 1));
    Row row{.name = package + std::string(name),
            .alias = std::string(has_cpus ? name.substr(0, dash) : name)};
    for (std::optional<double> value; (value = parse_number(take_word(line)));) {
      if (take_word(line) == field) row.value = field == "ns/op" ? *value * 1e-9 : *value;
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

struct Tool {
  const char* name;
  const char* usual_field;
  void (*read)(const Json&, const std::string&, Rows&);
};

Tool tool_of(Format format) {
  switch (format) {
    case Format::google_benchmark:
      return {"Google Benchmark JSON", "real_time", read_google};
    case Format::hyperfine:
      return {"hyperfine JSON", "median", read_hyperfine};
    case Format::llama_bench:
      return {"llama-bench JSON", "avg_ts", read_llama_bench};
    case Format::pytest_benchmark:
      return {"pytest-benchmark JSON", "median", read_pytest};
    default:
      return {"Go benchmark", "ns/op", nullptr};
  }
}

std::string names_of(const Rows& rows) {
  std::set<std::string> names;
  for (const Row& row : rows) names.insert(row.name);
  return one_line(join({names.begin(), names.end()}, ", "), 300);
}

Rows rows_named(const Rows& all, const Metric& metric) {
  const std::string& name = metric.benchmark;
  Rows chosen;
  std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Row& row) {
    return name.empty() || row.name == name ||
           (metric.format == Format::go && row.name.ends_with("." + name));
  });
  if (chosen.empty())
    std::ranges::copy_if(all, std::back_inserter(chosen), [&](const Row& row) { return row.alias == name; });
  return chosen;
}

// As JavaScript's Number().
std::optional<double> script_number(std::string_view word) {
  for (const auto& [prefix, base] :
       {std::pair("0x", 16), {"0X", 16}, {"0b", 2}, {"0B", 2}, {"0o", 8}, {"0O", 8}}) {
    if (!word.starts_with(prefix)) continue;
    std::uint64_t value = 0;
    const auto [end, failure] = std::from_chars(word.data() + 2, word.data() + word.size(), value, base);
    return failure == std::errc() && end == word.data() + word.size()
               ? std::optional(static_cast<double>(value))
               : std::nullopt;
  }
  const std::optional<double> value = parse_number(word);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

}  // namespace

std::vector<std::pair<std::string, double>> read_autoresearch_metrics(std::string_view text) {
  constexpr std::size_t kMostNames = 1000;
  std::vector<std::pair<std::string, double>> metrics;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (!line.starts_with("METRIC") || take_word(line) != "METRIC") continue;
    const std::string_view word = take_word(line);
    const std::size_t equals = word.find('=');
    if (equals == 0 || equals == std::string_view::npos || !trim(line).empty()) continue;
    const std::string name(word.substr(0, equals));
    const std::optional<double> value = script_number(word.substr(equals + 1));
    const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.'; };
    if (!value || !std::ranges::all_of(replace_all(name, "µ", ""), is_allowed)) continue;
    const auto known = std::ranges::find(metrics, name, &std::pair<std::string, double>::first);
    if (known != metrics.end()) {
      known->second = *value;
    } else if (metrics.size() < kMostNames) {
      metrics.emplace_back(name, *value);
    }
  }
  return metrics;
}

std::string usual_unit(Format format) {
  if (format == Format::lines || format == Format::autoresearch) return {};
  return format == Format::llama_bench ? "tokens/s" : "s";
}

double read_benchmark(std::string_view text, const Metric& metric) {
  if (metric.format == Format::autoresearch) {
    for (const auto& [name, value] : read_autoresearch_metrics(text)) {
      if (name == metric.name) return value;
    }
    throw BadMetric("did not print a line METRIC {}=VALUE", metric.name);
  }
  if (text.size() > kMostOutputBytes) throw BadMetric("printed more than 16 MiB of benchmark results");
  const Tool tool = tool_of(metric.format);
  const std::string field = metric.field.empty() ? tool.usual_field : metric.field;
  Rows all = tool.read == nullptr ? read_go(text, field) : Rows();
  if (tool.read != nullptr) {
    for (const Json& object : objects_in(text)) tool.read(object, field, all);
  }
  if (all.empty()) throw BadMetric("printed no {} results", tool.name);

  const Rows rows = rows_named(all, metric);
  if (rows.empty())
    throw BadMetric("printed no benchmark {}, only {}", in_quotes(metric.benchmark), names_of(all));
  std::vector<double> samples;
  for (const Row& row : rows) {
    if (row.name != rows.front().name)
      throw BadMetric("printed several benchmarks that {} could be, so it needs `benchmark` with one of: {}",
                      metric.name, names_of(rows));
    if (row.identity != rows.front().identity)
      throw BadMetric("printed {} for several settings; run only one", in_quotes(row.name));
    if (!row.failure.empty())
      throw BadMetric("printed that {} {}", in_quotes(row.name), one_line(row.failure));
    if (!row.value || !std::isfinite(*row.value))
      throw BadMetric("printed no finite {} for {}", in_quotes(field), in_quotes(row.name));
    samples.push_back(*row.value);
  }
  std::ranges::sort(samples);
  return (samples[(samples.size() - 1) / 2] + samples[samples.size() / 2]) / 2;
}

}  // namespace thermite::kit
