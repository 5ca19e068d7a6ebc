#include <strings.h>

#include <algorithm>

#include "base/text.hpp"
#include "repo/patch.hpp"

namespace thermite::repo {
namespace {

using Kind = BadPatch::Kind;

constexpr std::size_t kMaxPathBytes = 1024;
constexpr std::size_t kMaxNameBytes = 255;
constexpr std::size_t kMaxPathDepth = 64;
// Bounds the search for moved hunks, which a crafted patch could make quadratic.
constexpr std::size_t kMaxLineComparisons = 50'000'000;
// Bounds what copies of one large file can cost.
constexpr std::size_t kMaxEditedBytes = 512 * kMiB;

void require_safe(const std::string& path) {
  const std::vector<std::string_view> names = split(path, '/');
  if (path.starts_with('/') || std::ranges::count(names, "..") > 0) {
    throw BadPatch(Kind::forbidden, "the patch names {}, which is outside the project", in_quotes(path));
  }
  if (path.size() > kMaxPathBytes || names.size() > kMaxPathDepth ||
      std::ranges::any_of(names, [](std::string_view name) { return name.size() > kMaxNameBytes; })) {
    throw BadPatch(Kind::too_large, "the path {} is too long or too deep", in_quotes(path));
  }
  for (const std::string_view name : names) {
    const bool is_gits = strcasecmp(std::string(name).c_str(), ".git") == 0;
    if (is_gits || name.empty() || name == "." ||
        std::ranges::any_of(name, [](unsigned char c) { return c < ' ' || c == '\\'; })) {
      throw BadPatch(Kind::forbidden, "the patch names {}, which is not a path that a project may hold",
                     in_quotes(path));
    }
  }
}

std::string strip(std::string path, std::size_t folders) {
  if (path.starts_with('/')) return path;
  for (; folders > 0 && path.find('/') != std::string::npos && !path.starts_with("../"); --folders) {
    path.erase(0, path.find('/') + 1);
  }
  return path.starts_with("./") ? path.substr(2) : path;
}

std::string_view without_ending(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

class Applier {
 public:
  Applier(const Repository& repository, const std::string& commit)
      : repository_(repository), commit_(commit) {}

  Edits apply(const std::vector<FilePatch>& patch) {
    // Like patch's -p, but found rather than given: the files that exist tell where new ones belong.
    for (const FilePatch& file : patch) {
      if (const std::optional<std::size_t> level = find_level(file)) usual_level_ = level;
    }
    for (const FilePatch& file : patch) apply(file);
    for (const auto& [path, file] : edits_) {
      if (file) require_folders_above(path);
    }
    return std::move(edits_);
  }

 private:
  std::optional<File> current(const std::string& path) const {
    const auto edited = edits_.find(path);
    return edited != edits_.end() ? edited->second : repository_.read(commit_, path);
  }

  static const std::string& name_of(const FilePatch& file) {
    return file.new_path.empty() ? file.old_path : file.new_path;
  }

  static bool has_git_prefix(const FilePatch& file) {
    return (file.old_path.empty() || file.old_path.starts_with("a/")) &&
           (file.new_path.empty() || file.new_path.starts_with("b/"));
  }

  std::optional<std::size_t> find_level(const FilePatch& file) const {
    if (file.exact_paths || file.old_path.empty() || has_git_prefix(file)) return std::nullopt;
    for (std::size_t level = 0; level < 4; ++level) {
      const std::string path = strip(name_of(file), level);
      if (!path.starts_with('/') && current(path)) return level;
    }
    return std::nullopt;
  }

  void apply(const FilePatch& file) {
    std::size_t level = 0;
    if (!file.exact_paths)
      level = has_git_prefix(file) ? 1 : find_level(file).value_or(usual_level_.value_or(0));
    const std::string target = strip(name_of(file), level);
    const std::string source = file.exact_paths ? file.old_path : target;
    require_safe(target);
    require_safe(source);

    File result = starting_point(file, source);
    if (source != target && current(target))
      throw BadPatch(Kind::conflict, "the patch moves a file onto {}, which exists", in_quotes(target));
    result.content = apply_hunks(result.content, file, target);
    result.mode = file.mode.value_or(result.mode);
    edited_bytes_ += result.content.size();
    if (edited_bytes_ > kMaxEditedBytes)
      throw BadPatch(Kind::too_large, "the files that the patch changes exceed 512 MiB");
    if (file.new_path.empty() && !file.hunks.empty() && !result.content.empty()) {
      throw BadPatch(Kind::conflict, "the patch deletes {}, which holds lines that it does not list",
                     in_quotes(target));
    }
    if (!file.keeps_old) edits_[source] = std::nullopt;
    if (!file.new_path.empty()) edits_[target] = std::move(result);
  }

  File starting_point(const FilePatch& file, const std::string& path) const {
    std::optional<File> found = current(path);
    if (found && (found->mode == Mode::link || found->mode == Mode::submodule)) {
      throw BadPatch(Kind::forbidden, "the patch changes {}, which is a symbolic link or a submodule",
                     in_quotes(path));
    }
    if (found && (file.old_path.empty() || found->mode == Mode::folder)) {
      throw BadPatch(Kind::conflict, "the patch creates {}, which already exists", in_quotes(path));
    }
    if (!found && !file.old_path.empty()) {
      require_folders_above(path);
      throw BadPatch(Kind::conflict,
                     "the patch changes {}, which does not exist; paths start at the project's top folder",
                     in_quotes(path));
    }
    return std::move(found).value_or(File{});
  }

  void require_folders_above(const std::string& path) const {
    for (fs::path above = fs::path(path).parent_path(); !above.empty(); above = above.parent_path()) {
      const std::optional<File> found = current(above);
      if (!found || found->mode == Mode::folder) continue;
      const bool is_link = found->mode == Mode::link;
      throw BadPatch(is_link ? Kind::forbidden : Kind::conflict, "the patch writes beneath {}, which is a {}",
                     in_quotes(above.native()), is_link ? "symbolic link" : "file");
    }
  }

  bool matches_at(const std::vector<std::string_view>& lines, std::size_t at, const Hunk& hunk) {
    for (const Hunk::Line& line : hunk.lines) {
      if (++comparisons_ > kMaxLineComparisons)
        throw BadPatch(Kind::too_large, "the patch's hunks are too far from their lines");
      if (line.mark == '+') continue;
      if (at >= lines.size() || without_ending(lines[at++]) != without_ending(line.text)) return false;
    }
    return true;
  }

  // The match nearest to where the hunk says it belongs, at `earliest` or later.
  std::optional<std::size_t> locate(const std::vector<std::string_view>& lines, const Hunk& hunk,
                                    std::size_t earliest, std::ptrdiff_t drift) {
    const auto first = static_cast<std::ptrdiff_t>(earliest);
    const std::ptrdiff_t last = std::ssize(lines);
    const auto stated = static_cast<std::ptrdiff_t>(std::min(hunk.old_start, 2 * lines.size()));
    const std::ptrdiff_t expected = std::clamp(stated + drift, first, last);
    for (std::ptrdiff_t away = 0; expected + away <= last || expected - away >= first; ++away) {
      if (expected + away <= last && matches_at(lines, expected + away, hunk)) return expected + away;
      if (expected - away >= first && matches_at(lines, expected - away, hunk)) return expected - away;
    }
    return std::nullopt;
  }

  std::string apply_hunks(const std::string& content, const FilePatch& file, const std::string& path) {
    const std::vector<std::string_view> lines = split_lines(content);
    std::string result;
    std::size_t next = 0;
    std::ptrdiff_t drift = 0;
    for (const Hunk& hunk : file.hunks) {
      const std::optional<std::size_t> at = locate(lines, hunk, next, drift);
      if (!at)
        throw BadPatch(Kind::conflict, "the hunk at line {} of the patch does not match {}", hunk.patch_line,
                       in_quotes(path));
      drift = static_cast<std::ptrdiff_t>(*at) -
              static_cast<std::ptrdiff_t>(std::min(hunk.old_start, 2 * lines.size()));
      while (next < *at) result.append(lines[next++]);
      // If the patch lost the file's carriage returns on its way here, new lines get them back.
      const auto old_line =
          std::ranges::find_if(hunk.lines, [](const Hunk::Line& line) { return line.mark != '+'; });
      const bool lost_returns =
          old_line != hunk.lines.end() && lines[next].ends_with("\r\n") && !old_line->text.ends_with("\r\n");
      for (const Hunk::Line& line : hunk.lines) {
        if (line.mark == ' ') result.append(lines[next]);
        if (line.mark != '+') {
          ++next;
          continue;
        }
        if (!result.empty() && !result.ends_with('\n')) result += '\n';
        result += lost_returns && line.text.ends_with('\n') ? std::string(without_ending(line.text)) + "\r\n"
                                                            : line.text;
      }
    }
    while (next < lines.size()) result.append(lines[next++]);
    return result;
  }

  const Repository& repository_;
  const std::string& commit_;
  Edits edits_;
  std::optional<std::size_t> usual_level_;
  std::size_t comparisons_ = 0;
  std::size_t edited_bytes_ = 0;
};

}  // namespace

Edits apply_patch(const Repository& repository, const std::string& commit,
                  const std::vector<FilePatch>& patch) {
  return Applier(repository, commit).apply(patch);
}

}  // namespace thermite::repo
