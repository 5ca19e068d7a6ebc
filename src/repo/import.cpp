#include "repo/import.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/tree.hpp"
#include "base/units.hpp"
#include "repo/foreign.hpp"

namespace thermite::repo {
namespace {

using git::check;
using git::make;
using git::open_foreign;

constexpr std::uint64_t kMaxFileBytes = 256 * kMiB;
constexpr std::size_t kMaxFiles = 200'000;
constexpr std::string_view kSourceLabel = "From commit ";

bool is_git(const fs::path& folder) {
  return fs::exists(folder / ".git") || (fs::exists(folder / "HEAD") && fs::is_directory(folder / "objects"));
}

class Importer {
 public:
  Importer(Repository& repository, const Origin& origin) : repository_(repository), origin_(origin) {}

  std::string from_git(git_repository* source) {
    const std::string commit = git::resolve_commit(source, origin_.ref.empty() ? "HEAD" : origin_.ref);
    add_tree(source, git::tree_of(source, commit).get(), "", 0);
    return finish(fmt::format("Baseline\n\n{}{}", kSourceLabel, commit));
  }

  std::string from_folder() {
    if (!origin_.ref.empty())
      throw BadInput("source.ref is set, but {} is not a git repository", origin_.folder.native());
    // A handle of its own lends libgit2's .gitignore rules to a folder that has no repository.
    const Repository rules = Repository::open(repository_.path());
    check(git_repository_set_workdir(rules.handle(), origin_.folder.c_str(), 0), "read the project's folder");
    walk_tree(origin_.folder, [&](const std::string& path, const struct stat& info) {
      const fs::path full = origin_.folder / path;
      int ignored = 0;
      check(git_ignore_path_is_ignored(&ignored, rules.handle(), path.c_str()), "read .gitignore");
      // Objects left by the owner's own build would stand in for ours.
      if (ignored != 0 || is_left_out(path) || full.extension() == ".o" || full.filename() == "__pycache__")
        return false;
      if (S_ISLNK(info.st_mode)) add(path, GIT_FILEMODE_LINK, fs::read_symlink(full).native());
      if (S_ISREG(info.st_mode)) {
        add(path, (info.st_mode & S_IXUSR) != 0 ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB,
            read_file(full, kMaxFileBytes + 1));
      }
      return true;
    });
    return finish("Baseline");
  }

 private:
  bool is_left_out(const std::string& path) const {
    return std::ranges::count(origin_.left_out, origin_.folder / path) > 0;
  }

  void add(const std::string& path, git_filemode_t mode, std::string_view content) {
    if (content.size() > kMaxFileBytes) {
      throw BadInput("the project's file {} is larger than 256 MiB; name large data in a [[mount]]",
                     in_quotes(path));
    }
    if (content.size() < kKiB && content.starts_with("version https://git-lfs.github.com/spec/")) {
      throw BadInput(
          "{} is a Git LFS pointer; copy the checkout without its .git, or name the data in a [[mount]]",
          in_quotes(path));
    }
    if (git_index_entrycount(index_.get()) >= kMaxFiles)
      throw BadInput("the project has more than 200,000 files");
    git::add_to_index(index_.get(), path, mode, git::write_blob(repository_.handle(), content));
  }

  void add_tree(git_repository* source, const git_tree* tree, const std::string& prefix, int depth) {
    if (depth > kMaxTreeDepth)
      throw BadInput("the project's folders are nested more than {} deep", kMaxTreeDepth);
    for (std::size_t i = 0; i < git_tree_entrycount(tree); ++i) {
      const git_tree_entry* entry = git_tree_entry_byindex(tree, i);
      const std::string path = prefix + git_tree_entry_name(entry);
      const git_oid* id = git_tree_entry_id(entry);
      const git_filemode_t mode = git_tree_entry_filemode(entry);
      if (is_left_out(path)) continue;
      if (mode == GIT_FILEMODE_TREE) {
        add_tree(source, make<git::Tree>("read a tree", git_tree_lookup, source, id).get(), path + "/",
                 depth + 1);
      } else if (mode == GIT_FILEMODE_COMMIT) {
        add_submodule(path, *id, depth);
      } else {
        add(path, mode, git::content_of(make<git::Blob>("read a file", git_blob_lookup, source, id)));
      }
    }
  }

  // Its files become the project's own.
  void add_submodule(const std::string& path, const git_oid& commit, int depth) {
    if (origin_.folder.empty() || !is_git(origin_.folder / path)) {
      throw BadInput("the submodule {} is not checked out; name a checkout made with `git clone --recursive`",
                     in_quotes(path));
    }
    const git::Handle inner = open_foreign(origin_.folder / path);
    add_tree(inner.get(), git::tree_of(inner.get(), git::to_hex(commit)).get(), path + "/", depth + 1);
  }

  std::string finish(const std::string& message) {
    if (git_index_entrycount(index_.get()) == 0) throw BadInput("the project has no files");
    return repository_.commit_index(index_.get(), {}, message);
  }

  Repository& repository_;
  const Origin& origin_;
  git::Index index_ = make<git::Index>("make an index", git_index_new);
};

}  // namespace

std::string import_project(Repository& repository, const Origin& origin) {
  Importer importer(repository, origin);
  if (!origin.url.empty()) {
    const ScratchFolder scratch(repository.path().parent_path());
    return importer.from_git(git::fetch(origin.url, scratch.path() / "clone").get());
  }
  if (!fs::is_directory(origin.folder))
    throw BadInput("source.repo: {} is not a folder", origin.folder.native());
  return is_git(origin.folder) ? importer.from_git(open_foreign(origin.folder).get())
                               : importer.from_folder();
}

std::optional<std::string> source_commit(const Repository& repository, const std::string& baseline) {
  const std::string message = git_commit_message(git::find_commit(repository.handle(), baseline).get());
  const std::size_t at = message.find(kSourceLabel);
  if (at == std::string::npos) return std::nullopt;
  return std::string(trim(std::string_view(message).substr(at + kSourceLabel.size())));
}

bool has_commit(const fs::path& folder, const std::string& ref) {
  return git::has_commit(open_foreign(folder).get(), ref);
}

bool has_uncommitted_edits(const fs::path& folder) {
  if (!fs::exists(folder / ".git")) return false;
  using Status = std::unique_ptr<git_status_list, git::Deleter<git_status_list_free>>;
  const git::Handle checkout = open_foreign(folder);
  const git_status_options options = GIT_STATUS_OPTIONS_INIT;
  return git_status_list_entrycount(
             make<Status>("read a checkout's state", git_status_list_new, checkout.get(), &options).get()) >
         0;
}

}  // namespace thermite::repo
