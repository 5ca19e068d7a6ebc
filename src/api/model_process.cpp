#include "api/model_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "api/own_program.hpp"
#include "base/text.hpp"
#include "sandbox/spec.hpp"

namespace thermite::api {
namespace {

Fd listen_at(const std::string& path) {
  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (bind(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0)
    throw_errno("make a socket for", "a served model");
  return socket;
}

std::string describe_end(int status) {
  constexpr int kSignalled = 128;
  if (status <= kSignalled) return fmt::format("its process exited with status {}", status);
  return fmt::format("its process was ended by the signal {}", sigabbrev_np(status - kSignalled) == nullptr
                                                                   ? "unknown"
                                                                   : sigabbrev_np(status - kSignalled));
}

}  // namespace

std::vector<std::string> server_words(const char* command, const ledger::Model& model) {
  return {"model-server",
          command,
          "--gguf=" + model.gguf,
          fmt::format("--context={}", model.context_tokens),
          fmt::format("--conversations={}", model.conversations),
          fmt::format("--kv-cache={}", model.kv_cache)};
}

std::vector<std::string> sandbox_words(const fs::path& scratch) {
  return {"--scratch=" + scratch.native(), "--isolation=" + name_of(sandbox::isolation())};
}

ModelProcess::ModelProcess(const ledger::Model& model, const rig::Devices& devices,
                           const rig::Members& members, const fs::path& scratch)
    : folder_(scratch), folder_fd_(open_file(folder_.path(), O_PATH | O_DIRECTORY)) {
  std::vector<hardware::Gpu> gpus;
  std::vector<std::string> ids;
  for (const std::size_t index : members) {
    if (devices[index].gpu) ids.push_back(gpus.emplace_back(*devices[index].gpu).id);
  }
  if (!gpus.empty()) gpus_in_use_.emplace(gpus);
  const std::vector<std::string> where{fmt::format("--gpus={}", gpus.size()),
                                       "--cpus=" + sandbox::format_cpus(rig::cpus_of(devices, members)),
                                       "--json"};
  make_private_folder(folder_.path() / "private");
  Pipe pipe = make_pipe();
  child_.emplace(own_command(server_words("serve", model) + sandbox_words(folder_.path()) + where),
                 std::vector{"CUDA_VISIBLE_DEVICES=" + join(ids, ",")}, listen_at(socket()).get(),
                 pipe.write.get(), pipe.write.get());
  output_ = std::move(pipe.read);
  fcntl(output_.get(), F_SETFL, O_NONBLOCK);
}

// A socket's path may have only 107 bytes, and the data folder's may be longer.
std::string ModelProcess::socket() const {
  return fmt::format("/proc/self/fd/{}/private/socket", folder_fd_.get());
}

void ModelProcess::take(std::string_view line) {
  const Json said = parse_object(line);
  silence_ = {};
  if (said.is_object()) state_ = said;
  if (said.contains("memory_bytes")) report_ = said;
  if (said.contains("error") && child_) trouble_ = text_in(said, "error");
  if (said.is_null()) last_words_ = one_line(line, 300);
}

void ModelProcess::look() {
  std::array<char, 4096> bytes{};
  ssize_t count = -1;
  while (output_ && (count = read(output_.get(), bytes.data(), bytes.size())) > 0) {
    unread_.append(bytes.data(), count);
    for (std::size_t end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n')) {
      take(std::string_view(unread_).substr(0, end));
      unread_.erase(0, end + 1);
    }
  }
  if (count != 0) return;
  if (child_ && trouble_.empty())
    trouble_ = describe_end(child_->wait(1)) + (last_words_.empty() ? "" : ": " + last_words_);
  child_.reset();
  output_.close();
}

void ModelProcess::stop(const std::string& cause) {
  if (child_) trouble_ = cause;
  child_.reset();
}

}  // namespace thermite::api
