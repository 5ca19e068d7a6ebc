#include "kit/foreign/autoresearch_folder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"

namespace thermite::kit {
namespace {

constexpr const char* kScriptsFolder = "autoresearch";  // In the kit.
constexpr std::uint64_t kMostHelperBytes = 16 * kMiB;

bool has_current_layout(const fs::path& folder) {
  return std::ranges::any_of(std::to_array({"log.jsonl", "prompt.md", "ideas.md", "measure.sh", "checks.sh",
                                            "config.json", "hooks"}),
                             [&](const char* name) { return fs::exists(folder / ".auto" / name); });
}

fs::path working_folder(const fs::path& start) {
  const fs::path file =
      start / (has_current_layout(start) ? ".auto/config.json" : "autoresearch.config.json");
  const std::string named = fs::is_regular_file(file)
                                ? text_in(parse_object(decode_text(read_file(file, kMiB))), "workingDir")
                                : "";
  if (named.empty()) return start;
  if (!fs::is_directory(start / named))
    throw BadInput("{}: its workingDir {} is not a folder", file.native(), in_quotes(named));
  return fs::canonical(start / named);
}

std::string_view section_of(std::string_view prompt, std::string_view heading) {
  while (!prompt.empty()) {
    const std::string_view line = take_line(prompt);
    if (line.starts_with("## ") && folded(line).find(heading) != std::string::npos)
      return prompt.substr(0, prompt.find("\n## "));
  }
  return {};
}

// The path that each item of a list starts with.
std::vector<std::string> paths_in(std::string_view section, const fs::path& project) {
  std::vector<std::string> paths;
  for (const std::string_view line : split_lines(section)) {
    std::string_view item = trim(line);
    if (!item.starts_with("- ") && !item.starts_with("* ") && !item.starts_with("| ")) continue;
    item.remove_prefix(2);
    std::string_view path = take_word(item);
    if (const std::vector<std::string_view> parts = split(path, '`'); parts.size() > 2) path = parts[1];
    if (path.ends_with(':') || path.ends_with(',')) path.remove_suffix(1);
    const std::string_view fixed = path.substr(0, path.find('*'));
    const fs::path known = fixed == path ? fs::path(path) : fs::path(fixed).parent_path();
    const bool is_inside = !path.starts_with('/') && path.find("..") == std::string_view::npos;
    std::error_code unreadable;
    if (!fixed.empty() && is_inside && path.find_first_of("{!") == std::string_view::npos &&
        fs::exists(project / known, unreadable))
      paths.emplace_back(path);
  }
  return paths;
}

// The scripts, and the helpers that lie in their folder.
void copy_scripts(const AutoresearchFolder& found, const fs::path& target) {
  const auto copy = [&](const fs::path& path) {
    write_file(target / path, read_file(found.project / path), 0755);
  };
  copy(found.benchmark);
  if (!found.checks.empty()) copy(found.checks);
  const fs::path folder = fs::path(found.benchmark).parent_path();
  if (folder.empty()) return;
  std::uint64_t bytes = 0;
  walk_tree(found.project / folder, [&](const std::string& path, const struct stat& info) {
    if (any_glob_matches({"*.jsonl", "*.md", "*.log", "*config.json", "*hooks", "**/.*", "**/target",
                          "**/node_modules", "**/__pycache__"},
                         path))
      return false;
    const auto size = static_cast<std::uint64_t>(info.st_size);
    if (!S_ISREG(info.st_mode) || size > kMiB) return true;
    bytes += std::max(size, 4 * kKiB);
    if (bytes <= kMostHelperBytes) copy(folder / path);
    return true;
  });
}

// "- **Primary**: total_ms (ms, lower is better)"
LoggedMetric metric_in(std::string_view prompt) {
  for (const std::string_view line : split_lines(section_of(prompt, "metric"))) {
    const std::string words = folded(line);
    if (words.find("primary") == std::string::npos || line.find(':') == std::string_view::npos) continue;
    const std::string plain = replace_all(replace_all(line.substr(line.find(':') + 1), "`", " "), "*", " ");
    std::string_view rest = plain;
    LoggedMetric metric{std::string(take_word(rest))};
    if (words.find("higher") != std::string::npos || words.find("lower") != std::string::npos)
      metric.lower_is_better = words.find("lower") < words.find("higher");
    return metric;
  }
  return {};
}

}  // namespace

std::optional<AutoresearchFolder> find_autoresearch(const fs::path& folder) {
  AutoresearchFolder found{working_folder(folder)};
  const bool is_current = has_current_layout(found.project);
  const auto locate = [&](const std::string& current, const std::string& flat) -> std::string {
    // Some people move the flat files into auto/.
    for (const std::string& path :
         is_current ? std::vector{".auto/" + current} : std::vector{flat, "auto/" + flat}) {
      if (fs::exists(found.project / path)) return path;
    }
    return {};
  };
  found.benchmark = locate("measure.sh", "autoresearch.sh");
  found.checks = locate("checks.sh", "autoresearch.checks.sh");
  found.prompt = locate("prompt.md", "autoresearch.md");
  found.log = locate("log.jsonl", "autoresearch.jsonl");
  found.has_hooks = !locate("hooks", "autoresearch.hooks").empty();
  return found.benchmark.empty() ? std::nullopt : std::optional(found);
}

Recipe autoresearch_recipe(const AutoresearchFolder& found, const fs::path& kit_folder) {
  // The guess has the toolchains to mount, and the sources if the prompt names none.
  Recipe recipe = guess_recipes(found.project).front();
  recipe.ecosystem = "pi-autoresearch";
  const std::string prompt =
      found.prompt.empty() ? "" : decode_text(read_file(found.project / found.prompt, kMiB));
  if (std::vector<std::string> scope = paths_in(section_of(prompt, "in scope"), found.project);
      !scope.empty())
    recipe.editable = std::move(scope);
  std::ranges::copy(paths_in(section_of(prompt, "off limits"), found.project),
                    std::back_inserter(recipe.locked));
  // Prompts often put the benchmark itself in scope.
  recipe.locked.insert(recipe.locked.end(), {".auto", "**/autoresearch.*", "**/bench*", "**/bench*/"});

  // They may be untracked, and they expect to lie at their place in the project.
  copy_scripts(found, kit_folder / kScriptsFolder);
  const auto running = [](const std::string& script) {
    return fmt::format("cp -Rf \"$KIT/{}/.\" . && bash {}", kScriptsFolder, script);
  };
  // The benchmark usually builds too. One run ahead spares each sample that.
  recipe.build = running(found.benchmark);
  recipe.runs = {running(found.benchmark)};
  recipe.checks.clear();
  if (!found.checks.empty()) recipe.checks = {running(found.checks)};

  LoggedMetric metric = metric_in(prompt);
  if (const std::string text = found.log.empty() ? "" : read_file(found.project / found.log, kMostLogBytes);
      text.find("\"metricName\"") != std::string::npos)
    metric = read_json_log(decode_text(text)).metric;
  recipe.reported = {{metric.name, metric.unit, metric.lower_is_better}};
  return recipe;
}

}  // namespace thermite::kit
