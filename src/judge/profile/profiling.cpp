#include "judge/profile/profiling.hpp"

#include <set>

#include "base/text.hpp"
#include "embedded.hpp"
#include "judge/public_inputs.hpp"
#include "judge/runner.hpp"
#include "judge/source_files.hpp"

namespace thermite::judge {
namespace {

constexpr const char* kProfileTools = "/thermite/profile-tools";
constexpr const char* kSamplesFolder = "/thermite/profile";
constexpr double kProfiledSlowdown = 5;
constexpr double kToolSeconds = 600;
constexpr double kEnoughCpuSeconds = 2;
constexpr double kEnoughSeconds = 5;  // For a program that mostly waits.
constexpr double kMostSecondsForCases = 20;
constexpr std::size_t kMostRequestBytes = 64 * kMiB;
constexpr std::size_t kMostSampleBytes = 256 * kMiB;

std::set<std::string> languages_in(const kit::Manifest& kit, const std::vector<std::string>& files) {
  // No coverage tool knows these, but they run as others do.
  static const std::map<std::string, std::string> others{{".ts", "node"}, {".cu", "c"}, {".pyx", "c"}};
  std::set<std::string> languages;
  for (const fs::path file : files) {
    if (kit.source.may_edit(file.native()))
      languages.insert(others.contains(file.extension()) ? others.at(file.extension()) : language_of(file));
  }
  languages.erase("");
  return languages;
}

std::string with_tools(std::string_view commands) {
  return fmt::format(". {}/profile.sh\n{}", kProfileTools, commands);
}

class ProfiledBuild {
 public:
  explicit ProfiledBuild(JobContext& context)
      : context_(context),
        scratch_(context.scratch()),
        files_(context.repository().paths(context.job().candidate)),
        build_(context, context.job().candidate, scratch_.path()) {
    const fs::path tools = scratch_.path() / "tools";
    for (const auto& [name, text] : {std::pair("wrappers.sh", embedded::wrappers_sh()),
                                     {"profile.sh", embedded::profile_sh()},
                                     {"addresses.awk", embedded::profile_awk()},
                                     {"sampler.c", embedded::profile_c()},
                                     {"python/sitecustomize.py", embedded::profile_py()},
                                     {"exits.py", embedded::profile_exits()},
                                     {"sampler.cjs", embedded::profile_js()},
                                     {"go.sh", embedded::profile_go()},
                                     {"samples.jfc", embedded::profile_jfc()},
                                     {"Stacks.java", embedded::profile_java()}})
      write_file(tools / name, text);
    std::string editable;
    for (const std::string& file : files_) editable += context.kit().source.may_edit(file) ? file + "\n" : "";
    write_file(tools / "editable", editable);
    fs::create_directory(scratch_.path() / "samples");
    for (const char* name : {"tools", "samples"}) sandbox::hand_to_sandbox(scratch_.path() / name);
  }

  void compile() {
    const kit::Step& step = context_.kit().build;
    context_.report(Phase::building, "for a profile");
    sandbox::Box box(with_mounts(context_.build_spec(build_.checkout())), context_.stop_token());
    const sandbox::Result result = box.run(
        {with_tools("before_build\n" + step.run), kProfiledSlowdown * std::max(step.timeout_seconds, 60.0)});
    context_.note("the build", result);
    if (!result.ok())
      throw with_logs({"the build"}, Rejection(Verdict::build_failed, "for a profile, the build {}",
                                               describe_failure(result)));
    box.run({with_tools("after_build"), kToolSeconds});
  }

  // Returns how many inputs it ran on.
  std::size_t sample_cpu(PublicInputs& inputs) {
    const kit::Measure& measure = context_.kit().measure;
    const Stopwatch clock;
    std::size_t done = 0;
    const auto wants_more = [&](double cpu_seconds) {
      return (cpu_seconds < kEnoughCpuSeconds && clock.seconds() < kEnoughSeconds) ||
             (done < inputs.cases() && clock.seconds() < kMostSecondsForCases);
    };
    for (double cpu_seconds = 0; wants_more(cpu_seconds);) {
      // A worker's start is not timed, so each one gets more requests than all before it.
      Input input = measure.worker ? requests(inputs, 1 + 4 * done, done) : (++done, inputs.next());
      const sandbox::Result result =
          run("start_sampling\nexec sh -c " + shell_quote(measure.run.run), input, inputs);
      if (!result.ok() && (!measure.worker || result.ending != sandbox::Ending::exited))
        throw with_logs({"the run"}, Rejection(Verdict::crashed, "under a profiler, the run {}",
                                               describe_failure(result)));
      cpu_seconds += result.usage.cpu_seconds;
    }
    return done;
  }

  bool sample_gpu(PublicInputs& inputs) {
    const kit::Measure& measure = context_.kit().measure;
    std::size_t done = 0;
    const Input input = measure.worker ? requests(inputs, 2, done) : inputs.next();
    return std::ranges::any_of(std::array{"nvprof", "nsys"}, [&](const char* profiler) {
      return run(fmt::format("command -v {0} >/dev/null && on_gpu {0} {1}", profiler,
                             shell_quote(measure.run.run)),
                 input, inputs)
          .ok();
    });
  }

  Profile report() {
    const Fd text = memory_file();
    sandbox::Spec spec = with_mounts(context_.build_spec(build_.checkout()));
    spec.limits.output_bytes = kMostSampleBytes;
    const sandbox::Result result = sandbox::Box(spec, context_.stop_token())
                                       .run({with_tools("report"), kToolSeconds, {}, -1, text.get()});
    const kit::Source& source = context_.kit().source;
    Profile profile{read_samples(read_whole(text.get()), files_,
                                 [&](const std::string& path) { return source.may_edit(path); })};
    for (ProfilePart& part : profile.parts) {
      for (ProfilePart::Line& line : part.lines) line.text = text_of(line);
    }
    constexpr std::string_view kNote = "unknown: ";
    if (const std::size_t at = result.log.find(kNote); at != std::string::npos) {
      profile.note = one_line(split(std::string_view(result.log).substr(at + kNote.size()), '\n').front());
    } else if (profile.parts.empty()) {
      profile.note =
          "no profiler saw the editable code run: the measured command may not run it, may clear its "
          "environment, or may use no CPU time";
    }
    return profile;
  }

 private:
  sandbox::Spec with_mounts(sandbox::Spec spec) const {
    const std::set<std::string> languages = languages_in(context_.kit(), files_);
    spec.mounts.push_back({scratch_.path() / "tools", kProfileTools});
    spec.mounts.push_back({scratch_.path() / "samples", kSamplesFolder, sandbox::Mount::Access::write});
    spec.environment.push_back("THERMITE_LANGUAGES=" + join({languages.begin(), languages.end()}, " "));
    spec.environment.emplace_back("THERMITE_RUN_SEED=1");
    spec.watch_closely = false;
    widen_limits(spec.limits);
    spec.limits.disk_bytes *= 4;  // Names and lines take more room than the code.
    return spec;
  }

  // They end with its input, so that it exits.
  static Input requests(PublicInputs& inputs, std::size_t count, std::size_t& done) {
    constexpr std::size_t kMostRequests = 100;
    Input all;
    for (std::size_t i = 0; i < std::min(count, kMostRequests) && all.bytes.size() < kMostRequestBytes;
         ++i, ++done) {
      const std::string bytes = inputs.next().bytes;
      all.bytes += fmt::format("{}\n{}", bytes.size(), bytes);
    }
    return all;
  }

  sandbox::Result run(const std::string& commands, const Input& input, PublicInputs& inputs) {
    const kit::Measure& measure = context_.kit().measure;
    context_.report(Phase::measuring, "a profile");
    const ScratchFolder copies(scratch_.path());
    const fs::path checkout =
        measure.writable ? context_.copy_of(build_.checkout(), copies.path()) : build_.checkout();
    sandbox::Box box(with_mounts(context_.run_spec(checkout)), context_.stop_token());
    sandbox::Command command{with_tools(commands), kProfiledSlowdown * measure.run.timeout_seconds};
    if (measure.scoring == kit::Measure::Scoring::driver) {
      sandbox::Box driver(inputs.driver_spec(), context_.stop_token());
      const Run driven =
          run_driven(box, command, driver, {measure.score.run, command.timeout_seconds}, input);
      inputs.require_driven(*driven.driver, !driven.ok);
      context_.note("the run", driven.result);
      return driven.result;
    }
    const Fd request = sealed_memory_file(input.bytes);
    const Fd unread = memory_file();
    command.input = request.get();
    command.output = unread.get();
    sandbox::Result result = box.run(command);
    context_.note("the run", result);
    return result;
  }

  std::string text_of(const ProfilePart::Line& line) const {
    const std::string file =
        context_.repository().read(context_.job().candidate, line.file).value_or(repo::File()).content;
    const std::vector<std::string_view> lines = split_lines(file);
    return line.number <= lines.size() ? one_line(trim(lines[line.number - 1]), 100) : "";
  }

  JobContext& context_;
  ScratchFolder scratch_;
  std::vector<std::string> files_;
  Build build_;
};

}  // namespace

std::string why_unprofiled(const kit::PinnedKit& kit, const std::vector<std::string>& files) {
  const kit::Manifest& manifest = kit.manifest();
  if (!manifest.measure.run) return "the kit measures no run";
  if (languages_in(manifest, files).empty() && manifest.measure.gpus == 0)
    return "no editable file is in C, C++, Rust, Python, JavaScript, Go or Java";
  return why_no_public_case(kit);
}

void take_profile(JobContext& context) try {
  const Job& job = context.job();
  if (const std::string cause = why_unprofiled(job.kit, context.repository().paths(job.candidate));
      !cause.empty())
    throw NoPublicInput("{}", cause);
  PublicInputs inputs(context);
  ProfiledBuild build(context);
  build.compile();
  const std::size_t runs = build.sample_cpu(inputs);
  const bool lacks_kernels = !context.gpus().all().empty() && !build.sample_gpu(inputs);
  Profile& profile = context.evidence().profile.emplace(build.report());
  profile.runs = runs;
  if (lacks_kernels && profile.note.empty())
    profile.note = "the GPU's kernels, which take an nvprof or an nsys that works on this card";
} catch (const NoPublicInput& cause) {
  context.evidence().profile = {.note = cause.what()};
}

}  // namespace thermite::judge
