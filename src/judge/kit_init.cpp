#include "judge/kit_init.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "judge/autoresearch_init.hpp"
#include "judge/project.hpp"
#include "judge/runner.hpp"
#include "kit/recipe.hpp"

namespace thermite::judge {
namespace {

constexpr double kCheckSeconds = 900;
constexpr double kRunSeconds = 60;
constexpr std::size_t kMostProgramsTried = 8;

struct Binaries {
  std::vector<std::string> programs;  // The likeliest first.
  std::vector<std::string> libraries;
};

Binaries find_binaries(const fs::path& checkout, const std::string& project_name) {
  const std::vector<std::string> internal{"**/CMakeFiles/**", "target/*/build/**", "target/*/deps/**",
                                          "**/.*/**", "**/*.o"};
  Binaries found;
  walk_tree(checkout, [&](const std::string& path, const struct stat& info) {
    if (!S_ISREG(info.st_mode) || read_file(checkout / path, 4) != "\177ELF") return true;
    if (any_glob_matches({"**/*.so", "**/*.so.*"}, path)) {
      found.libraries.push_back(path);
    } else if ((info.st_mode & S_IXUSR) != 0 && !any_glob_matches(internal, path)) {
      found.programs.push_back(path);
    }
    return true;
  });
  std::ranges::stable_sort(found.programs, {}, [&](const std::string& path) {
    const bool is_test = path.find("test") != std::string::npos || path.find("example") != std::string::npos;
    return std::pair(is_test, !project_name.starts_with(fs::path(path).filename().native()));
  });
  return found;
}

class Tryout {
 public:
  Tryout(Session& session, kit::Recipe& recipe, InitReport& report)
      : session_(session),
        recipe_(recipe),
        report_(report),
        prepared_(session),
        build_(session, session.job().baseline, session.scratch() / "tryout", "the") {}

  void run(const InitRequest& request) {
    build_.compile(nullptr);
    const Binaries binaries = recipe_.compiles ? find_binaries(build_.checkout(), recipe_.name) : Binaries();
    const bool checked = choose_check(request.keeps_failing_check);
    if (request.run.empty()) {
      for (const std::string& program : binaries.programs)
        recipe_.runs.push_back(shell_quote("./" + program));
    }
    report_.works = choose_run(!request.run.empty()) && (checked || request.check.empty());
    choose_artifacts(binaries);
  }

 private:
  bool choose_check(bool keeps_failing) {
    std::string failing;
    std::vector<std::string> failures;
    sandbox::Box box(session_.build_spec(build_.checkout()), session_.stop_token());
    for (const std::string& check : std::exchange(recipe_.checks, {})) {
      session_.report(Phase::checking, check);
      const sandbox::Result result = box.run({check, kCheckSeconds});
      if (result.ok()) {
        recipe_.checks = {check};
        report_.notes.push_back(fmt::format("`{}` passes, and is the kit's check", one_line(check)));
        return true;
      }
      failures.push_back(fmt::format("`{}` {}", one_line(check), describe_failure(result)));
      constexpr int kNoSuchProgram = 127;
      const bool exists = result.code != kNoSuchProgram &&
                          result.log.find("No rule to make target") == std::string::npos &&
                          result.log.find("No tests were found") == std::string::npos;
      if (exists && failing.empty()) failing = check;
    }
    if (keeps_failing && !failing.empty()) {
      recipe_.checks = {failing};
      report_.notes.push_back("the kit's check does not pass yet: " + join(failures, "; "));
      return false;
    }
    report_.notes.push_back("the kit has no check, so add a [[check]]" +
                            (failures.empty() ? "" : ": " + join(failures, "; ")));
    return false;
  }

  // Empty if the command fails, and then `failure` says why.
  std::optional<std::string> output_of(const std::string& command, const Input& input, std::string& failure) {
    const Fd request = sealed_memory_file(input.bytes);
    const Fd reply = memory_file();
    sandbox::Box box(session_.run_spec(build_.checkout()), session_.stop_token());
    const sandbox::Result result = box.run({command, kRunSeconds, {}, request.get(), reply.get()});
    if (result.ok()) return read_whole(reply.get());
    failure = fmt::format("`{}` {}", one_line(command), describe_failure(result));
    return std::nullopt;
  }

  bool choose_run(bool is_given) {
    const Input input = Inputs(session_, prepared_).next();
    std::vector<std::string> commands = recipe_.runs;
    commands.resize(std::min(commands.size(), kMostProgramsTried));
    // For a library, the tests are the only workload there is.
    if (!is_given) commands.insert(commands.end(), recipe_.checks.begin(), recipe_.checks.end());
    std::string failure = "the build made no program";
    std::string unchecked;
    for (const std::string& command : commands) {
      session_.report(Phase::measuring, command);
      const std::optional<std::string> output = output_of(command, input, failure);
      if (!output) continue;
      if (!output->empty() && output == output_of(command, input, failure)) {
        recipe_.runs = {command};
        report_.notes.push_back(
            fmt::format("`{}` is timed, and must print what the baseline prints", one_line(command)));
        return true;
      }
      if (unchecked.empty()) unchecked = command;
    }
    if (unchecked.empty()) {
      report_.notes.push_back(
          fmt::format("no command to time was found ({}); set measure.run and its input", failure));
      return false;
    }
    recipe_.runs = {unchecked};
    recipe_.compares_output = false;
    report_.notes.push_back(fmt::format(
        "`{}` is timed, but its output is empty or varies and so is not checked; write a score command",
        one_line(unchecked)));
    return true;
  }

  // Libraries count too: a change in one leaves the program that loads it as it was.
  void choose_artifacts(const Binaries& binaries) {
    std::string_view command = recipe_.runs.empty() ? std::string_view() : recipe_.runs.front();
    while (!command.empty()) {
      std::error_code no_such_file;
      const fs::path file = fs::canonical(build_.checkout() / take_word(command), no_such_file);
      const std::string path = file.lexically_relative(fs::canonical(build_.checkout()));
      if (std::ranges::count(binaries.programs, path) > 0 &&
          std::ranges::count(recipe_.artifacts, path) == 0) {
        recipe_.artifacts.push_back(path);
      }
    }
    if (!recipe_.artifacts.empty())
      std::ranges::copy(binaries.libraries, std::back_inserter(recipe_.artifacts));
  }

  Session& session_;
  kit::Recipe& recipe_;
  InitReport& report_;
  Prepared prepared_;
  Build build_;
};

kit::Recipe draft_recipe(kit::Recipe recipe, const InitRequest& request, const fs::path& project,
                         const fs::path& kit_folder) {
  if (recipe.ecosystem.empty() && (request.run.empty() || request.editable.empty())) {
    throw BadInput(
        "{} is not a Make, CMake, Cargo, Go, npm or Python project; give --run, --editable and any --build",
        project.native());
  }
  recipe.repo = project.lexically_relative(kit_folder);
  if (!request.build.empty()) recipe.build = request.build;
  if (!request.check.empty()) recipe.checks = {request.check};
  if (!request.run.empty()) recipe.runs = {request.run};
  if (!request.editable.empty()) recipe.editable = request.editable;
  recipe.generate = request.generate;
  if (recipe.editable.empty())
    throw BadInput("no source files were found in {}; name them with --editable", project.native());
  return recipe;
}

// Writes the kit with what worked. False if the project does not build this way.
bool try_recipe(kit::Recipe recipe, const InitRequest& request, const Workplace& workplace,
                const Controls& controls, InitReport& report) {
  kit::write_recipe(recipe, report.kit_folder);
  report.notes.push_back(
      fmt::format("the project uses {}", recipe.ecosystem.empty() ? "your commands" : recipe.ecosystem));
  try {
    const LooseProject loose(report.kit_folder, workplace.cache);
    const Job job = loose.job(Purpose::calibrate);
    Judgement evidence;
    Session session(job, workplace, controls, evidence);
    Tryout(session, recipe, report).run(request);
  } catch (const Rejection& failure) {
    report.notes.back() += fmt::format(", but {}", failure.what());
    return false;
  } catch (const Error&) {
    fs::remove(report.kit_folder / kit::kManifestName);
    throw;
  }
  kit::write_recipe(recipe, report.kit_folder);
  return true;
}

}  // namespace

InitReport init_kit(const InitRequest& request, const Workplace& workplace, const Controls& controls) {
  if (!fs::is_directory(request.project)) throw BadInput("{} is not a folder", request.project.native());
  const fs::path project = fs::canonical(request.project);
  InitReport report{kit::resolve_path(
      ".", request.kit_folder.empty() ? fs::path(project.filename().native() + "-kit") : request.kit_folder)};
  if (report.kit_folder == project)
    throw BadInput("the kit needs a folder of its own, beside or inside the project");
  if (fs::exists(report.kit_folder / kit::kManifestName)) {
    throw BadInput("{} already holds a kit; remove it or choose another --out", report.kit_folder.native());
  }
  if (const auto found = request.run.empty() ? kit::find_autoresearch(project) : std::nullopt) {
    init_autoresearch_kit(*found, request, workplace, controls, report);
    return report;
  }

  // A project may carry several build systems, of which only one still works.
  std::vector<kit::Recipe> recipes = kit::guess_recipes(project);
  std::erase_if(recipes, [&, first = recipes.front().ecosystem](const kit::Recipe& recipe) {
    return recipe.ecosystem != first && (!request.build.empty() || recipe.editable.empty());
  });
  for (kit::Recipe& recipe : recipes)
    recipe = draft_recipe(std::move(recipe), request, project, report.kit_folder);
  if (std::ranges::none_of(recipes, [&](const kit::Recipe& recipe) {
        return try_recipe(recipe, request, workplace, controls, report);
      })) {
    kit::write_recipe(recipes.front(), report.kit_folder);
    report.notes.emplace_back("correct build.run and measure.run");
  }
  if (request.generate.empty())
    report.notes.emplace_back(
        "its input is random words from generate.sh; make that resemble your real workload");
  return report;
}

}  // namespace thermite::judge
