// A patch, applied to a small project.

#include <algorithm>

#include "base/text.hpp"
#include "base/tree.hpp"
#include "fuzz/targets.hpp"
#include "repo/import.hpp"
#include "repo/patch.hpp"

namespace thermite::fuzz {
namespace {

struct Project {
  Project() {
    write_file(scratch.path() / "project/src/a.c", "one\n\ntwo\nthree\n");
    write_file(scratch.path() / "project/dos.c", "one\r\ntwo");
    fs::create_symlink("a.c", scratch.path() / "project/src/link");
    base = repo::import_project(git, {.folder = scratch.path() / "project"});
  }

  ScratchFolder scratch;
  repo::Repository git = repo::Repository::create(scratch.path() / "git");
  std::string base;
};

bool accepts(std::string_view input) try {
  static const Project project;
  const repo::Edits edits =
      repo::apply_patch(project.git, project.base, repo::parse_patch(std::string(input)));
  for (const auto& [path, file] : edits) {
    const auto leaves = [](std::string_view part) {
      return part.empty() || part == "." || part == ".." || lowered(part) == ".git";
    };
    require(std::ranges::none_of(split(path, '/'), leaves) && path.find('\0') == std::string::npos,
            "a path stays in the project");
    require(!file || file->mode == repo::Mode::file || file->mode == repo::Mode::executable,
            "a patch makes only plain files");
  }
  return !edits.empty();
} catch (const repo::BadPatch&) {
  return false;
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma)
std::vector<std::string> seeds() {
  return {
      "Title\n\ndiff --git a/src/a.c b/src/a.c\nold mode 100644\nnew mode 100755\n--- a/src/a.c\n+++ "
      "b/src/a.c\n@@ -1,4 +1,4 @@\n one\n\n-two\n+2\n three\n",
      "--- old/dos.c\t2026-01-01 00:00:00\r\n+++ new/dos.c\r\n@@ -2 +2 @@\r\n-two\r\n\\ No newline at end of "
      "file\r\n+2\r\n",
      "diff --git a/src/a.c \"b/src/\\303\\251.c\"\nsimilarity index 100%\nrename from src/a.c\nrename to "
      "\"src/\\303\\251.c\"\n",
      "diff --git a/n b/n\nnew file mode 100644\n--- /dev/null\n+++ b/n\n@@ -0,0 +1 @@\n+x\n",
      "--- a/src/a.c\n+++ /dev/null\n@@ -1,4 +0,0 @@\n-one\n-\n-two\n-three\n"};
}
// NOLINTEND(bugprone-suspicious-missing-comma)

}  // namespace

const Target kPatches{"patches", accepts, seeds};

}  // namespace thermite::fuzz
