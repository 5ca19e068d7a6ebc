// The pages that are generated from the command line and the table of operations.

#include <algorithm>
#include <cctype>

#include "api/reference.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace thermite::embedded {
std::string_view man_page();
}

namespace thermite::cli {
namespace {

// Those that do something, as `campaign list` does and `campaign` does not.
std::vector<Usage> leaves_of(const Usage& command) {
  if (command.commands.empty()) return {command};
  std::vector<Usage> leaves;
  for (const Usage& inner : command.commands) std::ranges::move(leaves_of(inner), std::back_inserter(leaves));
  return leaves;
}

std::string roff(const std::string& text) {
  const std::string plain = replace_all(replace_all(text, "\\", "\\e"), "-", "\\-");
  return "\\&" + replace_all(replace_all(replace_all(plain, "'", "\\(aq"), "`", "\\(ga"), "~", "\\(ti");
}

std::string place_of(const Usage::Flag& flag) {
  std::string name = flag.position;
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

std::string man_entry(const Usage::Flag& flag) {
  std::vector<std::string> spellings;
  if (!flag.position.empty()) spellings.push_back("\\fI" + place_of(flag) + "\\fR");
  for (const std::string& name : flag.names) spellings.push_back("\\fB" + roff(name) + "\\fR");
  return fmt::format(".TP\n{}{}\n{}{}\n", join(spellings, ", "),
                     flag.takes_value && !flag.names.empty() ? " \\fIVALUE\\fR" : "", roff(flag.about),
                     flag.is_required ? " (required)" : "");
}

std::string man_page() {
  std::string commands;
  std::string which_daemon;
  for (const Usage& command : leaves_of(describe_command_line())) {
    std::string heading = command.words;
    std::string own;
    std::string shared;
    for (const Usage::Flag& flag : command.flags) {
      if (!flag.position.empty())
        heading += flag.is_required ? " " + place_of(flag) : " [" + place_of(flag) + "]";
      (flag.names_daemon ? shared : own) += man_entry(flag);
    }
    if (!shared.empty()) which_daemon = shared;
    commands += fmt::format(".SS {}\n{}. {}{}\n{}", roff(heading), roff(command.about), roff(command.footer),
                            shared.empty() ? "" : " It is a client.", own);
  }
  const std::string page = replace_all(embedded::man_page(), "@VERSION@", THERMITE_VERSION);
  return replace_all(replace_all(page, "@CLIENT_FLAGS@\n", which_daemon), "@COMMANDS@\n", commands);
}

// One line for each thing that a script may have relied on.
std::string flag_list() {
  std::string lines;
  for (const Usage& command : leaves_of(describe_command_line())) {
    lines += command.words + ":";
    int place = 0;
    for (const Usage::Flag& flag : command.flags) {
      if (!flag.position.empty()) lines += fmt::format(" {}={}", ++place, flag.position);
      if (!flag.names.empty()) lines += " " + join(flag.names, " ");
    }
    lines += "\n";
  }
  return lines;
}

}  // namespace

ExitCode print_manual(const Options& options, const std::stop_token&) {
  const std::string page = options.argument("page");
  print_line(trim(page == "man" ? man_page() : (page == "flags" ? flag_list() : api::reference_page())));
  return kSuccess;
}

}  // namespace thermite::cli
