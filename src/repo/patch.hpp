#pragma once

// Unified diffs, from git or from `diff -u`. libgit2's own reader takes only git's form, and applies a hunk
// only at the very line that it names.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/units.hpp"
#include "repo/repository.hpp"

namespace thermite::repo {

inline constexpr std::size_t kMaxPatchBytes = 8 * kMiB;
inline constexpr std::size_t kMaxPatchFiles = 1000;

class BadPatch : public BadInput {
 public:
  enum class Kind {
    malformed,
    too_large,
    forbidden,  // Binary data, a link, a submodule, or a path that leaves the project.
    conflict,   // Written against other code.
  };

  template <typename... Args>
  BadPatch(Kind kind, fmt::format_string<Args...> format, Args&&... args)
      : BadInput(format, std::forward<Args>(args)...), kind_(kind) {}

  Kind kind() const { return kind_; }

 private:
  Kind kind_;
};

struct Hunk {
  std::size_t patch_line = 0;  // Of its header, for messages.
  std::size_t old_start = 0;   // From 0.
  struct Line {
    char mark;         // ' ', '-' or '+'
    std::string text;  // With its ending, if it has one.
  };
  std::vector<Line> lines;
};

struct FilePatch {
  // As written, with any "a/" and "b/". Empty for a file that is created or deleted.
  std::string old_path;
  std::string new_path;
  bool exact_paths = false;  // From rename or copy lines, which have no prefix.
  bool keeps_old = false;    // A copy.
  std::optional<Mode> mode;
  std::vector<Hunk> hunks;
};

// Text around the diff, such as an email's, is passed over. Blank text is an empty patch. Throws BadPatch.
std::vector<FilePatch> parse_patch(std::string text);

// What the patch does to `commit`. A hunk may have moved, but its lines must match. Throws BadPatch.
Edits apply_patch(const Repository& repository, const std::string& commit,
                  const std::vector<FilePatch>& patch);

}  // namespace thermite::repo
