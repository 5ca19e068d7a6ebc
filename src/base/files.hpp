#pragma once

#include <cstddef>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace thermite {

namespace fs = std::filesystem;

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() { close(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  void close();

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};

inline constexpr std::size_t kNoSizeLimit = std::numeric_limits<std::size_t>::max();

// Every descriptor made here is close-on-exec.
Fd open_file(const fs::path& path, int flags, unsigned mode = 0644);
Pipe make_pipe();
Fd memory_file();
// A file that nobody can change, positioned at its start.
Fd sealed_memory_file(std::string_view content);

// Reads from the current position to the end, or until `limit` bytes are in.
std::string read_up_to(int fd, std::size_t limit);
// Reads from the start, wherever the position is.
std::string read_whole(int fd, std::size_t limit = kNoSizeLimit);
std::string read_file(const fs::path& path, std::size_t limit = kNoSizeLimit);
// For /proc and /sys, where a missing file is an answer. `path` may be relative to `folder_fd`.
std::optional<std::string> try_read_at(int folder_fd, const std::string& path);
std::optional<std::string> try_read(const fs::path& path);

void write_all(int fd, std::string_view content);
// Creates the parent folders too.
void write_file(const fs::path& path, std::string_view content, unsigned mode = 0644);
// Readers see the old content or the new, never a part.
void replace_file(const fs::path& path, std::string_view content);

// Whether `path` is `folder` or lies beneath it. Compares names only.
bool is_within(const fs::path& path, const fs::path& folder);
// Creates a folder that only this user can enter, and refuses one that belongs to someone else.
void make_private_folder(const fs::path& path);

// Waits until all that was written to the file system which holds `path` is on disk.
void flush_file_system(const fs::path& path);

// An advisory lock, which the kernel releases if the process dies. Empty when someone else holds it.
enum class LockKind { shared, exclusive };
Fd try_lock(const fs::path& path, LockKind kind);

}  // namespace thermite
