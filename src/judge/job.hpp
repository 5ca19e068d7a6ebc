#pragma once

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "hardware/gpus.hpp"
#include "judge/judgement.hpp"
#include "kit/pinned_kit.hpp"
#include "sandbox/cpus.hpp"

namespace thermite::judge {

enum class Purpose {
  attempt,    // Should the candidate replace the champion?
  calibrate,  // Build the champion, compare it with itself, and check the kit. Ends in `finding`.
  compare,    // Estimate the candidate's gain over the champion, deciding nothing. Ends in `finding`.
  preview,    // The same for a proposal, which is built and checked as an attempt is, and then thrown away.
  repair,     // The champion does not build or pass. Does the candidate, and can it be measured?
  borrow,     // Build a proposal, and run an agent's command on the device. Ends in `finding`.
  weigh,      // As `preview`, but what the champion gains over the candidate, and also on each case.
  profile,    // Where the candidate's time goes, on inputs that agents may see. Ends in `finding`.
  sample,     // Make one such input. Ends in `finding`.
};

struct Job {
  kit::PinnedKit kit;
  fs::path repository;
  std::string baseline;  // Commits.
  std::string champion;
  std::string candidate;
  Purpose purpose = Purpose::attempt;
  bool clean_up = false;
  bool is_owners = false;  // The owner asks for this clean-up, so the kit need not allow clean-ups.
  // By metric: the champion that was best at it, where that is not the present one.
  std::map<std::string, std::string> best;
  // Hashes of artifacts already measured against this champion, each with who made them.
  std::map<std::string, std::string> measured_artifacts;
  // By goal: what the held wins that the candidate builds on gain already. Its screening must show more.
  std::map<std::string, double> held_gains;
  std::optional<Calibration> calibration;
  std::size_t held_out_looks = 0;  // That other attempts have had, or may be having now.
  double sampling_seconds = 5;     // For `calibrate`, `compare`, `preview` and `weigh`.
  std::vector<fs::path> hidden;    // Files that no sandbox may see, such as models' keys.
  bool wants_reach = false;        // For `calibrate` and `weigh`. It costs another build.
  kit::Step command;               // For `borrow`.
  // With `clean_up`: ask only whether the candidate is shown no worse. A noisy goal may lose this share, in
  // place of its tolerance. The kit need not allow clean-ups, no held-out case is measured, and nothing is
  // reviewed.
  std::optional<double> margin;
  // The candidate is a commit of the project's own, and no proposal, so it may change any file.
  bool is_project_commit = false;
};

// Agents get all that such a job finds, so no part of it sees the kit's private files.
inline bool is_public(const Job& job) {
  return job.purpose == Purpose::profile || job.purpose == Purpose::sample;
}

// Where a job runs.
struct Workplace {
  fs::path cache;                 // Builds and scratch space. May be deleted between jobs.
  sandbox::CpuSet cpus;           // Default: all that this process may use.
  std::vector<fs::path> secrets;  // Folders that no sandbox may see, such as the ledger's.
  std::size_t kept_builds = 32;
  std::vector<hardware::Gpu> gpus;  // Default: the first that suit the kit.
};

THERMITE_ENUM(Phase, waiting, building, checking, calibrating, measuring, confirming);

struct Progress {
  Phase phase = Phase::building;
  std::string detail;
};

struct Controls {
  std::function<void(const Progress&)> on_progress;  // Called on the judging thread, between samples.
  std::stop_token stop;
  // Whether nothing waits for the device, so that a promising attempt may run past its budget.
  std::function<bool()> has_spare_time;
};

// Every failure becomes a verdict; only Cancelled is thrown. Waits while another job has the CPUs.
Judgement judge(const Job& job, const Workplace& workplace, const Controls& controls = {});

}  // namespace thermite::judge
