#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "kit/manifest.hpp"
#include "kit/recipe.hpp"

namespace thermite::kit {
namespace {

constexpr std::string_view kGenerator = R"(#!/bin/sh
# Prints one input, which must depend on $THERMITE_SEED: here, random words.
# Replace it with what your users really feed the program. Aim at 10 to 100 ms of work per run.
awk -v seed="$THERMITE_SEED" -v lines=10000 'BEGIN {
  srand(seed)
  for (w = 0; w < 2000; w++)
    for (n = 2 + int(rand() * 8); n > 0; n--) word[w] = word[w] sprintf("%c", 97 + int(rand() * 26))
  for (l = 0; l < lines; l++) {
    line = word[int(2000 ^ rand())]
    for (n = int(rand() * 12); n > 0; n--) line = line " " word[int(2000 ^ rand())]
    print line
  }
}'
)";

constexpr std::string_view kMetrics = R"(
[[metric]]
name = "time"
from = "wall"
better = "lower"
role = "goal"

[[metric]]
name = "memory"
from = "memory"
better = "lower"
role = "guard"
tolerance = "25%"
)";

constexpr std::string_view kLimits = R"(
[limits]
memory = "4GiB"
disk = "4GiB"
processes = 1024
timeout = "60s"
)";

std::string toml_text(std::string_view text) {
  std::string written = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') written += '\\';
    written += static_cast<unsigned char>(c) < 0x20 ? fmt::format("\\u{:04x}", static_cast<int>(c))
                                                    : std::string(1, c);
  }
  return written + '"';
}

std::string toml_list(std::vector<std::string> texts) {
  std::ranges::transform(texts, texts.begin(), toml_text);
  const std::string line = join(texts, ", ");
  return line.size() <= 90 ? "[" + line + "]" : "[\n  " + join(texts, ",\n  ") + ",\n]";
}

std::string timed_measure(const Recipe& recipe) {
  return fmt::format("\n[measure]\ngenerate = {}\nrun = {}\nscore = \"{}\"\nbudget = \"2m\"\n",
                     toml_text(recipe.generate.empty() ? "sh generate.sh" : recipe.generate),
                     toml_text(recipe.runs.empty() ? "false" : recipe.runs.front()),
                     recipe.compares_output ? "same-output" : "none") +
         std::string(kMetrics);
}

std::string reported_measure(const Recipe& recipe) {
  std::string text = fmt::format(
      "\n[measure]\nrun = {}\nwritable = true\nscore = \"none\"\ntimeout = \"10m\"\nbudget = \"{}m\"\n",
      toml_text(recipe.runs.front()), recipe.budget_minutes);
  for (const Recipe::Reported& metric : recipe.reported) {
    text += fmt::format(
        "\n[[metric]]\nname = {}\nfrom = \"run\"\nformat = \"pi-autoresearch\"\nbetter = \"{}\"\nrole = "
        "\"{}\"\n",
        toml_text(metric.name), metric.lower_is_better.value_or(true) ? "lower" : "higher",
        &metric == &recipe.reported.front() ? "goal" : "watch");
    if (!trim(metric.unit).empty()) text += fmt::format("unit = {}\n", toml_text(metric.unit));
    if (metric.is_signed) text += "signed = true\n";
  }
  return text;
}

}  // namespace

void write_recipe(const Recipe& recipe, const fs::path& kit_folder) {
  std::string text = fmt::format("name = {}\n\n[source]\nrepo = {}\neditable = {}\n", toml_text(recipe.name),
                                 toml_text(recipe.repo), toml_list(recipe.editable));
  if (!recipe.locked.empty()) text += fmt::format("locked = {}\n", toml_list(recipe.locked));
  if (!recipe.build.empty()) {
    text += fmt::format("\n[build]\nrun = {}\ntimeout = \"15m\"\n", toml_text(recipe.build));
    if (!recipe.artifacts.empty()) text += fmt::format("artifacts = {}\n", toml_list(recipe.artifacts));
  }
  if (!recipe.checks.empty()) {
    text += fmt::format("\n[[check]]\nname = \"tests\"\nrun = {}\ntimeout = \"15m\"\n",
                        toml_text(recipe.checks.front()));
  }
  text += recipe.reported.empty() ? timed_measure(recipe) : reported_measure(recipe);
  text += kLimits;
  for (const Recipe::Mount& mount : recipe.mounts) {
    text += fmt::format("\n[[mount]]\nname = {}\npath = {}\nat = {}\n", toml_text(mount.name),
                        toml_text(mount.path.native()), toml_text(mount.at.native()));
  }
  if (!recipe.environment.empty()) text += "\n[env]\n";
  for (const auto& [name, value] : recipe.environment)
    text += fmt::format("{} = {}\n", name, toml_text(value));
  write_file(kit_folder / kManifestName, text);
  if (recipe.generate.empty() && recipe.reported.empty() && !fs::exists(kit_folder / "generate.sh"))
    write_file(kit_folder / "generate.sh", kGenerator, 0755);
}

}  // namespace thermite::kit
