#include <fcntl.h>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/render.hpp"
#include "cli/terminal.hpp"
#include "repo/working_tree.hpp"

namespace thermite::cli {
namespace {

constexpr double kCloneSeconds = 1800;

// Without a choice, the only one there is.
Json chosen_campaign(const Client& client, const std::string& choice) {
  if (!choice.empty()) return client.call("get_campaign", {{"campaign", choice}});
  const Json campaigns = client.call("list_campaigns")["items"];
  if (campaigns.size() != 1)
    throw BadInput("there are {} campaigns, so name one; `thermited campaign list` shows them",
                   campaigns.size());
  return campaigns[0];
}

// Titles as a commit message does.
Json arguments_for(const Options& options, const Json& campaign, std::string patch,
                   std::string_view message) {
  const std::string title = one_line(take_line(message));
  Json arguments{{"campaign", campaign["id"]},   {"title", title},
                 {"hypothesis", message},        {"patch", std::move(patch)},
                 {"clean_up", options.clean_up}, {"idempotency_key", random_hex(16)}};
  for (const char* name : {"title", "hypothesis", "parent"}) {
    if (!options.argument(name).empty()) arguments[name] = options.argument(name);
  }
  if (title.empty() && options.argument("title").empty()) throw BadInput("say what the change does, with -m");
  return arguments;
}

// What a working tree's changes are taken from: a commit here, and the campaign's commit that matches it, if
// any.
struct Start {
  std::string here;
  std::string base;
  std::string name;
};

// After a win the tree is compared with that win. Otherwise it would propose the same change again, even one
// that the owner has withdrawn since, and could never take it back.
Start find_start(const Client& client, const Options& options, repo::WorkingTree& tree,
                 const std::string& key) {
  if (const std::string since = options.argument("since"); !since.empty())
    return {tree.resolve(since), "", since};
  std::optional<Start> start;
  for (const repo::WorkingTree::Submission& earlier : tree.submissions(key)) {
    const Json attempt = start ? Json() : client.call("get_attempt", {{"attempt", earlier.attempt}});
    if (!start && attempt["verdict"] == "promoted") {
      start = {earlier.snapshot, attempt["commit"], fmt::format("attempt {}", earlier.attempt)};
    } else if (start || !attempt["verdict"].is_null()) {
      tree.forget(key, earlier);
    }
  }
  if (start) return *start;
  const std::optional<std::string> bundled = tree.bundled_commit();
  return bundled ? Start{*bundled, *bundled, "the checkout"} : Start{tree.resolve("HEAD"), "", "HEAD"};
}

Json submit_tree(const Client& client, const Options& options) {
  repo::WorkingTree tree(options.project);
  const Json campaign = chosen_campaign(
      client, options.argument("campaign").empty() ? tree.campaign() : options.argument("campaign"));
  const std::string key =
      fmt::format("{}-{}", campaign["id"].dump(), sha256(campaign["baseline"].dump()).substr(0, 8));
  const Start start = find_start(client, options, tree, key);
  const repo::WorkingTree::Snapshot now = tree.take_snapshot();
  if (!now.left_out.empty())
    print_error("left out, as binary or part of a kit or data folder: " + one_line(join(now.left_out, ", ")));
  std::vector<std::string> paths;
  for (const repo::Change& change : tree.git().changes(start.here, now.commit)) paths.push_back(change.path);
  if (paths.empty())
    throw BadInput("nothing has changed since {}; --since COMMIT names another start", start.name);

  Json arguments = arguments_for(options, campaign, tree.git().diff(start.here, now.commit), now.message);
  if (!start.base.empty() && !arguments.contains("parent")) arguments["base"] = start.base;
  Json attempt = client.call_patiently("submit_attempt", arguments);
  tree.remember(key, {attempt["id"], now.commit});
  if (!options.json)
    say("Submitted attempt {}, with what changed since {}: {}", attempt["id"].dump(), start.name,
        one_line(join(paths, ", ")));
  return attempt;
}

Json submit_file(const Client& client, const Options& options) {
  campaign::Proposal proposal = read_proposal(options.argument("patch"));
  const Json campaign = chosen_campaign(client, options.argument("campaign"));
  Json attempt =
      client.call_patiently("submit_attempt", arguments_for(options, campaign, std::move(proposal.patch),
                                                            proposal.title + "\n" + proposal.hypothesis));
  if (!options.json) say("Submitted attempt {}", attempt["id"].dump());
  return attempt;
}

Json await_verdict(const Client& client, Json attempt) {
  for (std::string told; attempt["verdict"].is_null() && attempt["state"] != "held";) {
    const std::string cause = attempt["waiting_for"];
    // What only a person can mend gets a line of its own, whole.
    const bool is_stuck = cause.starts_with("the campaign") || cause.starts_with("the champion to") ||
                          cause.starts_with("room") || cause.starts_with("a machine with");
    if (is_stuck && std::exchange(told, cause.substr(0, 20)) != cause.substr(0, 20))
      print_error("waiting for " + cause);
    show_status(fmt::format("attempt {} waits for", attempt["id"].dump()), cause);
    attempt = client.call_patiently("wait_for_verdict", {{"attempt", attempt["id"]}, {"seconds", 1}});
  }
  return attempt;
}

}  // namespace

ExitCode submit(const Options& options, const std::stop_token& stop) {
  const Client client(options, stop);
  Json attempt =
      options.argument("patch").empty() ? submit_tree(client, options) : submit_file(client, options);
  if (!options.no_wait) attempt = await_verdict(client, std::move(attempt));
  const bool is_decided = !attempt["verdict"].is_null();
  if (options.json) {
    print_line(api::dump(attempt));
  } else if (is_decided || !options.no_wait) {
    render("AttemptDetail", attempt);
  }
  if (attempt["verdict"] == "error") return kFailure;
  return !is_decided || attempt["verdict"] == "promoted" ? kSuccess : kNegative;
}

ExitCode check_out(const Options& options, const std::stop_token& stop) {
  const Client client(options, stop);
  Json arguments{{"campaign", chosen_campaign(client, options.argument("campaign"))["id"]}};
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
  repo::WorkingTree(folder).remember_campaign(arguments["campaign"]);
  say("Checked out into {}. Edit it, and there run: thermited submit -m 'What it does'", printable(folder));
  return kSuccess;
}

}  // namespace thermite::cli
