#include <algorithm>

#include "base/text.hpp"
#include "judge/candidate.hpp"
#include "judge/job.hpp"
#include "judge/job_context.hpp"
#include "judge/kit_check.hpp"
#include "judge/monitors.hpp"
#include "judge/profile/profiling.hpp"
#include "judge/public_inputs.hpp"
#include "judge/reach/reach.hpp"
#include "judge/references.hpp"
#include "judge/strategy.hpp"
#include "sandbox/spec.hpp"

namespace thermite::judge {
namespace {

// Checked before anything runs.
void require_allowed_change(const Job& job) {
  const kit::Manifest& kit = job.kit.manifest();
  const std::vector<repo::Change> changes =
      repo::Repository::open(job.repository).changes(job.champion, job.candidate);
  if (job.is_project_commit) {
    if (changes.empty()) throw Rejection(Verdict::unchanged, "it changes no file of the project");
    return;
  }
  if (changes.empty() && job.purpose != Purpose::borrow && !is_public(job))
    throw Rejection(Verdict::unchanged, "the proposal changes no file of the champion");
  for (const repo::Change& change : changes) {
    if (change.mode == repo::Mode::link || change.mode == repo::Mode::submodule) {
      throw Rejection(Verdict::forbidden, "{} is a symbolic link or a submodule", in_quotes(change.path));
    }
    if (!kit.source.may_edit(change.path)) {
      throw Rejection(Verdict::forbidden, "{} is not editable; the kit allows {}{}", in_quotes(change.path),
                      one_line(join(kit.source.editable, ", ")),
                      kit.source.locked.empty() ? "" : " but not " + one_line(join(kit.source.locked, ", ")));
    }
  }
  if (job.clean_up && !job.margin && !job.is_owners && !kit.clean_ups) {
    throw Rejection(Verdict::forbidden,
                    "the kit does not allow clean-ups; its owner can set clean_ups = true");
  }
}

void judge_attempt(const Strategy& strategy, JobContext& context, const Prepared& prepared,
                   const References& references) {
  const Job& job = context.job();
  Judgement& evidence = context.evidence();
  Candidate candidate(context, references);
  const auto require_new_artifacts = [&] {
    evidence.artifacts = candidate.artifacts();
    const bool same_bytes =
        !evidence.artifacts.empty() && evidence.artifacts == references.champion().artifacts();
    if (same_bytes && !job.clean_up)
      throw Rejection(Verdict::unchanged, "it builds the same artifacts as the champion, byte for byte");
    if (const auto earlier = job.measured_artifacts.find(evidence.artifacts);
        earlier != job.measured_artifacts.end()) {
      throw Rejection(Verdict::duplicate,
                      "it builds the same artifacts as {}, already judged against this champion",
                      earlier->second);
    }
    return same_bytes;
  };
  while_monitored(context, candidate.checkout(), [&] {
    candidate.compile();
    Lineup lineup = references.against(candidate.checkout());
    if (job.is_project_commit) {
      // A script or data that is no artifact may have changed too.
      evidence.artifacts = candidate.artifacts();
      lineup.may_be_unchanged = evidence.artifacts == references.champion().artifacts();
    } else {
      lineup.same_artifacts = require_new_artifacts();
    }
    candidate.run_checks();
    if (!candidate.is_clean()) {
      lineup.rebuild_candidate = [&] {
        candidate.make_clean();
        require_new_artifacts();
        return candidate.checkout();
      };
    }
    strategy.decide(context, prepared, lineup);
    if (!is_win(evidence.verdict) || candidate.is_clean()) return;
    // Some methods have no confirmation.
    lineup.sides[kCandidate].checkout = std::exchange(lineup.rebuild_candidate, {})();
    evidence.review.clear();
    strategy.decide(context, prepared, lineup);
  });
  if (evidence.verdict == Verdict::promoted) strategy.review_win(context, prepared);
  if (is_win(evidence.verdict)) candidate.keep();
}

// Its build stays out of the cache, where it would stand in for the judged one after a promotion.
void preview(const Strategy& strategy, JobContext& context, const Prepared& prepared,
             const References& references) {
  Candidate candidate(context, references);
  while_monitored(context, candidate.checkout(), [&] {
    candidate.compile();
    candidate.run_checks();
    strategy.survey(context, prepared, references.against(candidate.checkout()));
  });
}

// However the command ends, that is a `finding`. Throws Rejection if the build fails or a monitor objects.
void run_borrowed_command(JobContext& context) {
  constexpr const char* kLogName = "the command";
  const kit::Step& command = context.job().command;
  if (!command) throw BadInput("there is no command to run");
  const double timeout_seconds =
      command.timeout_seconds > 0 ? command.timeout_seconds : context.kit().limits.timeout_seconds;
  Judgement& evidence = context.evidence();
  Build build(context, context.job().candidate, context.scratch() / "candidate");
  sandbox::Result result;
  while_monitored(context, build.checkout(), [&] {
    // The command may change any file anyway.
    build.compile(nullptr);
    context.report(Phase::measuring, kLogName);
    context.await_calm();
    result = sandbox::Box(context.build_spec(build.checkout()), context.stop_token())
                 .run({command.run, timeout_seconds});
    context.note(kLogName, result);
    if (result.log.empty()) evidence.logs.push_back({kLogName});
  });
  evidence.verdict = Verdict::finding;
  evidence.reason = fmt::format("{} {}", kLogName, result.what_happened);
  if (const std::string trouble = context.disturbance(); !trouble.empty())
    evidence.reason += fmt::format("; do not trust its timings, since {}", trouble);
}

std::vector<std::string> logs_of(const std::exception& failure) {
  const auto* const logged = dynamic_cast<const LoggedFailure*>(&failure);
  return logged == nullptr ? std::vector<std::string>() : logged->logs;
}

bool is_proposal(const Job& job) {
  return job.purpose != Purpose::calibrate && job.purpose != Purpose::compare;
}

// What a broken project's build rewrites, as far as it comes.
std::set<std::string> rewritten_by_broken(JobContext& context) {
  Build build(context, context.job().champion, context.scratch() / "broken", "broken project");
  try {
    build.compile(nullptr);
    build.run_checks(nullptr);
  } catch (const Rejection&) {
    context.evidence().logs.clear();
  }
  return build.rewritten();
}

void run_without_code(const Job& job, Judgement& evidence) {
  if (is_proposal(job)) throw Rejection(Verdict::forbidden, "this kit judges no code");
  const repo::Repository git = repo::Repository::open(job.repository);
  job.kit.verify_mounts();
  evidence.calibration = {.tree = git.tree_id(job.champion)};
  evidence.verdict = Verdict::finding;
  evidence.reason =
      fmt::format("it has {}, and nothing to build", count_of(git.paths(job.champion).size(), "document"));
  if (job.kit.manifest().research.web)
    evidence.weaknesses.push_back(
        {false, "research.web is on, so an agent can send what it has read to any site, within a URL"});
}

// The evidence of a job within a job, of which only its cost is kept.
struct Aside {
  explicit Aside(Judgement& outer) : main(outer) {}
  Aside(const Aside&) = delete;
  Aside& operator=(const Aside&) = delete;
  ~Aside() {
    add_energy(main.energy, judgement.energy);
    main.voided_blocks += judgement.voided_blocks;
  }

  Judgement& main;
  Judgement judgement;
};

void run_job(const Job& job, const Workplace& workplace, const Controls& controls, Judgement& evidence);

void judge_repair(const Job& job, const Workplace& workplace, const Controls& controls, Judgement& evidence) {
  in_context(job, workplace, controls, evidence, [&](JobContext& context) {
    const std::set<std::string> may_rewrite = rewritten_by_broken(context);
    Build build(context, job.candidate, context.scratch() / "candidate");
    build.compile(&may_rewrite);
    build.run_checks(&may_rewrite);
    build.keep();
  });
  Aside alone(evidence);
  try {
    run_job({.kit = job.kit,
             .repository = job.repository,
             .baseline = job.candidate,
             .champion = job.candidate,
             .candidate = job.candidate,
             .purpose = Purpose::compare,
             .sampling_seconds = 1,
             .hidden = job.hidden},
            workplace, controls, alone.judgement);
  } catch (const Cancelled&) {
    throw;
  } catch (const DeviceDisturbed&) {
    throw;
  } catch (const Error& failure) {
    evidence.logs = alone.judgement.logs;
    throw with_logs(logs_of(failure),
                    Rejection(Verdict::crashed, "it builds and passes its checks, but cannot be measured: {}",
                              failure.what()));
  }
  evidence.verdict = Verdict::promoted;
  evidence.reason =
      "it makes the project build, pass its checks and run, so it stands in for the baseline; no gain is "
      "claimed";
  require_review(evidence, "its outputs become the reference, and nothing can be compared with them");
}

void judge_code(const Strategy& strategy, JobContext& context) {
  const Job& job = context.job();
  Judgement& evidence = context.evidence();
  const Prepared prepared(context);
  const References references(context, prepared);
  if (job.purpose == Purpose::attempt) return judge_attempt(strategy, context, prepared, references);

  if (job.purpose == Purpose::preview || job.purpose == Purpose::weigh) {
    preview(strategy, context, prepared, references);
    if (job.wants_reach && context.kit().measure.run) measure_reach(context, prepared);
  } else if (job.purpose == Purpose::compare) {
    const Reference other(context, job.candidate, "candidate");
    strategy.survey(context, prepared, references.against(other.checkout()));
    evidence.reason = "the two builds were measured side by side";
  } else {
    if (!context.kit().monitors.empty()) {
      // An attempt's monitors start before its build, so they must work on a bare checkout.
      const Build unbuilt(context, job.champion, context.scratch() / "unbuilt");
      Monitors(context, unbuilt.checkout()).finish();
    }
    const Lineup lineup = references.against(references.champion().checkout());
    while_monitored(context, references.champion().checkout(),
                    [&] { strategy.survey(context, prepared, lineup); });
    const std::set<std::string> rewritten = references.baseline().rewritten();
    std::ranges::remove_copy(rewritten, std::back_inserter(evidence.rewritten), "");
    evidence.weaknesses = check_kit(context, prepared, lineup);
    std::ranges::move(strategy.weaknesses(context), std::back_inserter(evidence.weaknesses));
    if (job.wants_reach && context.kit().measure.run) measure_reach(context, prepared);
    evidence.reason = "it builds, passes its checks and was compared with itself";
  }
  evidence.verdict = Verdict::finding;
}

void run_with_code(const Strategy& strategy, const Job& job, const Workplace& workplace,
                   const Controls& controls, Judgement& evidence) {
  if (is_proposal(job) && job.purpose != Purpose::weigh) require_allowed_change(job);
  if (job.purpose == Purpose::repair) return judge_repair(job, workplace, controls, evidence);
  in_context(job, workplace, controls, evidence, [&](JobContext& context) {
    if (job.purpose == Purpose::borrow) return run_borrowed_command(context);
    if (!is_public(job)) return judge_code(strategy, context);
    job.purpose == Purpose::profile ? take_profile(context) : make_sample_input(context);
    evidence.verdict = Verdict::finding;
  });
}

void run_job(const Job& job, const Workplace& workplace, const Controls& controls, Judgement& evidence) {
  using Mode = kit::Manifest::Mode;
  switch (job.kit.manifest().mode) {
    case Mode::measure:
      return run_with_code(measured_strategy(), job, workplace, controls, evidence);
    case Mode::goals:
      return run_with_code(goal_list_strategy(), job, workplace, controls, evidence);
    case Mode::research:
    case Mode::history:
      return run_without_code(job, evidence);
  }
}

// Both sides run while a monitor watches, so a breach is the candidate's only if the champion alone causes
// none.
void require_innocent_champion(Job job, const Workplace& workplace, const Controls& controls,
                               Judgement& evidence) try {
  job.purpose = Purpose::compare;
  job.sampling_seconds = 1;
  Aside unused(evidence);
  in_context(job, workplace, controls, unused.judgement, [](JobContext& context) {
    const Prepared prepared(context);
    const References references(context, prepared);
    const fs::path checkout = references.champion().checkout();
    while_monitored(context, checkout,
                    [&] { survey_metrics(context, prepared, references.against(checkout)); });
  });
} catch (const Breach& breach) {
  throw Error("the champion breaks a rule on its own: {}", breach.what());
}

void run_fairly(const Job& job, const Workplace& workplace, const Controls& controls,
                Judgement& evidence) try {
  run_job(job, workplace, controls, evidence);
} catch (const Breach&) {
  if (job.purpose == Purpose::attempt && evidence.measuring_seconds > 0)
    require_innocent_champion(job, workplace, controls, evidence);
  throw;
}

// A candidate can print these words too, so they count only where a build within its limit could fill the
// disk.
bool met_a_full_disk(const Job& job, const Workplace& workplace, const Judgement& judgement) {
  std::error_code unreadable;
  if (fs::space(workplace.cache, unreadable).available > job.kit.manifest().limits.disk_bytes) return false;
  const bool failed = judgement.verdict == Verdict::build_failed || judgement.verdict == Verdict::incorrect;
  return failed && std::ranges::any_of(judgement.logs, [&](const Log& log) {
           return std::ranges::count(judgement.cause_logs, log.name) > 0 &&
                  log.text.find("No space left on device") != std::string::npos;
         });
}

// What an agent may learn of a verdict that held-out cases decided: one of a fixed list.
std::string held_out_reason(Verdict verdict) {
  if (is_win(verdict)) return "it passed on the held-out cases";
  if (verdict == Verdict::inconclusive) return "the held-out cases could not tell";
  if (verdict == Verdict::error)
    return "the kit or the machine failed on the held-out cases; the owner's log has the cause";
  return "it did not pass on the held-out cases";
}

// How it failed could spell out a case, so that moves to a log that only the owner reads.
void mask_held_out(Judgement& judgement) {
  judgement.logs.push_back(
      {"the reason (held out)", fmt::format("{}: {}", name_of(judgement.verdict), judgement.reason), true});
  if (!is_win(judgement.verdict) && judgement.verdict != Verdict::error &&
      judgement.verdict != Verdict::inconclusive)
    judgement.verdict = Verdict::guard_failed;
  judgement.cause_logs.clear();
  judgement.reason = held_out_reason(judgement.verdict);
  if (judgement.verdict == Verdict::needs_review) judgement.reason += kReviewLead + judgement.review;
}

}  // namespace

Judgement judge(const Job& job, const Workplace& workplace, const Controls& controls) {
  const Stopwatch clock;
  Judgement judgement{.machine = host_name(), .isolation = name_of(sandbox::isolation())};
  try {
    repeat_if_disturbed(controls, judgement, [&] { run_fairly(job, workplace, controls, judgement); });
  } catch (const Cancelled&) {
    throw;
  } catch (const Rejection& rejection) {
    judgement.verdict = is_proposal(job) ? rejection.verdict() : Verdict::error;
    judgement.reason = rejection.what();
    judgement.cause_logs = rejection.logs;
    if (met_a_full_disk(job, workplace, judgement)) judgement.verdict = Verdict::error;
  } catch (const std::exception& failure) {
    judgement.verdict = Verdict::error;
    judgement.reason = one_line(failure.what(), 1000);
    judgement.cause_logs = logs_of(failure);
    judgement.is_project_broken = dynamic_cast<const BrokenReference*>(&failure) != nullptr;
    judgement.is_device_disturbed = dynamic_cast<const DeviceDisturbed*>(&failure) != nullptr;
  }
  drop_absent_causes(judgement);
  if (has_run_held_out_cases(job, judgement)) mask_held_out(judgement);
  judgement.seconds = clock.seconds();
  return judgement;
}

}  // namespace thermite::judge
