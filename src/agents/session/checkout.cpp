#include "agents/session/checkout.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "judge/job_context.hpp"
#include "judge/toolchain_mounts.hpp"
#include "repo/import.hpp"
#include "repo/working_tree.hpp"

namespace thermite::agents {
namespace {

constexpr const char* kReadyFile = "ready";
constexpr std::uint64_t kLeastProcesses = 1024;  // A CLI alone has dozens of threads.
constexpr const char* kStartRepository =
    "git init -q && git add -Af && git -c user.name=Thermite -c user.email=thermite@localhost commit -qm "
    "Champion";

void check_out(const SessionContext& context, const std::string& commit) {
  const kit::Source& source = context.manifest().source;
  repo::Repository::open(context.order.job.repository)
      .check_out(commit, checkout_of(context),
                 [&](const std::string& path) { return source.may_edit(path); });
  sandbox::hand_to_sandbox(checkout_of(context));
}

}  // namespace

sandbox::Spec lane_spec(const SessionContext& context) {
  const Lane& lane = context.order.lane;
  sandbox::Spec spec =
      judge::project_spec(context.order.job, context.daemon.workplace, checkout_of(context), context.folder);
  spec.limits.memory_bytes = std::max(spec.limits.memory_bytes, lane.most_memory_mib * kMiB);
  spec.limits.disk_bytes = std::max(spec.limits.disk_bytes, lane.most_disk_mib * kMiB);
  spec.limits.processes = std::max(spec.limits.processes, kLeastProcesses);
  spec.cpus = sandbox::place_beside(context.daemon.workplace.cpus, context.manifest().measure.cpus);
  spec.look_seconds = 0.2;
  return spec;
}

void prepare_checkout(const SessionContext& context) {
  const fs::path folder = checkout_of(context);
  check_out(context, context.order.session.base);
  const judge::Job& job = context.order.job;
  const std::optional<std::string> tag =
      repo::source_tag(repo::Repository::open(job.repository), job.baseline);
  sandbox::Box(lane_spec(context), context.stop)
      .run({kStartRepository + (tag ? " && git tag " + shell_quote(*tag) : ""), 600});
  if (context.order.start != context.order.session.base) {
    std::error_code no_git;
    fs::rename(folder / ".git", context.folder / "git", no_git);
    remove_tree(folder);
    check_out(context, context.order.start);
    fs::rename(context.folder / "git", folder / ".git", no_git);
  }
  // Only now, so that git has not taken in the toolchain.
  judge::make_mount_points(job.kit.toolchain(), folder);
  write_file(context.folder / kReadyFile, "");
}

bool has_checkout(const SessionContext& context) { return fs::exists(context.folder / kReadyFile); }

Changes capture_changes(const SessionContext& context, Work work, bool with_new_files) {
  const kit::Manifest& kit = context.manifest();
  // What a build leaves behind is no proposal.
  const auto counts = [&](const std::string& path, bool is_new) {
    if (is_new && !with_new_files) return false;
    if (kit.source.may_edit(path)) return !is_new || !any_glob_matches(kit.artifacts, path);
    return !is_new && !any_glob_matches(kit.artifacts, path) &&
           std::ranges::count(context.order.rewritten, path) == 0;
  };
  repo::Repository git = repo::Repository::open(context.order.job.repository);
  repo::Snapshot snapshot = repo::read_changes(git, context.order.session.base, checkout_of(context), counts);
  Changes changes{.left_out = std::move(snapshot.left_out)};
  if (snapshot.edits.empty()) return changes;
  std::vector<std::string> paths;
  for (const auto& [path, file] : snapshot.edits) {
    if (file && context.secrets.are_in(file->content)) throw BadInput("{} holds a secret", in_quotes(path));
    if (!kit.source.may_edit(path)) changes.forbidden.push_back(path);
    paths.push_back(path);
  }
  if (trim(work.title).empty()) work.title = "Change " + join(paths, ", ");
  work.title = one_line(context.secrets.removed_from(work.title));
  work.hypothesis = context.secrets.removed_from(work.hypothesis);
  work.commit = git.commit(context.order.session.base, snapshot.edits,
                           std::string(trim(work.title + "\n\n" + work.hypothesis.substr(0, 16 * kKiB))));
  changes.work = std::move(work);
  return changes;
}

Work require_work(const SessionContext& context, Work work) {
  const Changes changes = capture_changes(context, std::move(work));
  if (!changes.forbidden.empty())
    throw BadInput("these files may not change, so restore them with `git checkout`: {}",
                   one_line(join(changes.forbidden, ", ")));
  if (!changes.work)
    throw BadInput("no editable file has changed{}{}",
                   changes.left_out.empty() ? "" : "; these new files do not count: ",
                   one_line(join(changes.left_out, ", ")));
  return *changes.work;
}

}  // namespace thermite::agents
