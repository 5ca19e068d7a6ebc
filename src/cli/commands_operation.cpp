#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/held_wins.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"
#include "cli/weighing.hpp"

namespace thermite::cli {
namespace {

struct OperationOptions {
  Json arguments = Json::object();
  std::string out;
  bool json = false;
  bool all_pages = false;
};

void download(const Client& client, const api::Operation& operation, const Json& arguments,
              const std::string& path) {
  const auto fetch = [&](const std::function<void(std::string_view)>& write) {
    bool is_empty = true;
    client.fetch(operation.name, arguments, [&](std::string_view bytes) {
      is_empty &= bytes.empty();
      write(bytes);
    });
    if (is_empty && operation.returns == "text/x-diff")
      print_error("the patch is empty, because no file differs");
  };
  if (path.empty()) {
    if ((operation.returns.ends_with("bundle") || operation.returns.ends_with("gzip")) &&
        isatty(STDOUT_FILENO) != 0)
      throw BadInput("this is not text; name a file with --output");
    fetch(write_out);
    return;
  }
  // A download that breaks off must neither look whole nor replace an earlier one.
  const bool is_special = fs::exists(path) && !fs::is_regular_file(fs::symlink_status(path));
  const fs::path draft = is_special ? path : path + ".part-" + random_hex(3);
  try {
    const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    while_showing("downloading",
                  [&] { fetch([&](std::string_view bytes) { write_all(file.get(), bytes); }); });
    if (!is_special) fs::rename(draft, path);
  } catch (...) {
    if (!is_special) fs::remove(draft);
    throw;
  }
}

ExitCode use_operation(const api::Operation& operation, const OperationOptions& options,
                       const Client& client) {
  Json arguments = options.arguments;
  for (const api::Parameter& parameter : operation.parameters) {
    if (parameter.type == api::Parameter::Type::document && arguments.contains(parameter.name))
      arguments[parameter.name] = read_patch(arguments[parameter.name]);
  }
  choose_diff(client, operation, arguments);
  if (operation.is_download()) {
    download(client, operation, arguments, options.out);
    return kSuccess;
  }
  const bool is_whole_text =
      (operation.returns == "Text" || operation.returns == "Diff") && !arguments.contains("bytes");
  const bool is_agent_answer = operation.returns == "AgentAnswer";
  Json answer;
  while_showing(operation.command, [&] {
    answer = options.all_pages || is_whole_text ? client.all_pages(operation.name, arguments)
                                                : client.call(operation.name, arguments);
    while (is_agent_answer && answer["state"] == "waiting" && !arguments.contains("seconds"))
      answer = client.call(operation.name, arguments);
  });
  if (options.json) {
    print_line(dump(answer));
  } else if (is_whole_text) {
    write_out(answer["text"].get<std::string>());
  } else if (operation.returns == "Worth" && answer["state"] == "finished") {
    print_worth(answer, text_in(arguments, "campaign"));
  } else {
    render(operation.returns, answer);
  }
  if (!options.json) print_for_decision(client, operation, answer);
  return answer.value("whole", true) && (!is_agent_answer || answer["state"] == "done") ? kSuccess
                                                                                        : kNegative;
}

Command command_for(const api::Operation& operation, std::string_view name) {
  static OperationOptions given;
  Flags flags;
  for (const api::Parameter& parameter : operation.parameters)
    flags.push_back(parameter_flag(operation, parameter, given.arguments));
  flags.push_back(operation.is_download()
                      ? flag("-o,--output", given.out, "Write it to this file (default: standard output)")
                      : flag("--json", given.json, "Print the answer as JSON"));
  if (operation.find("limit") != nullptr) flags.push_back(flag("--all", given.all_pages, "Fetch every page"));
  const auto run = [&operation](const Client& client) { return use_operation(operation, given, client); };
  return client_command(std::string(name), operation.summary(), flags, run,
                        operation.about == operation.summary() ? "" : operation.about + ".");
}

Command& topic_among(Commands& commands, const std::string& name) {
  static const std::map<std::string, std::string> descriptions{
      {"campaign", "Create, list, change, pause, stop or fork campaigns"},
      {"attempt", "List, read, compare, approve, reject or withdraw attempts"},
      {"champion", "Take the champion as a pull request, patch or bundle, weigh its wins or roll it back"},
      {"export", "Export a campaign as CSV, JSONL or a report"},
      {"model", "Set, list or remove the models that lanes use"},
      {"lane", "Add, watch, message, redirect, reset or pause lanes of agents"},
      {"session", "What each agent did, and its transcript"},
      {"idea", "The queue of ideas"},
      {"instruction", "Standing instructions, and the record of all that lanes were told"},
      {"imported", "History from other tools, and the audit of its keeps"},
      {"research", "A research question's sources, claims and report"},
      {"token", "Create, list or revoke tokens"},
      {"kernel-job", "Check, time or generate with the kernel library, on the daemon's machine"},
      {"machine", "Add, list, drain or remove the machines that judge"},
      {"daemon", "Its health, metrics, API document, backup and verification"}};
  const auto known = std::ranges::find(commands, name, &Command::name);
  return known != commands.end() ? *known : commands.emplace_back(Command{name, descriptions.at(name)});
}

}  // namespace

Commands operation_commands() {
  Commands commands;
  for (const api::Operation& operation : api::operations()) {
    if (operation.command.empty()) continue;
    const std::vector<std::string_view> words = split(operation.command, ' ');
    Commands& place =
        words.size() > 1 ? topic_among(commands, std::string(words.front())).commands : commands;
    place.push_back(command_for(operation, words.back()));
  }
  return commands;
}

}  // namespace thermite::cli
