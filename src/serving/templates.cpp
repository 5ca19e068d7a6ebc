#include "serving/templates.hpp"

#include <ctime>

#include "base/text.hpp"
#include "embedded.hpp"

namespace thermite::serving {
namespace {

constexpr double kMostTemplateSeconds = 10;

fs::path write_renderer(const kernels::ChatInfo& chat, const fs::path& parent) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  localtime_r(&now, &local);
  fs::path folder = parent / "given";
  write_file(folder / "render.py", embedded::render_py());
  write_file(folder / "patterns.py", embedded::patterns_py());
  write_file(folder / "schemas.py", embedded::schemas_py());
  write_file(folder / "setup.json", dump({{"chat_template", chat.chat_template},
                                          {"tool_template", chat.tool_template},
                                          {"start_text", chat.start_text},
                                          {"end_text", chat.end_text},
                                          {"adds_start", chat.adds_start},
                                          {"utc_offset", local.tm_gmtoff}}));
  sandbox::hand_to_sandbox(folder);
  return folder;
}

}  // namespace

Templates::Templates(const kernels::ChatInfo& chat, const fs::path& scratch)
    : folder_(scratch),
      box_({.mounts = {{write_renderer(chat, folder_.path()), "/given"}},
            .environment = {"PATH=/usr/bin:/usr/local/bin:/bin"},
            .limits = {.memory_bytes = kGiB}}) {
  try {
    has_tools_ = render(R"({"messages": [{"role": "user", "content": "Hello"}],
                          "tools": [{"type": "function", "function": {"name": "greet"}}]})")
                     .has_tools;
  } catch (const BadInput& refusal) {
    throw BadInput("the model cannot be asked even a greeting: {}", refusal.what());
  }
}

void Templates::start() {
  const sandbox::Result result =
      box_.start_worker({"exec python3 -B /given/render.py", kMostTemplateSeconds});
  constexpr int kNoSuchProgram = 127;
  if (result.code == kNoSuchProgram || result.log.find("ModuleNotFoundError") != std::string::npos)
    throw Error(
        "chat templates need the system's Python with Jinja; on Debian and Ubuntu, install python3-jinja2");
  if (!result.ok())
    throw BadInput("the model's chat template cannot be used: it {}", describe_failure(result));
}

Prompt Templates::render(std::string_view body, const std::function<void()>& before) {
  const Fd reply = memory_file();
  {
    const std::scoped_lock lock(mutex_);
    before();
    if (!std::exchange(is_running_, false)) start();
    const sandbox::Result result = box_.exchange(sealed_memory_file(body).get(), reply.get());
    if (!result.ok()) throw BadInput("the model's chat template {}", describe_failure(result));
    is_running_ = true;
  }
  const Json answer = parse_object(read_whole(reply.get()));
  if (answer.contains("refusal")) throw BadInput("{}", one_line(text_in(answer, "refusal"), 600));
  return {text_in(answer, "prompt"),
          text_in(answer, "turn"),
          {parse_enum<CallSyntax>(text_in(answer, "syntax")), member(answer, "may_reason") == true,
           member(answer, "is_reasoning") == true},
          text_in(answer, "pattern"),
          member(answer, "has_tools") == true};
}

}  // namespace thermite::serving
