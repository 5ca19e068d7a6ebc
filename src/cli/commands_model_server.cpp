#include <unistd.h>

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

void serve_model(const ModelServerOptions& given, const std::stop_token& stop) {
  const sandbox::CpuSet cpus = sandbox::parse_cpus(given.cpus);
  const sandbox::ProcessPin pin(cpus);
  const auto report = [](const Json& news) { print_line(dump(news)); };
  const auto hold_cpus = [&] {
    const auto on_wait = [&](const judge::Progress&) { report({{"held_up", true}}); };
    auto lease = std::make_shared<judge::DeviceLease>(cpus, judge::Controls{on_wait, stop});
    report(Json::object());
    return lease;
  };
  serving::serve(given.settings, Fd(STDIN_FILENO), {hold_cpus, report}, stop);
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
