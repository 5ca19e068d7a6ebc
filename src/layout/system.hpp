#pragma once

// Files and programs, for a tool that cannot link with `base`. Failures throw std::exception.

#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace thermite::layout {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Random = std::mt19937_64;

std::string read_file(const fs::path& path, std::size_t most_bytes = std::string::npos);
// Whole or not at all, since a build links in parallel. Creates the parent folders.
void write_file(const fs::path& path, std::string_view bytes);

// Not secure, and need not be: a collision can spoil only the build that makes it.
std::string hash_of(std::string_view bytes);
Words split(std::string_view text, char separator);
std::string join(const Words& words, char terminator);

// Gives its exit status. Its standard input and output are those files, where they are named.
int run(const Words& command, const fs::path& input = {}, const fs::path& output = {});
[[noreturn]] void become(const Words& command);

// A new file in the temporary folder, removed with this object.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view bytes = {});
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace thermite::layout
