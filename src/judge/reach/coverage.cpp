#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "embedded.hpp"
#include "judge/reach/reach.hpp"

namespace thermite::judge {
namespace {

constexpr const char* kTools = "/thermite/coverage-tools";
constexpr const char* kCounts = "/thermite/coverage";
constexpr double kSlowdown = 5;  // Of code that counts its lines.
constexpr double kCoverageSeconds = 600;
constexpr double kMostInputSeconds = 20;
constexpr std::size_t kGeneratedInputs = 8;

}  // namespace

Coverage read_coverage(std::string_view lcov, const std::vector<std::string>& files) {
  const SourceFiles sources(files);
  Coverage coverage;
  std::set<std::string> heard;
  std::string file;
  while (!lcov.empty()) {
    const std::string_view line = trim(take_line(lcov));
    if (line.starts_with("SF:")) file = sources.meant_by(line.substr(3));
    if (file.empty() || !line.starts_with("DA:")) continue;
    const std::vector<std::string_view> fields = split(line.substr(3), ',');
    const std::int64_t number = parse_integer(fields.front()).value_or(0);
    if (number < 1 || fields.size() < 2) continue;
    bool& ran = coverage[file][number];
    ran = ran || fields[1] != "0";
    if (ran) heard.insert(language_of(file));
  }
  // A process that is killed, or drops its environment, leaves no counts. That says nothing of its code.
  std::erase_if(coverage, [&](const auto& entry) { return !heard.contains(language_of(entry.first)); });
  return coverage;
}

CoveredBuild::CoveredBuild(JobContext& context, const Prepared& prepared, const std::string& commit)
    : context_(context),
      prepared_(prepared),
      scratch_(context.scratch()),
      files_(context.repository().paths(commit)) {
  const kit::Manifest& kit = context.kit();
  std::erase_if(files_, [&](const std::string& path) {
    return language_of(path).empty() || !kit.source.may_edit(path);
  });
  std::set<std::string> languages;
  for (const std::string& path : files_) languages.insert(language_of(path));
  if (files_.empty())
    throw UnknownReach("no editable file is in C, C++, Python, JavaScript, Go, Rust or Java");
  if (kit.measure.scoring == kit::Measure::Scoring::driver)
    throw UnknownReach("it is not measured beside a driver");

  const fs::path tools = scratch_.path() / "tools";
  write_file(tools / "coverage.sh", embedded::coverage_sh());
  write_file(tools / "wrappers.sh", embedded::wrappers_sh());
  write_file(tools / "python/sitecustomize.py", embedded::coverage_py());
  write_file(tools / "lines.cjs", embedded::coverage_js());
  write_file(tools / "Lines.java", embedded::coverage_java());
  write_file(tools / "files", join(files_, "\n") + "\n");
  fs::create_directory(scratch_.path() / "counts");
  for (const char* name : {"tools", "counts"}) sandbox::hand_to_sandbox(scratch_.path() / name);
  const Build build(context, commit, scratch_.path());
  sandbox::Spec spec = context.build_spec(build.checkout());
  spec.mounts.push_back({tools, kTools});
  spec.mounts.push_back({scratch_.path() / "counts", kCounts, sandbox::Mount::Access::write});
  spec.environment.push_back("THERMITE_LANGUAGES=" + join({languages.begin(), languages.end()}, " "));
  spec.environment.emplace_back("THERMITE_RUN_SEED=1");
  widen_limits(spec.limits);
  spec.limits.disk_bytes *= 2;
  box_.emplace(std::move(spec), context.stop_token());

  context.report(Phase::building, "with coverage");
  const sandbox::Result built =
      run({kit.build ? kit.build.run : "true", std::max(kit.build.timeout_seconds, 60.0)});
  if (!built.ok()) throw UnknownReach("with coverage, the build {}", describe_failure(built));
  box_->run({fmt::format(". {}/coverage.sh; after_build", kTools), kCoverageSeconds});
}

void CoveredBuild::forget_the_build() { run({"forget", kCoverageSeconds}); }

sandbox::Result CoveredBuild::run(const kit::Step& step, int input) {
  const Fd unread = memory_file();
  sandbox::Result result = box_->run({fmt::format(". {}/coverage.sh; start_counting\n{}", kTools, step.run),
                                      kSlowdown * step.timeout_seconds,
                                      {},
                                      input,
                                      input < 0 ? -1 : unread.get()});
  context_.note("", {.usage = result.usage});
  return result;
}

Coverage CoveredBuild::collect() {
  const Fd lcov = memory_file();
  const sandbox::Result result =
      box_->run({fmt::format(". {}/coverage.sh; report", kTools), kCoverageSeconds, {}, -1, lcov.get()});
  Coverage coverage = read_coverage(read_whole(lcov.get()), files_);
  if (!coverage.empty()) return coverage;
  constexpr std::string_view kNote = "unknown: ";
  const std::size_t at = result.log.find(kNote);
  if (at == std::string::npos)
    throw UnknownReach("no editable code was seen to run; if none does, no change can win");
  throw UnknownReach("{}",
                     one_line(split(std::string_view(result.log).substr(at + kNote.size()), '\n').front()));
}

Coverage CoveredBuild::of_inputs() {
  const kit::Measure& measure = context_.kit().measure;
  Inputs inputs(context_, prepared_);
  const std::size_t count =
      std::max(context_.job().kit.cases().size(), measure.generate ? kGeneratedInputs : 1);
  const Stopwatch clock;
  for (std::size_t done = 0; done < count && clock.seconds() < kMostInputSeconds; ++done) {
    // A worker gets one request and the end of its input, so that it exits and writes its counts.
    std::string bytes = inputs.next().bytes;
    if (measure.worker) bytes = fmt::format("{}\n{}", bytes.size(), bytes);
    const sandbox::Result result = run(measure.run, sealed_memory_file(bytes).get());
    if (!result.ok() && (!measure.worker || result.ending != sandbox::Ending::exited))
      throw UnknownReach("with coverage, the run {}", describe_failure(result));
  }
  return collect();
}

Coverage CoveredBuild::of_checks() {
  if (context_.kit().checks.empty()) return {};
  std::string failure;
  for (const kit::Check& check : context_.kit().checks) {
    context_.report(Phase::checking, "with coverage");
    if (const sandbox::Result result = run(check.step); !result.ok()) failure = describe_failure(result);
  }
  try {
    return collect();
  } catch (const UnknownReach&) {
    if (failure.empty()) throw;
    throw UnknownReach("with coverage, a check {}", failure);
  }
}

}  // namespace thermite::judge
