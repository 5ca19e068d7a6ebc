#include <fcntl.h>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"
#include "repo/exchange.hpp"

namespace thermite::cli {
namespace {

constexpr double kCloneSeconds = 1800;

// Without a choice, the only one there is. Either way this shows that the daemon answers.
std::int64_t chosen_campaign(const Client& client, const Options& options) {
  if (!options.argument("campaign").empty())
    return client.call("get_campaign", {{"campaign", options.argument("campaign")}})["id"];
  const Json campaigns = client.call("list_campaigns")["items"];
  if (campaigns.size() != 1)
    throw BadInput("there are {} campaigns, so name one; `thermited campaign list` shows them",
                   campaigns.size());
  return campaigns[0]["id"];
}

repo::Work gather_work(const Options& options) {
  if (!options.argument("patch").empty()) {
    campaign::Proposal proposal = read_proposal(options.argument("patch"));
    return {std::move(proposal.patch), proposal.title + "\n" + proposal.hypothesis};
  }
  repo::Work work = repo::read_working_tree(options.project, options.argument("since"));
  if (work.patch.empty())
    throw BadInput("nothing has changed in the working tree; for work that is committed, add --since COMMIT");
  if (work.message.empty() && options.argument("title").empty())
    throw BadInput("say what the change does, with -m");
  return work;
}

Json await_verdict(const Client& client, Json attempt) {
  while (attempt["verdict"].is_null() && attempt["state"] != "held") {
    show_status(fmt::format("attempt {} waits for", attempt["id"].get<std::int64_t>()),
                attempt["waiting_for"].get<std::string>());
    attempt = client.call_patiently("wait_for_verdict", {{"attempt", attempt["id"]}, {"seconds", 1}});
  }
  return attempt;
}

}  // namespace

ExitCode submit(const Options& options, const std::stop_token& stop) {
  const Client client(options, stop);
  repo::Work work = gather_work(options);
  std::string_view message = work.message;
  Json arguments{{"campaign", chosen_campaign(client, options)},
                 {"title", one_line(take_line(message))},
                 {"hypothesis", message},
                 {"patch", std::move(work.patch)},
                 {"clean_up", options.clean_up},
                 {"idempotency_key", random_hex(16)}};
  for (const char* name : {"title", "hypothesis", "parent"}) {
    if (!options.argument(name).empty()) arguments[name] = options.argument(name);
  }
  if (!work.base.empty() && !arguments.contains("parent")) arguments["base"] = work.base;
  Json attempt = client.call_patiently("submit_attempt", arguments);
  const std::int64_t id = attempt["id"];
  if (!options.json)
    say("Submitted attempt {}{}", id, work.paths.empty() ? "" : ": " + one_line(join(work.paths, ", ")));
  if (!options.no_wait) attempt = await_verdict(client, std::move(attempt));
  const bool is_decided = !attempt["verdict"].is_null();
  if (options.json) {
    print_line(api::dump(attempt));
  } else if (is_decided || !options.no_wait) {
    render("AttemptDetail", attempt);
    const bool has_logs = attempt["verdict"] == "build_failed" || attempt["verdict"] == "incorrect" ||
                          attempt["verdict"] == "crashed";
    if (has_logs) say("\nIts logs: thermited attempt logs {}", id);
  }
  if (attempt["verdict"] == "error") return kFailure;
  return !is_decided || attempt["verdict"] == "promoted" ? kSuccess : kNegative;
}

ExitCode check_out(const Options& options, const std::stop_token& stop) {
  const Client client(options, stop);
  Json arguments{{"campaign", chosen_campaign(client, options)}};
  if (!options.argument("attempt").empty()) arguments["attempt"] = options.argument("attempt");
  const std::string folder = options.out.empty() ? "campaign-" + arguments["campaign"].dump() : options.out;
  const ScratchFolder scratch;
  const fs::path bundle = scratch.path() / "champion.bundle";
  while_showing("checking out", [&] {
    const Fd file = open_file(bundle, O_WRONLY | O_CREAT);
    client.download("download_bundle", arguments,
                    [&](std::string_view bytes) { write_all(file.get(), bytes); });
    const Finished git = run_program({"git", "clone", "--quiet", "--origin", "origin", "--", bundle, folder},
                                     {}, kCloneSeconds);
    if (!git.ok) throw BadInput("{}", one_line(git.output));
  });
  say("Checked out into {}. Edit it, and there run: thermited submit {} -m 'What it does'", printable(folder),
      arguments["campaign"].dump());
  return kSuccess;
}

}  // namespace thermite::cli
