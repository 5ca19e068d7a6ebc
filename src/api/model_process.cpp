#include "api/model_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "api/own_program.hpp"
#include "base/text.hpp"
#include "sandbox/spec.hpp"

namespace thermite::api {
namespace {

constexpr double kMostInspectingSeconds = 60;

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

bool is_nvidia(const rig::Device& device) { return device.gpu && device.gpu->vendor == "nvidia"; }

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

std::int64_t trained_context(const std::string& gguf, const fs::path& scratch) {
  const std::vector<std::string> words{"model-server", "inspect", "--gguf=" + gguf};
  return count_in(ask_ourselves(words + sandbox_words(scratch), kMostInspectingSeconds), "context");
}

rig::Members named_devices(const ledger::Model& model, const rig::Devices& devices) {
  rig::Members members;
  std::vector<std::string> names;
  for (std::size_t index = 0; index < devices.size(); ++index) {
    names.push_back(devices[index].name);
    if (model.device == "cpu" && !devices[index].gpu) members = {index};
  }
  if (!members.empty() || model.device.empty()) return members;
  // The name of a set of CPUs may hold a comma.
  for (const std::string_view name : split(model.device, model.device.starts_with("cpu") ? '+' : ',')) {
    const auto index = static_cast<std::size_t>(std::ranges::find(names, trim(name)) - names.begin());
    if (index == names.size())
      throw BadInput("this machine has no device {}; it has {}", in_quotes(name), join(names, " and "));
    if (std::ranges::count(members, index) > 0) throw BadInput("device names {} twice", names[index]);
    members.push_back(index);
  }
  const bool are_gpus =
      std::ranges::all_of(members, [&](std::size_t index) { return is_nvidia(devices[index]); });
  if (!are_gpus && (members.size() > 1 || devices[members.front()].gpu))
    throw BadInput("a model runs on one set of CPUs or on NVIDIA's GPUs, and {} is neither",
                   in_quotes(model.device));
  return members;
}

rig::Members choose_devices(const ledger::Model& model, const rig::Devices& devices,
                            const rig::Members& avoided, const std::stop_token& stop) {
  if (!model.device.empty()) return named_devices(model, devices);
  // The last ones first, since jobs take GPUs in groups from the first on.
  rig::Members gpus;
  for (std::size_t index = devices.size(); index-- > 0;) gpus.push_back(index);
  std::ranges::stable_partition(gpus, [&](std::size_t index) {
    return std::ranges::count(avoided, index) == 0 &&
           (!devices[index].gpu || hardware::probe(*devices[index].gpu).trouble.empty());
  });
  const auto cpus = std::ranges::find_if(gpus, [&](std::size_t index) { return !devices[index].gpu; });
  const rig::Members fallback = cpus == gpus.end() ? rig::Members() : rig::Members{*cpus};
  std::erase_if(gpus, [&](std::size_t index) { return !is_nvidia(devices[index]); });

  std::vector<std::string> words = server_words("place", model);
  for (const std::size_t index : gpus)
    words.push_back(fmt::format("--gpu-bytes={}", devices[index].gpu->memory_bytes));
  if (!gpus.empty()) gpus.resize(count_in(ask_ourselves(words, kMostInspectingSeconds, stop), "gpus"));
  if (gpus.empty() && fallback.empty())
    throw BadInput("it does not fit this machine's GPUs, and cpu_devices is 0");
  return gpus.empty() ? fallback : gpus;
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
  is_held_up_ = said.contains("held_up");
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
