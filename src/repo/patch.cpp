#include "repo/patch.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace thermite::repo {
namespace {

using Kind = BadPatch::Kind;

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// git puts a name with unusual characters in double quotes, with C's escapes.
std::string unquote(std::string_view text) {
  if (!take_prefix(text, "\"")) return std::string(text);
  std::string name;
  for (std::size_t i = 0; i < text.size() && text[i] != '"'; ++i) {
    if (text[i] != '\\' || i + 1 == text.size()) {
      name += text[i];
    } else if (++i; text[i] >= '0' && text[i] <= '3' && i + 2 < text.size()) {
      name += static_cast<char>((text[i] - '0') * 64 + (text[i + 1] - '0') * 8 + (text[i + 2] - '0'));
      i += 2;
    } else {
      name += text[i] == '"' || text[i] == '\\' ? text[i] : '\t';  // Any control character is refused later.
    }
  }
  return name;
}

// From a `---` or `+++` line. `diff -N` marks a missing file by the date of the epoch.
std::string header_path(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '\t');
  const bool at_epoch =
      parts.size() > 1 && (parts[1].starts_with("1970-01-01 ") || parts[1].starts_with("1969-12-31 "));
  const std::string path = unquote(trim(parts[0]));
  return path == "/dev/null" || at_epoch ? "" : path;
}

// An editor or a mail program that saves with CRLF changes every line, the headers too.
bool was_saved_with_crlf(std::string_view text) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (line.starts_with("+++ ") || line.starts_with("diff --git ")) return line.ends_with("\r\n");
  }
  return false;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) { advance(); }

  std::vector<FilePatch> parse() {
    std::vector<FilePatch> files;
    while (!line_.empty()) {
      refuse_binary();
      if (line_.starts_with("diff --git ")) {
        files.push_back(read_git_file());
      } else if (at_paths()) {
        files.emplace_back();
        read_paths_and_hunks(files.back());
      } else if (line_.starts_with("@@ -")) {
        throw malformed(
            "a hunk has no `---` and `+++` lines before it, or the hunk before it miscounts its lines");
      } else if (line_.starts_with("Only in ")) {
        throw malformed("a file was added or removed without its content; use `diff -ruN`");
      } else {
        advance();
      }
      if (files.size() > kMaxPatchFiles)
        throw BadPatch(Kind::too_large, "the patch changes more than {} files", kMaxPatchFiles);
    }
    return files;
  }

 private:
  void advance() {
    line_ = take_line(rest_);
    ++number_;
  }

  BadPatch malformed(std::string_view problem) const {
    return {Kind::malformed, "the patch is malformed at line {}: {}", number_, problem};
  }

  bool at_paths() const { return line_.starts_with("--- ") && rest_.starts_with("+++ "); }

  void refuse_binary() const {
    if (line_.starts_with("GIT binary patch") ||
        (line_.starts_with("Binary files ") && line_.ends_with(" differ\n"))) {
      throw BadPatch(Kind::forbidden,
                     "the patch changes a binary file (line {}), and only text can be reviewed", number_);
    }
  }

  Mode read_mode(std::string_view text) const {
    text = trim(text);
    if (text == "120000")
      throw BadPatch(Kind::forbidden, "the patch adds or changes a symbolic link (line {})", number_);
    if (text == "160000")
      throw BadPatch(Kind::forbidden, "the patch adds or changes a submodule (line {})", number_);
    if (text != "100644" && text != "100755" && text != "100664")
      throw malformed(in_quotes(text) + " is not a file's mode");
    return text == "100755" ? Mode::executable : Mode::file;
  }

  // False at the first line that is not one of git's extended headers.
  bool read_extended_header(FilePatch& file) const {
    std::string_view text = trim(line_);
    if (take_prefix(text, "new file mode ")) {
      file.mode = read_mode(text);
      file.old_path.clear();
    } else if (take_prefix(text, "deleted file mode ")) {
      read_mode(text);
      file.new_path.clear();
    } else if (take_prefix(text, "new mode ")) {
      file.mode = read_mode(text);
    } else if (take_prefix(text, "rename from ") || take_prefix(text, "copy from ")) {
      file.old_path = unquote(text);
      file.exact_paths = true;
      file.keeps_old = line_.starts_with("copy");
    } else if (take_prefix(text, "rename to ") || take_prefix(text, "copy to ")) {
      file.new_path = unquote(text);
    } else if (take_prefix(text, "index ")) {
      take_word(text);
      if (!text.empty()) read_mode(text);
    } else {
      return text.starts_with("old mode ") || text.starts_with("similarity ") ||
             text.starts_with("dissimilarity ");
    }
    return true;
  }

  FilePatch read_git_file() {
    // Unless a rename says otherwise below, both names are the same, and so is their length.
    const std::string_view names = trim(line_.substr(std::string_view("diff --git ").size()));
    FilePatch file{unquote(trim(names.substr(0, names.size() / 2))),
                   unquote(trim(names.substr(names.size() / 2)))};
    for (advance(); read_extended_header(file);) advance();
    refuse_binary();
    if (at_paths()) {
      read_paths_and_hunks(file);
    } else if (!file.mode && !file.exact_paths && !file.new_path.empty()) {
      throw malformed("expected the `---` and `+++` lines");
    }
    return file;
  }

  void read_paths_and_hunks(FilePatch& file) {
    const std::string old_path = header_path(line_.substr(4));
    advance();
    if (!file.exact_paths) {
      file.old_path = old_path;
      file.new_path = header_path(line_.substr(4));
    }
    if (file.old_path.empty() && file.new_path.empty()) throw malformed("the file has no name");
    advance();
    if (!line_.starts_with("@@")) throw malformed("expected a hunk that starts with `@@`");
    while (line_.starts_with("@@")) file.hunks.push_back(read_hunk());
    // Lines past the count would otherwise be dropped without a word. "-- " starts an email's signature.
    if ((line_.starts_with('+') || line_.starts_with('-')) && !at_paths() && trim(line_) != "--") {
      throw malformed("the hunk has more lines than its header counts");
    }
  }

  // "-12,3" gives {12, 3}.
  std::pair<std::size_t, std::size_t> read_range(std::string_view word, std::string_view sign) const {
    const bool is_signed = take_prefix(word, sign);
    const std::vector<std::string_view> parts = split(word, ',');
    const std::int64_t start = parse_integer(parts[0]).value_or(-1);
    const std::int64_t count = parts.size() == 1 ? 1 : parse_integer(parts[1]).value_or(-1);
    if (!is_signed || parts.size() > 2 || start < 0 || count < 0)
      throw malformed("expected a header such as `@@ -12,3 +12,4 @@`");
    return {start, count};
  }

  Hunk read_hunk() {
    std::string_view header = line_.substr(2);
    auto [old_start, old_left] = read_range(take_word(header), "-");
    std::size_t new_left = read_range(take_word(header), "+").second;
    Hunk hunk{number_, old_left == 0 || old_start == 0 ? old_start : old_start - 1};
    for (advance(); old_left > 0 || new_left > 0 || line_.starts_with('\\'); advance()) {
      if (line_.empty()) throw malformed("it ends in the middle of a hunk");
      // Editors trim the lone space of an empty line of context.
      const bool trimmed = line_ == "\n" || line_ == "\r\n";
      const char mark = trimmed ? ' ' : line_.front();
      if (mark == '\\' && !hunk.lines.empty()) {
        if (hunk.lines.back().text.ends_with('\n')) hunk.lines.back().text.pop_back();
        continue;
      }
      if (mark != ' ' && mark != '-' && mark != '+')
        throw malformed("the hunk has fewer lines than its header counts");
      if ((mark != '+' && old_left-- == 0) || (mark != '-' && new_left-- == 0)) {
        throw malformed("the hunk's lines do not agree with the counts in its header");
      }
      hunk.lines.push_back({mark, std::string(line_.substr(trimmed ? 0 : 1))});
    }
    return hunk;
  }

  std::string_view rest_;
  std::string_view line_;
  std::size_t number_ = 0;
};

}  // namespace

std::vector<FilePatch> parse_patch(std::string text) {
  if (text.size() > kMaxPatchBytes) throw BadPatch(Kind::too_large, "the patch is larger than 8 MiB");
  text = decode_text(std::move(text));
  if (trim(text).empty()) return {};
  if (was_saved_with_crlf(text)) text = replace_all(text, "\r\n", "\n");
  if (!text.ends_with('\n')) text += '\n';
  const bool has_binary_data = text.find('\0') != std::string::npos;
  std::vector<FilePatch> files = Parser(text).parse();
  if (files.empty()) {
    throw BadPatch(Kind::malformed, "the patch is {}not a unified diff, as `git diff` or `diff -u` writes it",
                   has_binary_data ? "binary data, " : "");
  }
  if (has_binary_data)
    throw BadPatch(Kind::forbidden, "the patch holds binary data, and only text can be reviewed");
  return files;
}

}  // namespace thermite::repo
