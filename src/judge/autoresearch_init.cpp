#include "judge/autoresearch_init.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "judge/project.hpp"
#include "judge/runner.hpp"
#include "kit/foreign/benchmark_outputs.hpp"

namespace thermite::judge {
namespace {

using Printed = std::vector<std::pair<std::string, double>>;

constexpr std::size_t kMostWatched = 8;
// Enough for a screening and a confirmation.
constexpr double kRunsInBudget = 120;

Printed try_scripts(kit::Recipe& recipe, const fs::path& kit_folder, const Workplace& workplace,
                    const Controls& controls) {
  const LooseProject loose(kit_folder, workplace.cache);
  const Job job = loose.job(Purpose::calibrate);
  Judgement evidence;
  Session session(job, workplace, controls, evidence);
  Build build(session, job.baseline, session.scratch() / "tryout", "the");
  build.compile(nullptr);
  build.run_checks(nullptr);
  session.report(Phase::measuring);
  const Run run = Runner(session, Prepared(session), build.checkout(), "baseline").run({});
  if (!run.ok) throw Rejection(Verdict::crashed, "the benchmark {}", describe_failure(run.result));
  recipe.budget_minutes = std::max(2, static_cast<int>(kRunsInBudget * run.result.usage.wall_seconds / 60));
  Printed printed = kit::read_autoresearch_metrics(run.output + "\n" + run.result.log);
  if (printed.empty()) throw Rejection(Verdict::incorrect, "the benchmark printed no METRIC line");
  return printed;
}

void choose_metrics(const Printed& printed, kit::Recipe& recipe, InitReport& report) {
  kit::Recipe::Reported goal = recipe.reported.front();
  if (std::ranges::count(printed, goal.name, &Printed::value_type::first) == 0) {
    goal = {printed.front().first};
    report.notes.push_back(
        fmt::format("no log or prompt names a metric that the benchmark prints, so the goal is its first, {}",
                    goal.name));
  }
  report.notes.push_back(
      goal.lower_is_better
          ? fmt::format("the goal is a {} {}", *goal.lower_is_better ? "lower" : "higher", goal.name)
          : fmt::format("nothing says whether {} should fall or rise; correct `better` unless it should fall",
                        goal.name));
  recipe.reported.clear();
  for (const auto& [name, value] : printed) {
    if (name != goal.name && recipe.reported.size() < kMostWatched) recipe.reported.push_back({name});
    if (name == goal.name) goal.is_signed = value <= 0;
  }
  recipe.reported.insert(recipe.reported.begin(), goal);
}

}  // namespace

void init_autoresearch_kit(const kit::AutoresearchFolder& found, const InitRequest& request,
                           const Workplace& workplace, const Controls& controls, InitReport& report) {
  if (!request.generate.empty())
    throw BadInput("pi-autoresearch's benchmark takes no input, so --generate needs --run");
  kit::Recipe recipe = kit::autoresearch_recipe(found, report.kit_folder);
  recipe.repo = found.project.lexically_relative(report.kit_folder);
  if (!request.build.empty()) recipe.build = request.build;
  if (!request.check.empty()) recipe.checks = {request.check};
  if (!request.editable.empty()) recipe.editable = request.editable;
  if (recipe.editable.empty())
    throw BadInput(
        "no prompt lists files in scope, and no sources were found in {}; name them with --editable",
        found.project.native());
  if (recipe.reported.front().name.empty()) recipe.reported.front().name = "metric";

  report.notes.push_back(fmt::format("the project uses pi-autoresearch; the kit runs {}{}{} unchanged",
                                     found.benchmark, found.checks.empty() ? "" : " and ", found.checks));
  kit::write_recipe(recipe, report.kit_folder);
  try {
    choose_metrics(try_scripts(recipe, report.kit_folder, workplace, controls), recipe, report);
    kit::write_recipe(recipe, report.kit_folder);
    report.works = true;
  } catch (const Rejection& failure) {
    report.notes.push_back(fmt::format("in the sandbox, which has no network, {}", failure.what()));
  } catch (const Error&) {
    fs::remove(report.kit_folder / kit::kManifestName);
    throw;
  }
  report.notes.emplace_back(
      "its figures are self-reported, and no output is checked; a score command would close that gap");
  if (found.has_hooks) report.notes.emplace_back("its hooks are not run");
  if (!found.log.empty()) {
    report.notes.push_back(fmt::format(
        "to see which of its keeps were real: thermited import {} --kit {} --audit",
        shell_quote((found.project / found.log).native()), shell_quote(report.kit_folder.native())));
  }
}

}  // namespace thermite::judge
