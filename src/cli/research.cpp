#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <set>

#include "base/glob.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "cli/batch.hpp"
#include "cli/render.hpp"
#include "cli/report.hpp"
#include "cli/terminal.hpp"
#include "judge/job.hpp"
#include "judge/project.hpp"
#include "ledger/event_kinds.hpp"
#include "setup/init.hpp"
#include "setup/recipe.hpp"

namespace thermite::cli {
namespace {

using ledger::Id;
using ledger::LaneRole;

constexpr const char* kKitFolder = "thermite-kit";

std::string as_model_name(const std::string& given) {
  std::string name = given.substr(0, 64);
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  return name;
}

class Research {
 public:
  Research(const ResearchOptions& options, const OwnDaemon& daemon, const std::stop_token& stop)
      : options_(options),
        daemon_(daemon),
        client_(daemon.client(stop)),
        workplace_(loose_workplace({.cpus = options.cpus})),
        kit_(fs::absolute(options.kit.empty() ? fs::path(options.project) / kKitFolder : options.kit)) {}

  ExitCode run() {
    const bool is_own_daemon = daemon_.is_ours();
    if (is_own_daemon) print_sign_in_link(client_.call("create_sign_in_link")["url"]);
    workers_models_ = names_several_models() ? options_.model : choose_model();
    model_ = workers_models_.substr(0, workers_models_.find(','));
    if (!options_.auditor.empty() && find_model(options_.auditor).is_null())
      throw BadInput("--auditor {} is not one of `thermited model list`", in_quotes(options_.auditor));
    const bool is_new_kit = options_.kit.empty() && !fs::exists(kit_ / kit::kManifestName);
    if (is_new_kit) guess_kit();
    const bool is_unshown = fs::exists(unshown_mark());
    if (!is_new_kit && !options_.inputs.empty())
      throw BadInput("--inputs is for a new kit, and {} holds one; remove that to start anew", kit_.native());
    if (const std::string work = judge::describe_uncommitted_work(kit::load_manifest(kit_).source, kit_);
        !work.empty())
      say("Note: {}.", work);
    open_campaign(is_new_kit || options_.is_new);
    if (is_unshown) draft_kit();
    const bool is_under_way = has_lane(LaneRole::worker);
    if (!is_under_way) {
      if (!check_kit()) return kFailure;
      if (is_unshown && !is_confirmed()) return kNegative;
      add_lanes();
    } else {
      adjust_lanes();
    }
    const std::string cursor = client_.last_event();
    try {
      ask("resume_campaign");
    } catch (const BadInput&) {
      if (is_under_way) print_outcome(client_);  // It is at a limit, and this is how to get its patch.
      throw;
    }
    say("\nCampaign {} {}. Ctrl-C {}.\n", campaign_, is_under_way ? "goes on" : "has started",
        is_own_daemon ? "pauses it, and the same command resumes it" : "ends only this view of it");
    client_.follow_events({{"cursor", cursor}}, [&](const Json& event) {
      if (event["campaign"] == campaign_ || event["campaign"].is_null()) render_event(event);
      if (event["kind"] == ledger::kAttemptHeld || event["kind"] == ledger::kAuditConcluded)
        print_waiting_wins();
      return event["campaign"] != campaign_ || event["kind"] != ledger::kCampaignLimitReached;
    });
    const bool is_interrupted = client_.stop().stop_requested();
    const Client unstopped = daemon_.client({});
    // Or the next daemon in this data folder, started for another project, would go on spending on this one.
    if (is_own_daemon && is_interrupted)
      unstopped.call("pause_campaign",
                     {{"campaign", campaign_}, {"reason", "`thermited run` was interrupted"}});
    if (is_own_daemon || !is_interrupted) print_outcome(unstopped);
    if (!is_interrupted) say("To go on, run this again with a higher limit.");
    return kSuccess;
  }

 private:
  // Those of an operation's arguments that were given as flags.
  Json arguments_for(const char* operation) const {
    Json arguments = Json::object();
    for (const api::Parameter& parameter : api::find_operation(operation)->parameters) {
      if (options_.arguments.contains(parameter.name))
        arguments[parameter.name] = options_.arguments[parameter.name];
    }
    return arguments;
  }

  Json ask(const char* operation) const { return client_.call(operation, {{"campaign", campaign_}}); }

  // Those that have agents.
  Json lanes() const {
    Json found = ask("list_lanes")["items"];
    std::erase_if(found.get_ref<Json::array_t&>(),
                  [](const Json& lane) { return lane["runtime"] == "tuner"; });
    return found;
  }

  bool has_lane(LaneRole role) const {
    return std::ranges::any_of(lanes(), [&](const Json& lane) { return lane["role"] == role; });
  }

  std::string kit_hash() const { return kit::PinnedKit::pin(kit_, workplace_.cache / "kits").hash(); }
  // Exists while the kit is as we wrote it and its owner has not seen it, so that Ctrl-C confirms nothing.
  fs::path unshown_mark() const { return daemon_.folder() / "drafts" / ("unshown-" + kit_hash()); }

  // Null if there is none.
  Json find_model(const std::string& name) const {
    const Json known = client_.call("list_models")["items"];
    const auto model = std::ranges::find_if(known, [&](const Json& each) { return each["name"] == name; });
    return model == known.end() ? Json() : *model;
  }

  bool names_several_models() const {
    const std::vector<std::string_view> names = split(options_.model, ',');
    if (names.size() == 1 || !arguments_for("set_model").empty()) return false;
    for (const std::string_view name : names) {
      if (find_model(std::string(name)).is_null())
        throw BadInput("of several models, each must be one of `thermited model list`, and {} is not",
                       in_quotes(name));
    }
    return true;
  }

  // Under the file's name, unless another model has that.
  std::string serve_file(const fs::path& given) const {
    const std::string file = kit::resolve_path(".", given);
    std::string name = as_model_name(given.stem());
    for (const Json models = client_.call("list_models"); const Json& model : models["items"]) {
      if (model["gguf"] == file) return set_served(model["name"], file);
    }
    if (!find_model(name).is_null()) name = name.substr(0, 55) + "-" + sha256(file).substr(0, 8);
    return set_served(name, file);
  }

  std::string set_served(const std::string& name, const std::string& file) const {
    Json arguments = arguments_for("set_model");
    arguments.update({{"name", name}, {"gguf", file}});
    Json serving = client_.call("set_model", arguments)["serving"];
    for (; text_in(serving, "state") == "waiting" || text_in(serving, "state") == "loading";
         serving = member(find_model(name), "serving")) {
      show_status("loading the model", text_in(serving, "devices"));
      if (!sleep_for(0.1, client_.stop())) throw Cancelled();
    }
    if (text_in(serving, "state") == "failed") throw BadInput("{}", text_in(serving, "trouble"));
    if (member(serving, "has_tools") == false)
      say("Note: this model's chat template does not show it any tools, so as an agent it will not edit "
          "code.");
    return name;
  }

  std::string choose_model() const {
    const std::string& given = options_.model;
    Json arguments = arguments_for("set_model");
    arguments["model"] = given;
    if (const Json model = find_model(given); !model.is_null()) {
      if (arguments.size() == 1) return given;
      if (!arguments.contains("base_url")) arguments["model"] = model["model"];
    }
    if (lowered(given).ends_with(".gguf") && !arguments.contains("base_url")) return serve_file(given);
    const std::string provider = given.substr(0, given.find('/'));
    const std::vector<std::string>& providers = api::find_operation("set_model")->find("provider")->choices;
    if (!arguments.contains("base_url") && std::ranges::count(providers, provider) > 0) {
      arguments.update({{"provider", provider}, {"model", given.substr(given.find('/') + 1)}});
    } else if (!arguments.contains("base_url") && arguments.size() == 1) {
      throw BadInput(
          "--model {} needs --base-url, unless it is one of `thermited model list`, a .gguf file, or "
          "PROVIDER/MODEL with "
          "one of {}",
          in_quotes(given), join(providers, ", "));
    }
    arguments["name"] = as_model_name(given);
    return client_.call("set_model", arguments)["name"];
  }

  void guess_kit() const {
    const setup::InitReport report = setup::init_kit(
        {.project = options_.project, .kit_folder = kit_, .inputs = options_.inputs, .is_for_drafter = true},
        workplace_, showing_progress(client_.stop()));
    if (report.lack != setup::Lack::nothing) say("The first guess at a kit does not work: {}.", report.cause);
    write_file(unshown_mark(), "");
  }

  void open_campaign(bool is_new) {
    const std::string hash = kit_hash();
    const Json known = client_.call("list_campaigns", {{"limit", 1000}});
    for (const Json& campaign : known["items"]) {
      if (campaign["kit"] == hash && !is_new) campaign_ = campaign["id"];
    }
    for (const Json& other : known["items"]) {
      if (other["id"] != campaign_ && other["state"] == "running")
        say("Campaign {0} ({1}) runs in this data folder too; `thermited campaign pause {0}` stops its "
            "spending.",
            other["id"].get<Id>(), one_line(text_in(other, "name")));
    }
    Json settings = arguments_for("change_campaign");
    settings["goal"] = *options_.goal;
    settings.update(campaign_ != 0 ? Json{{"campaign", campaign_}}
                                   : Json{{"kit", kit_.native()}, {"paused", true}});
    campaign_ = client_.call(campaign_ != 0 ? "change_campaign" : "create_campaign", settings)["id"];
  }

  Json add_lane(LaneRole role, const std::string& model) const {
    Json arguments = arguments_for("add_lane");
    arguments.update({{"campaign", campaign_}, {"role", role}, {"model", model}});
    return client_.call("add_lane", arguments);
  }

  // Null if it is done already.
  Json find_drafter() const {
    for (const Json& lane : lanes()) {
      if (lane["role"] == LaneRole::drafter) return lane["id"];
    }
    return ask("get_kit_draft")["items"].empty() ? add_lane(LaneRole::drafter, model_)["id"] : Json();
  }

  void draft_kit() const {
    say("The model is drafting the kit.");
    const std::string start = client_.last_event();
    for (const Json id = find_drafter(); !id.is_null();) {
      const Json lane = client_.call("get_lane", {{"lane", id}});
      if (lane["state"] == "removed") break;
      show_status("drafting the kit", lane["activity"].get<std::string>());
      if (lane["session"].is_null()) give_up_if_stuck(id, start);
      if (!sleep_for(0.1, client_.stop())) throw Cancelled();
    }
    const Json files = ask("get_kit_draft")["items"];
    if (files.empty()) {
      const Json last = client_.call("list_sessions", {{"campaign", campaign_}, {"limit", 1}})["items"];
      return say("The model could not draft the kit ({}), so it is only a guess.",
                 last.empty() ? "" : text_in(last[0], "detail"));
    }
    for (const auto& guessed : fs::directory_iterator(kit_)) {
      if (any_glob_matches({setup::kGeneratorFile, "[hH]arness.*"}, guessed.path().filename().native()))
        fs::remove(guessed);
    }
    for (const Json& file : files) {
      const std::string text = file["text"];
      write_file(kit_ / file["path"].get<std::string>(), text, text.starts_with("#!") ? 0755 : 0644);
    }
    write_file(unshown_mark(), "");
    if (kit_hash() != text_in(ask("get_campaign"), "kit"))
      client_.call("change_kit", {{"campaign", campaign_}, {"kit", kit_.native()}});
  }

  // Empty if the model, or one that it falls back to, may be asked now.
  std::string trouble_of_model() const {
    const std::string now = format_time(system_clock().now_ms());
    std::string trouble;
    std::set<std::string> seen;
    for (std::string name = model_; !name.empty() && seen.insert(name).second;) {
      const Json model = find_model(name);
      if (model.is_null() || text_in(model, "retry_at") <= now) return {};
      if (trouble.empty()) trouble = fmt::format("the model {} {}", name, text_in(model, "trouble"));
      name = text_in(model, "fallback");
    }
    return trouble;
  }

  // Someone is still at the terminal, so a wrong key or URL, or a limit, should not be waited out.
  void give_up_if_stuck(const Json& drafter, const std::string& since) const {
    std::string cause = trouble_of_model();
    bool is_rate_limit = false;
    for (const Json events = client_.all_pages("list_events", {{"cursor", since}});
         const Json& event : events["items"]) {
      if (event["kind"] == ledger::kModelTrouble)
        is_rate_limit = text_in(event["data"], "cause") == "rate_limit";
      if (event["kind"] == ledger::kCampaignLimitReached && event["campaign"] == campaign_) {
        cause = text_in(event["data"], "state_reason");
        is_rate_limit = false;
      }
    }
    if (cause.empty() || is_rate_limit) return;
    client_.call("remove_lane", {{"lane", drafter}});
    client_.call("archive_campaign", {{"campaign", campaign_}, {"reason", "its kit was never drafted"}});
    setup::remove_kit(kit_);
    throw BadInput("the kit cannot be drafted: {}", cause);
  }

  bool check_kit() const {
    const judge::LooseProject project(kit_, workplace_.cache);
    judge::Job job = project.job(judge::Purpose::calibrate);
    if (job.kit.manifest().measure.run.run == setup::kUnknownCommand)
      throw BadInput("nothing says what to measure; set measure.run in {}",
                     (kit_ / kit::kManifestName).native());
    job.sampling_seconds = 2;
    job.wants_reach = true;
    const judge::Judgement judgement = judge::judge(job, workplace_, showing_progress(client_.stop()));
    if (judgement.is_project_broken) {
      say("The project does not work yet: {}\nMending that is the agents' first job.", judgement.reason);
      return true;
    }
    print_kit_report(job.kit, judgement);
    if (judgement.verdict == Verdict::error)
      say("Mend {}, and run this again.", (kit_ / kit::kManifestName).native());
    return judgement.verdict != Verdict::error;
  }

  bool is_confirmed() const {
    walk_tree(kit_, [&](const std::string& path, const struct stat& info) {
      // Those are the owner's own files, which no draft may add to.
      if (S_ISDIR(info.st_mode) && (path == "cases" || path == "private/cases")) return false;
      if (S_ISREG(info.st_mode))
        say("\n{}\n{}", paint(Colour::faint, "--- " + printable((kit_ / path).native())),
            printable(trim(read_file(kit_ / path, 256 * kKiB))));
      return true;
    });
    if (std::string answer; !options_.yes && isatty(STDIN_FILENO) != 0) {
      say("\nThis kit decides what counts as a win. Start with it? [y/N]");
      std::getline(std::cin, answer);
      if (trim(answer) != "y" && trim(answer) != "Y" && trim(answer) != "yes") {
        say("\nNothing has started. Edit the kit, and run this again.");
        return false;
      }
    } else if (!options_.yes) {
      say("\nNothing has started. Read or edit the kit; running this again confirms it.");
    }
    fs::remove(unshown_mark());
    return options_.yes || isatty(STDIN_FILENO) != 0;
  }

  void add_lanes() const {
    for (const LaneRole role : {LaneRole::auditor, LaneRole::planner, LaneRole::supervisor}) {
      if (options_.workers_only || has_lane(role)) continue;
      add_lane(role, role == LaneRole::auditor && !options_.auditor.empty() ? options_.auditor : model_);
    }
    for (std::int64_t i = 0; i < options_.lanes.value_or(2); ++i) add_lane(LaneRole::worker, workers_models_);
  }

  // Flags win over what the campaign has, but a model that some worker uses leaves the owner's mix alone.
  void adjust_lanes() const {
    const Json all = lanes();
    const bool is_new_model = std::ranges::none_of(all, [&](const Json& lane) {
      return lane["role"] == LaneRole::worker && lane["model"] == workers_models_;
    });
    std::int64_t workers = 0;
    for (const Json& lane : all) {
      const bool is_worker = lane["role"] == LaneRole::worker;
      if (is_worker) ++workers;
      if (is_worker && workers > options_.lanes.value_or(workers)) {
        client_.call("remove_lane", {{"lane", lane["id"]}});
        continue;
      }
      Json wanted = is_worker ? arguments_for("change_lane") : Json::object();
      if (is_new_model && lane["role"] != LaneRole::auditor)
        wanted["model"] = is_worker ? workers_models_ : model_;
      if (lane["role"] == LaneRole::auditor && !options_.auditor.empty()) wanted["model"] = options_.auditor;
      Json changed = lane;
      changed.update(wanted);
      if (changed == lane) continue;
      wanted["lane"] = lane["id"];
      client_.call("change_lane", wanted);
    }
    for (; workers < options_.lanes.value_or(0); ++workers) add_lane(LaneRole::worker, workers_models_);
  }

  void print_waiting_wins() {
    for (const Json held = client_.call("list_attempts", {{"campaign", campaign_}, {"state", "held"}});
         const Json& win : held["items"]) {
      const Id id = win["id"];
      if (announced_.contains(id)) continue;
      if (client_.call("get_attempt", {{"attempt", id}})["waiting_cause"] == "auditor") continue;
      announced_.insert(id);
      const std::string how =
          fmt::format("`thermited attempt show {0}`, then `thermited attempt approve {0}`", id);
      print_line(paint(Colour::doubtful, "A win waits for you: " + how));
    }
  }

  void print_outcome(const Client& client) const {
    const Json campaign = client.call("get_campaign", {{"campaign", campaign_}});
    say("\nCampaign {} has {} from {}, for {} tokens{}.", campaign_, count_of(campaign["wins"], "win"),
        count_of(campaign["attempts"], "attempt"), campaign["tokens"].get<std::int64_t>(),
        campaign["dollars"] == 0 ? "" : fmt::format(" and ${:.2f}", campaign["dollars"].get<double>()));
    if (campaign["wins"] != 0)
      say("The champion's patch is {}", save_champion_patch(client, campaign_, daemon_.folder()).native());
    if (campaign["counts"].contains("held"))
      say("A win is held; `thermited serve` lets you read and approve it.");
  }

  const ResearchOptions& options_;
  const OwnDaemon& daemon_;
  Client client_;
  judge::Workplace workplace_;
  fs::path kit_;
  std::string workers_models_;
  std::string model_;  // The first of them, for the other roles.
  Id campaign_ = 0;
  std::set<Id> announced_;
};

// Every limit, and the few others that matter at the start.
std::vector<const char*> campaign_settings() {
  std::vector<const char*> names;
  for (const api::Parameter& parameter : api::find_operation("change_campaign")->parameters) {
    if (parameter.name.starts_with("max_")) names.push_back(parameter.name.c_str());
  }
  names.insert(names.end(), {"target", "needs_approval", "private", "shared"});
  return names;
}

}  // namespace

Flags research_flags(ResearchOptions& options, std::optional<std::string>& listen) {
  Flags flags =
      Flags{flag("--goal", options.goal, "What agents should achieve in the project")
                .needs("--model")
                .excludes("--examples")
                .excludes("--patch")
                .excludes("--tune"),
            flag("--model", options.model,
                 "One of `model list` or several with commas, a .gguf file, PROVIDER/MODEL, or with "
                 "--base-url the "
                 "server's name for it"),
            flag("-C,--folder", options.project, "The project (default: this folder)"),
            inputs_flag(options.inputs).excludes("--kit"),
            flag("--lanes", options.lanes, "How many workers (default: 2)").within(1, 60),
            flag("--auditor", options.auditor, "One of `model list`, to audit (default: the workers')"),
            flag("--workers-only", options.workers_only, "No model plans, supervises or audits")
                .excludes("--auditor"),
            flag("-y,--yes", options.yes, "Start with the drafted kit without asking"),
            flag("--listen", listen, "HOST:PORT (default: 127.0.0.1:7460)")} +
      parameter_flags("add_lane", {"runtime", "command", "hosts"}, options.arguments) +
      parameter_flags("change_campaign", campaign_settings(), options.arguments) +
      parameter_flags("set_model",
                      {"base_url", "api", "key_env", "key_file", "login_file", "input_price", "output_price",
                       "context_tokens"},
                      options.arguments);
  for (Flag& each : flags) {
    each.group = "With a goal";
    if (&each != &flags.front()) each.needed.emplace_back("--goal");
  }
  return flags;
}

ExitCode research(const ResearchOptions& options, const OwnDaemon& daemon, const std::stop_token& stop) {
  return Research(options, daemon, stop).run();
}

}  // namespace thermite::cli
