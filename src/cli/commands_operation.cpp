#include <fcntl.h>
#include <unistd.h>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"

namespace thermite::cli {
namespace {

using Type = api::Parameter::Type;

Json arguments_for(const api::Operation& operation, const Options& options) {
  Json arguments = Json::object();
  for (const api::Parameter& parameter : operation.parameters) {
    const std::optional<std::string>& given = options.arguments.at(parameter.name);
    if (!given) continue;
    // A URL, or a path on another machine, stays as it is.
    const bool is_here =
        parameter.type == Type::path && !given->empty() && given->find(':') == std::string::npos;
    arguments[parameter.name] = parameter.type == Type::document
                                    ? read_patch(*given)
                                    : (is_here ? fs::absolute(*given).native() : *given);
  }
  return arguments;
}

void write_out(std::string_view bytes) {
  write_all(STDOUT_FILENO, isatty(STDOUT_FILENO) != 0 ? printable(bytes) : std::string(bytes));
}

void download(const Client& client, const api::Operation& operation, const Json& arguments,
              const std::string& path) {
  if (path.empty()) {
    if ((operation.returns.ends_with("bundle") || operation.returns.ends_with("gzip")) &&
        isatty(STDOUT_FILENO) != 0)
      throw BadInput("this is not text; name a file with --output");
    return client.download(operation.name, arguments, write_out);
  }
  // A download that breaks off must neither look whole nor replace an earlier one.
  const bool is_special = fs::exists(path) && !fs::is_regular_file(fs::symlink_status(path));
  const fs::path draft = is_special ? path : path + ".part-" + random_hex(3);
  try {
    const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    while_showing("downloading", [&] {
      client.download(operation.name, arguments,
                      [&](std::string_view bytes) { write_all(file.get(), bytes); });
    });
    if (!is_special) fs::rename(draft, path);
  } catch (...) {
    if (!is_special) fs::remove(draft);
    throw;
  }
}

Json all_pages(const Client& client, const api::Operation& operation, Json arguments) {
  if (const api::Parameter* size = operation.find(operation.returns == "Text" ? "bytes" : "limit"))
    arguments[size->name] = size->most;
  Json whole = client.call(operation.name, arguments);
  while (!whole["next"].is_null()) {
    arguments["cursor"] = whole["next"];
    Json more = client.call(operation.name, arguments);
    whole["next"] = more["next"];
    if (whole.contains("text")) {
      whole["text"].get_ref<std::string&>() += more["text"].get<std::string>();
    } else {
      std::ranges::move(more["items"], std::back_inserter(whole["items"]));
    }
  }
  return whole;
}

}  // namespace

ExitCode use_operation(const Options& options, const std::stop_token& stop) {
  const api::Operation& operation = *api::find_operation(options.operation);
  const Client client(options, stop);
  const Json arguments = arguments_for(operation, options);
  if (operation.is_download()) {
    download(client, operation, arguments, options.out);
    return kSuccess;
  }
  const bool is_whole_text = operation.returns == "Text" && !arguments.contains("bytes");
  Json answer;
  while_showing(operation.command, [&] {
    answer = options.all_pages || is_whole_text ? all_pages(client, operation, arguments)
                                                : client.call(operation.name, arguments);
  });
  if (options.json) {
    print_line(api::dump(answer));
  } else if (is_whole_text) {
    write_out(answer["text"].get<std::string>());
  } else {
    render(operation.returns, answer);
  }
  return answer.value("whole", true) ? kSuccess : kNegative;
}

}  // namespace thermite::cli
