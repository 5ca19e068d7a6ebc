#include <unistd.h>

#include <mutex>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "judge/device.hpp"
#include "serving/server.hpp"
#include "serving/templates.hpp"

namespace thermite::cli {
namespace {

struct ModelServerOptions {
  serving::ServerSettings settings;
  std::string cache;
  std::string isolation;
  std::string cpus;
  std::vector<std::string> gpu_bytes;
  bool json = false;
};

void inspect_model(const ModelServerOptions& given, const std::stop_token&) {
  const kernels::ChatInfo chat = kernels::read_chat_info(given.settings.file);
  const serving::Templates templates(chat, given.settings.scratch);
  print_line(dump({{"context", chat.context}}));
}

void place_model(const ModelServerOptions& given, const std::stop_token&) {
  std::vector<std::uint64_t> sizes;
  sizes.reserve(given.gpu_bytes.size());
  for (const std::string& bytes : given.gpu_bytes) sizes.push_back(parse_integer(bytes).value_or(0));
  print_line(dump({{"gpus", serving::gpus_needed(given.settings, sizes)}}));
}

// Keeps every job on this machine off the GPUs while the model is there, and off the CPUs while it computes.
// It tells the daemon which it is, in a line of JSON. For any thread.
class Occupancy {
 public:
  Occupancy(sandbox::CpuSet cpus, const std::vector<hardware::Gpu>& gpus, const std::stop_token& stop)
      : cpus_(std::move(cpus)),
        controls_{[](const judge::Progress&) { print_line(R"({"held_up": true})"); }, stop},
        gpus_({}, controls_, gpus) {}

  std::shared_ptr<void> hold_cpus() {
    const std::scoped_lock lock(mutex_);
    if (!lease_) {
      lease_.emplace(cpus_, controls_);
      print({});
    }
    ++holders_;
    return {this, [this](void*) {
              const std::scoped_lock again(mutex_);
              if (--holders_ > 0) return;
              lease_.reset();
              print({});
            }};
  }

  void report(Json news) {
    const std::scoped_lock lock(mutex_);
    print(std::move(news));
  }

 private:
  void print(Json news) const {
    news["busy"] = lease_.has_value();
    news["awaited"] = gpus_.is_awaited() || (lease_ && lease_->is_awaited());
    print_line(dump(news));
  }

  const sandbox::CpuSet cpus_;
  const judge::Controls controls_;
  const judge::DeviceLease gpus_;
  std::mutex mutex_;  // Guards all below.
  std::optional<judge::DeviceLease> lease_;
  int holders_ = 0;
};

void serve_model(const ModelServerOptions& given, const std::stop_token& stop) {
  const sandbox::CpuSet cpus = sandbox::parse_cpus(given.cpus);
  const sandbox::ProcessPin pin(cpus);
  // The daemon shows it only its own, and NVIDIA's come first.
  std::vector<hardware::Gpu> gpus =
      given.settings.gpus == 0 ? std::vector<hardware::Gpu>() : hardware::find_gpus();
  gpus.resize(std::min(gpus.size(), given.settings.gpus));
  Occupancy occupancy(cpus, gpus, stop);
  serving::serve(given.settings, Fd(STDIN_FILENO),
                 {[&] { return occupancy.hold_cpus(); }, [&](const Json& news) { occupancy.report(news); }},
                 stop);
}

}  // namespace

Command model_server_command() {
  static ModelServerOptions given;
  kernels::SessionOptions& room = given.settings.room;
  const Flags flags{flag("--gguf", given.settings.file, "The model"),
                    flag("--context", room.context, "Tokens of a conversation"),
                    flag("--conversations", room.texts, "At once"),
                    flag("--kv-cache", given.cache, "f16 or q8"),
                    flag("--scratch", given.settings.scratch, "A folder for the template's files"),
                    flag("--isolation", given.isolation, "The daemon's"),
                    flag("--gpus", given.settings.gpus, "How many to use"),
                    flag("--cpus", given.cpus, "Those of its devices"),
                    flag("--gpu-bytes", given.gpu_bytes, "The memory of each GPU that it could have"),
                    flag("--json", given.json, "Print a failure as JSON")};
  const auto command = [&](const char* name, const char* about, auto work) {
    return Command{name, about, flags, [work](const std::stop_token& stop) {
                     if (given.cache == "q8") given.settings.room.cache = kernels::CacheType::q8;
                     if (!given.isolation.empty())
                       sandbox::choose_isolation(parse_enum<sandbox::Isolation>(given.isolation));
                     try {
                       work(given, stop);
                     } catch (const kernels::Error& refusal) {
                       throw BadInput("{}", refusal.what());
                     }
                     return kSuccess;
                   }};
  };
  return {.name = "model-server",
          .about = "What the daemon runs for a model that it serves",
          .commands = {command("inspect", "Try its header and its template", inspect_model),
                       command("place", "Count the GPUs that it needs", place_model),
                       command("serve", "Answer the socket that is standard input", serve_model)}};
}

}  // namespace thermite::cli
