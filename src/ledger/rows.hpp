#pragma once

// Records that are read and written whole, as rows. Each names its columns once, for reading and for writing.
// For this folder only.

#include <tuple>

#include "base/text.hpp"
#include "ledger/agent_records.hpp"
#include "ledger/knowledge_records.hpp"
#include "ledger/machine_records.hpp"
#include "ledger/tables.hpp"

namespace thermite::ledger {

template <typename Record>
struct Row;

// The table is the noun's plural. `r.name` is its column `name`, and `r.usage.calls` is `calls`.
#define THERMITE_ROW(Record, noun, ...)                           \
  template <>                                                     \
  struct Row<Record> {                                            \
    static constexpr const char* kNoun = noun;                    \
    static constexpr const char* kFields = #__VA_ARGS__;          \
    static auto fields(auto& r) { return std::tie(__VA_ARGS__); } \
  }

THERMITE_ROW(Model, "model", r.id, r.name, r.api, r.url, r.model, r.key, r.key_place, r.fallback,
             r.input_price, r.output_price, r.cache_read_price, r.cache_write_price, r.context_tokens,
             r.most_output_tokens, r.silence_seconds, r.trouble, r.needs_owner, r.failures, r.not_before_ms);
THERMITE_ROW(Lane, "lane", r.id, r.campaign, r.role, r.runtime, r.command, r.model, r.hosts, r.state,
             r.brief_tokens, r.most_session_seconds, r.most_silence_seconds, r.most_memory_mib,
             r.most_disk_mib, r.audit_above, r.created_ms, r.activity, r.session, r.idea, r.awaited, r.draft,
             r.failures, r.misses, r.not_before_ms, r.seen, r.sessions, r.usual_tokens);
THERMITE_ROW(Session, "session", r.id, r.campaign, r.lane, r.role, r.runtime, r.model, r.task, r.base,
             r.parent, r.idea, r.attempt, r.outcome, r.detail, r.keeps_edits, r.is_suspect, r.was_warned,
             r.started_ms, r.ended_ms, r.usage.calls, r.usage.input, r.usage.output, r.usage.cache_read,
             r.usage.cache_write, r.usage.dollars);
THERMITE_ROW(Spending, "spending", r.id, r.campaign, r.role, r.model, r.usage.calls, r.usage.input,
             r.usage.output, r.usage.cache_read, r.usage.cache_write, r.usage.dollars);
THERMITE_ROW(Idea, "idea", r.id, r.campaign, r.title, r.detail, r.key, r.author, r.state, r.priority, r.first,
             r.second, r.lane, r.attempt, r.tries, r.created_ms);
THERMITE_ROW(Instruction, "instruction", r.id, r.campaign, r.lane, r.kind, r.text, r.author, r.cause,
             r.effect, r.in_force, r.session, r.created_ms);
THERMITE_ROW(Note, "note", r.id, r.campaign, r.lane, r.text);
THERMITE_ROW(Alert, "alert", r.id, r.campaign, r.text, r.is_open, r.session);
THERMITE_ROW(Audit, "audit", r.id, r.campaign, r.state, r.cause, r.reason, r.session, r.tries);
THERMITE_ROW(ImportedRun, "imported_run", r.id, r.campaign, r.key, r.status, r.revision, r.metric, r.value,
             r.audit, r.outcome, r.remark);
THERMITE_ROW(Snapshot, "snapshot", r.id, r.campaign, r.source, r.found_at, r.format, r.sha256, r.created_ms);
THERMITE_ROW(Question, "question", r.id, r.campaign, r.text, r.author);
THERMITE_ROW(Claim, "claim", r.id, r.campaign, r.snapshot, r.question, r.contradicts, r.key, r.quote,
             r.context, r.support, r.opinion, r.reviewer, r.session, r.tries);
THERMITE_ROW(KernelJob, "kernel_job", r.id, r.kind, r.device, r.kernel, r.model, r.prompt, r.tokens, r.drafts,
             r.author, r.state, r.reason, r.machine, r.result, r.created_ms, r.ended_ms);

THERMITE_ROW(Machine, "machine", r.id, r.name, r.kind, r.site, r.state, r.deadline_ms, r.most_rigs,
             r.idle_seconds, r.dollars_per_hour, r.dollars_per_kwh, r.most_dollars, r.dollars, r.devices,
             r.created_ms);
THERMITE_ROW(Launch, "rig", r.id, r.machine, r.name, r.token, r.dollars_per_hour, r.started_ms, r.charged_ms,
             r.ended_ms);
THERMITE_ROW(MachineUse, "machine_use", r.id, r.campaign, r.machine, r.jobs, r.seconds, r.joules,
             r.estimated_joules, r.electricity_dollars, r.rent_dollars);

#undef THERMITE_ROW

inline void read_field(Columns& columns, std::int64_t& field) { field = columns.integer(); }
inline void read_field(Columns& columns, bool& field) { field = columns.flag(); }
inline void read_field(Columns& columns, double& field) { field = columns.real(); }
inline void read_field(Columns& columns, std::string& field) { field = columns.text(); }
inline void read_field(Columns& columns, std::optional<Id>& field) { field = columns.optional_integer(); }
inline void read_field(Columns& columns, std::optional<double>& field) { field = columns.optional_real(); }

inline Value value_of(std::int64_t field) { return field; }
inline Value value_of(bool field) { return flag(field); }
inline Value value_of(double field) { return field; }
inline Value value_of(const std::string& field) { return field; }
template <typename T>
Value value_of(const std::optional<T>& field) {
  return or_null(field);
}

template <typename Record>
class Rows {
 public:
  static const Table<Record>& table() {
    static const std::string select = fmt::format("SELECT {} FROM {}s t", columns(), Row<Record>::kNoun);
    static const Table<Record> rows{Row<Record>::kNoun, select, [](Columns row) {
                                      Record record;
                                      std::apply([&](auto&... field) { (read_field(row, field), ...); },
                                                 Row<Record>::fields(record));
                                      return record;
                                    }};
    return rows;
  }

  // A record without an id is added. Returns its id.
  static Id save(Database& database, const Record& record) {
    static const std::string sql = [] {
      std::string marks = "nullif(?, 0)";
      std::string updates = "id = id";
      for (const std::string_view column : split(columns(), ',')) {
        if (column == "id") continue;
        marks += ", ?";
        updates += fmt::format(", {0} = excluded.{0}", trim(column));
      }
      return fmt::format("INSERT INTO {}s ({}) VALUES ({}) ON CONFLICT (id) DO UPDATE SET {}",
                         Row<Record>::kNoun, columns(), marks, updates.substr(updates.find(',') + 1));
    }();
    const Id added =
        std::apply([&](const auto&... field) { return database.insert(sql, {value_of(field)...}); },
                   Row<Record>::fields(record));
    return record.id != 0 ? record.id : added;
  }

 private:
  static const std::string& columns() {
    static const std::string names = replace_all(replace_all(Row<Record>::kFields, "r.usage.", ""), "r.", "");
    return names;
  }
};

template <typename Record>
std::vector<Record> where(const Database& database, std::string_view condition,
                          std::initializer_list<Value> values) {
  return Rows<Record>::table().where(database, condition, values);
}

}  // namespace thermite::ledger
