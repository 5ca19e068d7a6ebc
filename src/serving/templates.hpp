#pragma once

// A model's chat template, which Python's Jinja runs in a sandbox. templates/render.py has the rules.

#include <mutex>

#include "base/tree.hpp"
#include "sandbox/box.hpp"
#include "serving/reply_reader.hpp"
#include "thermite/model.hpp"

namespace thermite::serving {

struct Prompt {
  std::string text;
  std::string turn;  // Its end, which opens the model's turn. The next prompt may write that part otherwise.
  ReplyForm form;
  std::string pattern;     // If the reply is forced to be JSON or a call.
  bool has_tools = false;  // The template would show tools to the model.
};

// For any thread.
class Templates {
 public:
  // Throws BadInput for a template that cannot work, and Error if Jinja is missing.
  Templates(const kernels::ChatInfo& chat, const fs::path& scratch);

  // Takes a request's body, which must be a JSON object. Throws BadInput. `before` is called when its turn
  // has come, and may throw.
  Prompt render(std::string_view body, const std::function<void()>& before = [] {});
  bool has_tools() const { return has_tools_; }

 private:
  void start();

  ScratchFolder folder_;
  bool has_tools_ = false;
  std::mutex mutex_;  // Guards all below.
  sandbox::Box box_;
  bool is_running_ = false;
};

}  // namespace thermite::serving
