#pragma once

// What the ledger holds about agents. docs/agents.md has the words.

#include <algorithm>

#include "ledger/store.hpp"

namespace thermite::ledger {

THERMITE_ENUM(ModelApi, chat, responses, messages, ollama);
THERMITE_ENUM(KvCache, f16, q8);
THERMITE_ENUM(KeySource, none, stored, file, environment, login);
THERMITE_ENUM(LaneRole, worker, planner, supervisor, auditor, drafter);
THERMITE_ENUM(LaneState, running, paused, removed);
THERMITE_ENUM(SessionOutcome, submitted, done, no_change, crashed, hung, looping, interrupted);
THERMITE_ENUM(IdeaState, open, taken, tried, dropped);
THERMITE_ENUM(InstructionKind, rule, message, redirect, reset, reassign, pause, resume, remove);
THERMITE_ENUM(AuditState, waiting, cleared, objected);

struct Usage {
  std::int64_t calls = 0;
  std::int64_t input = 0;
  std::int64_t output = 0;
  std::int64_t cache_read = 0;
  std::int64_t cache_write = 0;
  double dollars = 0;

  std::int64_t tokens() const { return input + output + cache_read + cache_write; }
  Usage& operator+=(const Usage& more) {
    return *this = {calls + more.calls,
                    input + more.input,
                    output + more.output,
                    cache_read + more.cache_read,
                    cache_write + more.cache_write,
                    dollars + more.dollars};
  }

  Fields fields() {
    return {
        {"calls", calls},
        Field("input_tokens", input, "Without those read from a cache or written to one").stored_as("input"),
        Field("output_tokens", output).stored_as("output"),
        Field("cache_read_tokens", cache_read).stored_as("cache_read"),
        Field("cache_write_tokens", cache_write).stored_as("cache_write"),
        {"dollars", dollars}};
  }
};

struct Model {
  Id id = 0;
  std::string name;
  ModelApi api = ModelApi::chat;
  std::string url;
  std::string model;
  KeySource key = KeySource::none;
  std::string key_place;  // A path, or a variable's name.
  std::string fallback;
  std::optional<double> input_price;
  std::optional<double> output_price;
  std::optional<double> cache_read_price;
  std::optional<double> cache_write_price;
  std::int64_t context_tokens = 128'000;
  std::int64_t most_output_tokens = 0;  // As the owner set it. See reply_tokens().
  std::int64_t silence_seconds = 600;

  std::string gguf;  // A path. These four are for a model that the daemon serves itself.
  std::string device;
  std::int64_t conversations = 4;
  KvCache kv_cache = KvCache::f16;

  std::string trouble;
  bool needs_owner = false;
  std::int64_t failures = 0;  // In a row.
  std::int64_t not_before_ms = 0;

  bool is_served() const { return !gguf.empty(); }
  // The longest reply. Unless the owner has set one that fits the context, it follows the context.
  std::int64_t reply_tokens() const {
    const bool fits = most_output_tokens > 0 && most_output_tokens < context_tokens;
    return fits ? most_output_tokens : std::min<std::int64_t>(16'000, context_tokens / 4);
  }

  static constexpr std::string_view kTable = "models";
  Fields fields() {
    return Fields{
               {"id", id},
               {"name", name},
               Field("api", api, "What it speaks; at first, chat").setting(),
               Field("base_url", url, "Of its API, such as http://127.0.0.1:8080/v1")
                   .stored_as("url")
                   .or_null()
                   .setting(),
               Field("model", model, "The provider's name for it").setting(),
               {"key", key, "Where its key is. Never the key itself"},
               Field("fallback", fallback, "The model that answers while this one fails. Empty for none")
                   .or_null()
                   .setting(),
               Field("input_price", input_price, "Dollars for a million input tokens").setting(0, 1'000'000),
               Field("output_price", output_price, "Dollars for a million output tokens")
                   .setting(0, 1'000'000),
               Field("cache_read_price", cache_read_price, "Without it, the input's price")
                   .setting(0, 1'000'000),
               Field("cache_write_price", cache_write_price, "Without it, 1.25 times the input's")
                   .setting(0, 1'000'000),
               Field("context_tokens", context_tokens,
                     "At first, 128000. With gguf, the file's own, up to 32768")
                   .setting(2048, 100'000'000),
               Field("max_output_tokens", most_output_tokens,
                     "Of one reply. With 0, as at first: 16000, or a quarter of the context if less")
                   .stored_as("most_output_tokens")
                   .setting(0, 10'000'000),
               Field("silence_seconds", silence_seconds,
                     "Cut and retry a reply that brings no data for this long; at first, 600")
                   .setting(1, 86'400),
               Field("gguf", gguf, "Its file, if the daemon serves it").or_null(),
               Field("device", device,
                     "With gguf: cpu, or as `machine list` names them, such as gpu0,gpu1. Empty: the daemon "
                     "chooses")
                   .or_null()
                   .setting(),
               Field("conversations", conversations,
                     "With gguf: how many it keeps and answers at once, if they fit; at first, 4")
                   .setting(1, 8),
               Field("kv_cache", kv_cache, "With gguf: how keys and values are kept; at first, f16")
                   .setting(),
               Field("trouble", trouble, "Why its last request failed").or_null()} +
           hidden(THERMITE_FIELDS(key_place, needs_owner, failures, not_before_ms));
  }
};

inline constexpr const char* kTunerRuntime = "tuner";

struct Lane {
  Id id = 0;
  Id campaign = 0;
  LaneRole role = LaneRole::worker;
  std::string runtime = "builtin";
  std::string command;
  std::string model;
  std::string hosts;
  LaneState state = LaneState::running;
  std::int64_t brief_tokens = 4000;
  std::int64_t most_session_seconds = 3600;
  std::int64_t most_silence_seconds = 900;
  std::int64_t most_memory_mib = 4096;
  std::int64_t most_disk_mib = 4096;
  double audit_above = 0.2;
  std::int64_t created_ms = 0;

  std::string activity = "waiting for its first turn";
  std::optional<Id> session;  // The newest.
  std::optional<Id> idea;     // That it holds.
  std::optional<Id> awaited;  // An attempt of its own, whose verdict it has not seen.
  std::string draft;          // A commit, with the edits that an agent left unfinished.
  std::int64_t failures = 0;
  std::int64_t misses = 0;  // Sessions in a row that gave the judge nothing new.
  std::int64_t not_before_ms = 0;
  std::int64_t seen = -1;  // A planner's: the count of verdicts when it last planned.
  std::int64_t sessions = 0;
  double usual_tokens = 0;  // Of a session.

  static constexpr std::string_view kTable = "lanes";
  Fields fields() {
    constexpr std::int64_t kMonthSeconds = 30LL * 86'400;
    return THERMITE_FIELDS(id, campaign, role) +
           Fields{
               Field("runtime", runtime, "The agent; at first builtin, or command if there is one").setting(),
               Field("command", command,
                     "A shell command or, for a CLI that is not on the daemon's PATH, its program")
                   .or_null()
                   .setting(),
               Field("model", model,
                     "The name of a model that has been set or, for a worker, several parted by commas. A "
                     "command or the tuner needs none")
                   .or_null()
                   .setting(),
               Field("hosts", hosts,
                     "What else it may reach, through a proxy: NAME or NAME:PORT, parted by commas")
                   .setting(),
               {"state", state},
               {"activity", activity, "What it is doing, or waiting for"},
               Field("last_session", session).stored_as("session"),
               {"failures", failures, "Sessions in a row that led to no measurement"},
               Field("brief_tokens", brief_tokens, "The budget of a brief; at first, 4000")
                   .setting(500, 200'000),
               Field("max_session_seconds", most_session_seconds,
                     "Stop an agent after this much work; at first, 3600")
                   .stored_as("most_session_seconds")
                   .setting(1, kMonthSeconds),
               Field("max_silence_seconds", most_silence_seconds,
                     "Stop one that gives no sign of life for this long; at first, 900")
                   .stored_as("most_silence_seconds")
                   .setting(1, kMonthSeconds),
               Field("max_memory_mib", most_memory_mib,
                     "Of its sandbox, unless the kit allows more; at first, 4096")
                   .stored_as("most_memory_mib")
                   .setting(64, 1 << 24),
               Field("max_disk_mib", most_disk_mib, "Of its sandbox, unless the kit allows more")
                   .stored_as("most_disk_mib")
                   .setting(16, 1 << 24),
               Field("audit_above", audit_above,
                     "An auditor reads gains from this fraction up, or with 0 every win; at first, 0.2")
                   .setting(0, 1),
               Field("created", created_ms).time("created_ms")} +
           hidden(THERMITE_FIELDS(idea, awaited, draft, misses, not_before_ms, seen, sessions, usual_tokens));
  }
};

struct Session {
  Id id = 0;
  Id campaign = 0;
  Id lane = 0;
  LaneRole role = LaneRole::worker;
  std::string runtime;
  std::string model;
  std::string task;
  std::string base;  // The champion when it began, merged with the tip of its line.
  std::optional<Id> parent;
  std::optional<Id> line;
  std::optional<Id> idea;
  std::optional<Id> attempt;
  // Once it has one, its agent is being stopped.
  std::optional<SessionOutcome> outcome;
  std::string detail;
  bool keeps_edits = true;
  bool is_suspect = false;     // A model that had answered kept failing, perhaps on what this session asked.
  bool was_warned = false;     // Of its cost.
  bool is_unfinished = false;  // Its agent said that its attempt is a step of a longer change.
  double reserved = 0;         // Dollars that its requests in flight may cost.
  std::int64_t started_ms = 0;
  std::int64_t ended_ms = 0;
  Usage usage;

  static constexpr std::string_view kTable = "sessions";
  Fields fields() {
    return THERMITE_FIELDS(id, campaign, lane, role, runtime) +
           Fields{Field("model", model).or_null(),
                  {"task", task},
                  {"idea", idea},
                  {"line", line, "The line of search that a worker was on"},
                  {"attempt", attempt, "That it submitted or audited"},
                  Field("outcome", outcome, "Null while it runs").or_null(),
                  Field("detail", detail).or_null(),
                  Field("started", started_ms).time("started_ms"),
                  Field("ended", ended_ms).time("ended_ms").or_null()} +
           hidden(
               THERMITE_FIELDS(base, parent, keeps_edits, is_suspect, was_warned, is_unfinished, reserved)) +
           hidden(usage.fields());
  }
};

struct Spending {
  Id id = 0;
  Id campaign = 0;
  LaneRole role = LaneRole::worker;
  std::string model;
  Usage usage;

  static constexpr std::string_view kTable = "spendings";
  Fields fields() {
    return Fields{stored("id", id), stored("campaign", campaign), {"role", role}, {"model", model}} +
           usage.fields();
  }
};

struct Idea {
  Id id = 0;
  Id campaign = 0;
  std::string title;
  std::string detail;
  std::string key;  // The same for a repeat.
  std::string author;
  IdeaState state = IdeaState::open;
  std::int64_t priority = 0;
  std::optional<Id> first;  // The attempts that it starts from.
  std::optional<Id> second;
  std::optional<Id> lane;
  std::optional<Id> attempt;
  std::int64_t tries = 0;
  std::int64_t created_ms = 0;

  static constexpr std::string_view kTable = "ideas";
  Fields fields() {
    return THERMITE_FIELDS(id, campaign, title, detail, author, state, lane, attempt) +
           Fields{Field("created", created_ms).time("created_ms")} +
           hidden(THERMITE_FIELDS(key, priority, first, second, tries));
  }
};

struct Instruction {
  Id id = 0;
  Id campaign = 0;
  std::optional<Id> lane;
  InstructionKind kind = InstructionKind::message;
  std::string text;
  std::string author;
  std::string cause;
  std::string effect;
  bool in_force = false;
  std::optional<Id> session;
  std::int64_t created_ms = 0;

  static constexpr std::string_view kTable = "instructions";
  Fields fields() {
    return Fields{{"id", id}, {"campaign", campaign}, {"lane", lane, "Null for all"}} +
           THERMITE_FIELDS(kind, text, author, cause, effect) +
           Fields{{"in_force", in_force, "It stands, or is yet to be delivered"},
                  {"session", session, "The first that got it"},
                  Field("created", created_ms).time("created_ms")};
  }
};

struct Note {
  Id id = 0;
  Id campaign = 0;
  Id lane = 0;
  std::string text;

  static constexpr std::string_view kTable = "notes";
  Fields fields() { return {{"id", id}, {"campaign", campaign}, {"lane", lane}, {"text", text}}; }
};

// Why a campaign's supervisor is needed.
struct Alert {
  Id id = 0;
  Id campaign = 0;
  std::string text;
  bool is_open = true;
  std::optional<Id> session;  // That was told of it.

  static constexpr std::string_view kTable = "alerts";
  Fields fields() { return THERMITE_FIELDS(id, campaign, text, is_open, session); }
};

struct Audit {
  Id id = 0;  // The attempt's.
  Id campaign = 0;
  AuditState state = AuditState::waiting;
  std::string cause;
  std::string reason;
  std::optional<Id> session;
  std::int64_t tries = 0;

  static constexpr std::string_view kTable = "audits";
  Fields fields() {
    return Fields{
               {"state", state}, {"cause", cause}, Field("reason", reason).or_null(), {"session", session}} +
           hidden(THERMITE_FIELDS(id, campaign, tries));
  }
};

// Lists with a limit have the newest first.
class Agents : Store {
 public:
  explicit Agents(const Store& store) : Store(store) {}

  std::vector<Model> models() const;
  std::optional<Model> find_model(const std::string& name) const;
  void remove_model(Id id);
  // Without those that were removed.
  std::vector<Lane> lanes(std::optional<Id> campaign = {}) const;
  std::optional<Lane> find_lane(Id campaign, LaneRole role) const;
  std::vector<Session> sessions(Id campaign, std::optional<Id> lane, std::optional<Id> before,
                                std::int64_t limit) const;
  std::vector<Session> open_sessions() const;
  std::optional<Session> find_maker(Id attempt) const;
  // Adds to the session's, the role's and the campaign's totals.
  void charge(Id session, const std::string& model, const Usage& usage);
  std::vector<Spending> spending(Id campaign) const;
  // No state matches all.
  std::vector<Idea> ideas(Id campaign, std::optional<IdeaState> state, std::optional<Id> before,
                          std::int64_t limit) const;
  std::optional<Idea> find_idea(Id campaign, const std::string& key) const;
  std::vector<Instruction> instructions(Id campaign, std::optional<Id> before, std::int64_t limit) const;
  std::vector<Instruction> instructions_in_force(Id campaign) const;
  std::vector<Note> notes(Id lane, std::int64_t limit) const;
  void forget_notes(Id lane, std::int64_t kept);
  std::vector<Alert> open_alerts(Id campaign) const;
  std::optional<Audit> find_audit(Id attempt) const;
  // Of wins that are still held.
  std::vector<Audit> waiting_audits(Id campaign) const;
};

}  // namespace thermite::ledger
