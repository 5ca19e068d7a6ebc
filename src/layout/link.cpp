#include "layout/link.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstdlib>
#include <set>

#include "layout/protocol.hpp"

namespace thermite::layout {
namespace {

fs::path inputs_folder() { return fs::path(kRecordFolder) / "inputs"; }
fs::path record_of(const std::string& code_hash) { return fs::path(kRecordFolder) / "links" / code_hash; }

}  // namespace

Link Link::begin(std::string linker) {
  Link link{std::move(linker), fs::current_path().lexically_relative(fs::canonical(kCheckout))};
  for (char** variable = environ; *variable != nullptr; ++variable) link.environment.emplace_back(*variable);
  return link;
}

// A record is a list of words that each end in a NUL, and start with a letter that names their field.
void Link::save(const std::string& code_hash) const {
  Words words{"l" + linker, "f" + folder.native()};
  for (const auto& [letter, list] :
       {std::pair{'e', &environment}, {'c', &command}, {'s', &sections}, {'i', &inputs}}) {
    for (const std::string& word : *list) words.push_back(letter + word);
  }
  write_file(record_of(code_hash), join(words, '\0'));
}

std::optional<Link> Link::find(const std::string& code_hash) {
  if (!fs::exists(record_of(code_hash))) return std::nullopt;
  const Words words = split(read_file(record_of(code_hash)), '\0');
  const auto field = [&](char letter) {
    Words list;
    for (const std::string& word : words) {
      if (word.starts_with(letter)) list.push_back(word.substr(1));
    }
    return list;
  };
  return Link{field('l').at(0), field('f').at(0), field('e'), field('c'), field('s'), field('i')};
}

void Link::enter() const {
  const fs::path where = kCheckout / folder;
  fs::current_path(fs::is_directory(where) ? where : kCheckout);
  const fs::path temporary = fs::temp_directory_path();
  clearenv();
  for (const std::string& variable : environment) {
    const std::size_t equals = variable.find('=');
    setenv(variable.substr(0, equals).c_str(), variable.substr(equals + 1).c_str(), 1);
  }
  setenv("TMPDIR", temporary.c_str(), 1);
  unsetenv("MAKEFLAGS");  // Its job server is gone.
}

std::string Link::keep_input(const fs::path& name, std::string_view bytes) {
  const fs::path copy = inputs_folder() / hash_of(bytes) / name.filename();
  if (!fs::exists(copy)) write_file(copy, bytes);
  return inputs.emplace_back(copy);
}

bool is_builds_file(const fs::path& path) {
  struct stat file{};
  struct statvfs mount{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && file.st_uid == getuid() &&
         statvfs(path.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) == 0;
}

void keep_only_inputs_of(const std::vector<Link>& links) {
  std::set<fs::path> needed;
  for (const Link& link : links) {
    for (const std::string& input : link.inputs) needed.insert(fs::path(input).parent_path());
  }
  std::error_code none;
  for (const auto& entry : fs::directory_iterator(inputs_folder(), none)) {
    if (!needed.contains(entry.path())) fs::remove_all(entry.path());
  }
}

}  // namespace thermite::layout
