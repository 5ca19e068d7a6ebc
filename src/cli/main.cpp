#include <CLI/CLI.hpp>

#include <csignal>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/terminal.hpp"
#include "judge/judgement_json.hpp"

namespace thermite::cli {
namespace {

using Command = ExitCode (*)(const Options&, const std::stop_token&);

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "thermited " THERMITE_VERSION);
    app_.require_subcommand(1);
    add_judge();
    add_kit();
    add_run();
    add_history();
    add(app_, "doctor", "Test whether this machine can isolate and measure", examine_machine);
    add(app_, "verify", "Check that a data folder's ledger, hash chain and git objects are whole",
        verify_data)
        .add_option("--data", options_.data, "The data folder")
        ->required();
  }

  int run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? kSuccess : kBadInput;
    }
    try {
      return command_(options_, stop_on_interrupt());
    } catch (const Cancelled& interruption) {
      print_error(interruption.what());
      return kInterrupted;
    } catch (const BadInput& bad) {
      return fail(bad, kBadInput);
    } catch (const std::exception& failure) {
      return fail(failure, kFailure);
    }
  }

 private:
  // A program that asked for JSON gets JSON, whatever happens.
  ExitCode fail(const std::exception& error, ExitCode code) const {
    if (options_.json)
      print_line(judge::to_json({.reason = printable(error.what())}, judge::Detail::summary));
    print_error(error.what());
    return code;
  }

  CLI::App& add(CLI::App& parent, const char* name, const char* description, Command command) {
    return *parent.add_subcommand(name, description)->callback([this, command] { command_ = command; });
  }

  void add_cpus(CLI::App& command) {
    command.add_option("--cpus", options_.cpus,
                       "The CPUs to use, such as 4-7 (default: all); the last ones measure");
  }

  void add_workplace(CLI::App& command) {
    command.add_option("--cache", options_.cache, "Where builds are kept (default: ~/.cache/thermite)");
    add_cpus(command);
  }

  void add_judge() {
    CLI::App& judge = add(app_, "judge", "Judge one patch against a kit's source", judge_patch);
    judge.add_option("--kit", options_.kits, "The kit's folder")->required()->expected(1);
    judge.add_option("--patch", options_.patches, "A unified diff, or - for standard input")
        ->required()
        ->expected(1);
    judge.add_flag("--clean-up", options_.clean_up, "Claim no gain; promote once it is shown no worse");
    judge.add_flag("--json", options_.json, "Print the judgement as JSON");
    judge.add_flag("--evidence", options_.evidence, "Also print every log, and with --json the raw samples");
    add_workplace(judge);
    judge.footer("Exits 0 for promoted, 1 for any other verdict, 2 for bad input and 3 for error.");
  }

  void add_kit() {
    CLI::App& kit = *app_.add_subcommand("kit", "Write or check a kit")->require_subcommand(1);
    CLI::App& init =
        add(kit, "init", "Write a kit for a Make, CMake, Cargo, Go, npm or Python project", init_kit);
    init.add_option("project", options_.project, "The project's folder (default: this one)");
    init.add_option("--out", options_.out, "The kit's folder (default: ./PROJECT-kit)");
    init.add_option("--build", options_.build, "The build command (default: guessed)");
    init.add_option("--check", options_.check, "The test command (default: guessed)");
    init.add_option("--run", options_.run,
                    "The command to time, which reads standard input (default: guessed)");
    init.add_option("--generate", options_.generate,
                    "A command that prints an input from $THERMITE_SEED (default: random words)");
    init.add_option("--editable", options_.editable,
                    "What agents may change, such as 'src/**' (default: guessed)")
        ->allow_extra_args(false);
    add_workplace(init);

    CLI::App& check =
        add(kit, "check", "Build a kit's baseline, measure its noise and try to cheat it", check_kit);
    check.add_option("kit,--kit", options_.kits, "The kit's folder (default: this one)")->expected(1);
    check.add_option("--for", options_.seconds, "How long to compare the baseline with itself (default: 5s)");
    check.add_flag("--json", options_.json, "Print the report as JSON");
    add_workplace(check);
    check.footer(
        "Exits 0 for a sound kit, 1 if a trivial answer passes, 2 for bad input and 3 if the baseline "
        "fails.");
  }

  void add_run() {
    CLI::App& run =
        add(app_, "run", "Run campaigns side by side until their queues are empty", run_campaigns);
    run.add_option("--data", options_.data, "The data folder; created if missing")->required();
    CLI::Option* kits =
        run.add_option("--kit", options_.kits, "Start or resume a campaign for each (default: resume all)");
    run.add_flag("--new", options_.fresh, "Start a new campaign even if this kit has one")->needs(kits);
    run.add_flag("--examples", options_.examples, "Submit each kit's examples/*.patch to its new campaign")
        ->needs(kits);
    CLI::Option* patches = run.add_option(
        "--patch", options_.patches, "Submit these diffs; text above a diff is its title and hypothesis");
    run.add_option("--from", options_.attempt,
                   "The attempt that the patches build on (default: the champion)")
        ->needs(patches);
    run.add_flag("--clean-up", options_.clean_up, "The patches claim no gain")->needs(patches);
    run.add_option("--tune", options_.tune, "Let the tuner make up to this many proposals for each campaign")
        ->check(CLI::Range(0, 1'000'000'000));
    add_cpus(run);
  }

  void add_history() {
    CLI::App& history = add(app_, "history", "List the attempts in a data folder, or show one", show_history);
    history.add_option("--data", options_.data, "The data folder")->required();
    CLI::Option* attempt =
        history.add_option("attempt", options_.attempt, "Show this attempt with its evidence and diff");
    history.add_flag("--as-agent", options_.as_agent, "Leave out what held-out cases showed")->needs(attempt);
    history.add_flag("--json", options_.json, "Print one JSON object for each attempt");
  }

  CLI::App app_{"Thermite: agents propose; code they cannot touch builds, times, checks and promotes.",
                "thermited"};
  Options options_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace thermite::cli

int main(int argc, char** argv) try {
  // An ignored SIGCHLD survives exec, and would make our children vanish unwaited.
  std::signal(SIGCHLD, SIG_DFL);
  return thermite::cli::CommandLine().run(argc, argv);
} catch (...) {
  return thermite::cli::kFailure;
}
