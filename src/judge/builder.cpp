#include "judge/builder.hpp"

#include <algorithm>

#include "base/glob.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "judge/recorded_links.hpp"

namespace thermite::judge {
namespace {

// The change time cannot be set back, so an edit shows even if it was undone.
std::string identity_of(const fs::path& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0) return {};
  return fmt::format("{} {}.{}", info.st_ino, info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
}

void evict_oldest(const fs::path& builds, std::size_t kept) {
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(builds))
    entries.emplace_back(entry.last_write_time(gone), entry.path());
  std::ranges::sort(entries, std::greater());
  for (std::size_t i = kept; i < entries.size(); ++i) {
    // Moved aside first, so that a half-removed build is never taken for a whole one.
    const ScratchFolder bin(builds.parent_path());
    if (const Fd unused = try_lock(entries[i].second, LockKind::exclusive))
      fs::rename(entries[i].second, bin.path() / "old", gone);
  }
}

// A build may be made for the GPU that it finds, as with nvcc's -arch=native.
std::string cache_name(const Session& session, const std::string& key) {
  const std::string models = join(session.gpus().each(&Gpu::model), ",");
  return sha256(session.job().kit.hash() + key + toolchain_fingerprint() + models + layout_tool_hash())
      .substr(0, 32);
}

Rejection rejection_of(const sandbox::Result& result, Verdict verdict, std::string_view subject) {
  return {result.ending == sandbox::Ending::over_limit ? Verdict::limit_exceeded : verdict, "{} {}", subject,
          describe_failure(result)};
}

}  // namespace

CacheEntry::CacheEntry(const Session& session, const std::string& key,
                       const std::function<void(const fs::path&)>& fill)
    : folder_(session.cache() / "builds" / cache_name(session, key)) {
  if (!fs::exists(folder_)) {
    const fs::path draft = session.scratch() / random_hex(8);
    fs::create_directories(draft);
    fs::create_directories(folder_.parent_path());
    fill(draft);
    std::error_code filled_meanwhile;
    fs::rename(draft, folder_, filled_meanwhile);
  }
  lock_ = try_lock(folder_, LockKind::shared);
  fs::last_write_time(folder_, fs::file_time_type::clock::now());
  evict_oldest(folder_.parent_path(), session.kept_builds());
}

Build::Build(Session& session, const std::string& commit, const fs::path& folder, std::string owner)
    : session_(session), checkout_(folder / "work"), owner_(std::move(owner)) {
  const kit::Source& source = session.kit().source;
  const std::vector<std::string> paths = session.repository().check_out(
      commit, checkout_, [&](const std::string& path) { return source.may_edit(path); });
  sandbox::hand_to_sandbox(checkout_);
  for (const std::string& path : paths) {
    if (source.may_edit(path) || any_glob_matches(session.kit().artifacts, path)) continue;
    locked_[path] = identity_of(checkout_ / path);
  }
}

void Build::inspect_locked_files(std::string_view step, const std::set<std::string>* may_rewrite) {
  for (const auto& [path, identity] : locked_) {
    if (identity_of(checkout_ / path) == identity) continue;
    if (may_rewrite != nullptr && !may_rewrite->contains(path)) {
      throw Rejection(Verdict::forbidden, "{} changed {}, which is not editable", step, in_quotes(path));
    }
    rewritten_.insert(path);
  }
}

std::string Build::hash_artifacts() const {
  const std::vector<std::string>& patterns = session_.kit().artifacts;
  if (patterns.empty()) return {};
  Sha256 hash;
  std::set<std::string> missing(patterns.begin(), patterns.end());
  const fs::path root = fs::canonical(checkout_);
  walk_tree(root, [&](const std::string& path, const struct stat& info) {
    if (S_ISDIR(info.st_mode) || !any_glob_matches(patterns, path)) return true;
    std::error_code broken;
    const fs::path file = fs::canonical(root / path, broken);
    if (broken || !is_within(file, root) || !fs::is_regular_file(file)) {
      throw Rejection(Verdict::build_failed, "the artifact {} is not a file within the project",
                      in_quotes(path));
    }
    if ((fs::status(file).permissions() & fs::perms::owner_read) == fs::perms::none) {
      throw Rejection(Verdict::build_failed, "the artifact {} cannot be read", in_quotes(path));
    }
    hash.add_field(path).add(sha256_file(file));
    std::erase_if(missing, [&](const std::string& pattern) { return glob_matches(pattern, path); });
    return true;
  });
  if (!missing.empty())
    throw Rejection(Verdict::build_failed, "{} build made no artifact {}", owner_,
                    in_quotes(*missing.begin()));
  return hash.hex();
}

void Build::compile(const std::set<std::string>* may_rewrite) {
  const std::string step = owner_ + " build";
  session_.report(Phase::building, owner_ == "the" ? "" : step);
  session_.await_calm();
  if (const kit::Step& build = session_.kit().build) {
    const bool records = wants_layouts(session_.kit()) && session_.job().purpose != Purpose::borrow;
    sandbox::Spec spec = session_.build_spec(checkout_);
    if (records) record_links(session_, checkout_, spec);
    sandbox::Box box(spec, session_.stop_token());
    const sandbox::Result result = box.run({build.run, build.timeout_seconds});
    session_.note(step, result);
    if (may_rewrite == nullptr)
      inspect_locked_files(step, nullptr);  // So that they are known even if it fails.
    if (!result.ok()) throw rejection_of(result, Verdict::build_failed, step);
    if (records) finish_recording(box, checkout_);
  }
  inspect_locked_files(step, may_rewrite);
  artifacts_ = hash_artifacts();
}

// A check runs the candidate's code untimed, so what it writes must not reach a sample.
void Build::run_checks(const std::set<std::string>* may_rewrite) {
  if (session_.kit().checks.empty()) return;
  const fs::path unchecked = session_.copy_of(checkout_, session_.scratch());
  run_each_check(may_rewrite);
  fs::rename(checkout_, session_.scratch() / random_hex(8));  // A monitor may still have it in sight.
  fs::rename(unchecked, checkout_);
}

void Build::run_each_check(const std::set<std::string>* may_rewrite) {
  sandbox::Spec spec = session_.build_spec(checkout_);
  if (wants_layouts(session_.kit())) mount_layout_tool(session_, spec);
  sandbox::Box box(spec, session_.stop_token());
  for (const kit::Check& check : session_.kit().checks) {
    const std::string step = fmt::format("{} check '{}'", owner_, check.name);
    session_.report(Phase::checking, step);
    session_.await_calm();
    const sandbox::Result result = box.run({check.step.run, check.step.timeout_seconds});
    session_.note(step, result);
    inspect_locked_files(step, may_rewrite);
    if (!result.ok()) throw rejection_of(result, Verdict::incorrect, step);
    if (result.log.find(check.expect) == std::string::npos) {
      throw Rejection(Verdict::incorrect, "{} ended without printing {}", step, in_quotes(check.expect));
    }
    if (hash_artifacts() != artifacts_) {
      throw Rejection(Verdict::forbidden,
                      "{} changed the artifacts, so what was checked is not what would be timed", step);
    }
  }
}

void Build::finish() const {
  write_file(checkout_.parent_path() / "artifacts", artifacts_);
  write_file(checkout_.parent_path() / "rewritten", join({rewritten_.begin(), rewritten_.end()}, "\n"));
}

Reference::Reference(Session& session, const std::string& commit, const std::string& name)
    : entry_(session, session.repository().tree_id(commit), [&](const fs::path& folder) {
        try {
          Build build(session, commit, folder, fmt::format("the {}'s", name));
          build.compile(nullptr);
          build.run_checks(nullptr);
          build.finish();
        } catch (const Rejection& failure) {
          throw BrokenReference("{}", failure.what());
        }
      }) {}

void Reference::adopt(const Session& session, const std::string& commit, const fs::path& folder) {
  const CacheEntry entry(session, session.repository().tree_id(commit),
                         [&](const fs::path& draft) { fs::rename(folder, draft); });
}

std::set<std::string> Reference::rewritten() const {
  const std::string list = read_file(entry_.folder() / "rewritten");
  const std::vector<std::string_view> paths = split(list, '\n');
  return {paths.begin(), paths.end()};
}

}  // namespace thermite::judge
