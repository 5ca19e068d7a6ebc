#pragma once

// The parts of the table of operations, and the parameters that they share.

#include <memory>

#include "api/operation.hpp"
#include "base/units.hpp"
#include "ledger/field.hpp"

namespace thermite::api {

std::vector<Operation> campaign_operations();
std::vector<Operation> chart_operations();
std::vector<Operation> kit_setup_operations();
std::vector<Operation> kernel_operations();
std::vector<Operation> sign_in_operations();
std::vector<Operation> submission_operations();
std::vector<Operation> loan_operations();
std::vector<Operation> return_operations();
std::vector<Operation> attempt_operations();
std::vector<Operation> evidence_operations();
std::vector<Operation> champion_operations();
std::vector<Operation> worth_operations();
std::vector<Operation> pull_request_operations();
std::vector<Operation> follow_operations();
std::vector<Operation> export_operations();
std::vector<Operation> model_operations();
std::vector<Operation> lane_operations();
std::vector<Operation> session_operations();
std::vector<Operation> daemon_operations();
std::vector<Operation> token_operations();
std::vector<Operation> knowledge_operations();
std::vector<Operation> history_operations();
std::vector<Operation> goal_operations();
std::vector<Operation> claim_operations();
std::vector<Operation> machine_operations();
std::vector<Operation> rig_operations();

// Writes one entry of the table.
class Entry {
 public:
  // The route is a method and a path. Each {name} in the path becomes a required id. A GET runs on the
  // threads that read, and any other method on those that write.
  Entry(std::string name, std::string_view route, std::string command = {});

  Entry& about(const std::string& text) { return set(operation_.about, text); }
  // Without this it is for the owner alone.
  Entry& open_to(unsigned roles) { return set(operation_.roles, roles); }
  // A parameter with the name of an id in the path takes that one's place.
  Entry& takes(const std::vector<Parameter>& parameters);
  Entry& on(Threads threads) { return set(operation_.threads, threads); }
  Entry& as_tool() { return set(operation_.is_tool, true); }
  // Describes its answer, or a part of that.
  Entry& with_shape(const std::string& name, const std::vector<Field>& fields) {
    return set(operation_.own_shapes[name], fields);
  }
  Operation gives(const std::string& returns, Result (*run)(Call&), int status = 200) {
    return set(operation_.returns, returns)
        .set(operation_.run, run)
        .set(operation_.status, status)
        .operation_;
  }

 private:
  Entry& set(auto& member, const auto& value) {
    member = value;
    return *this;
  }

  Operation operation_;
};

// Each is optional until it is made `required`.
inline Parameter integer(const char* name, const char* about) {
  return {name, Parameter::Type::integer, about};
}
inline Parameter text(const char* name, const char* about) { return {name, Parameter::Type::text, about}; }
inline Parameter flag(const char* name, const char* about) { return {name, Parameter::Type::flag, about}; }
inline Parameter path(const char* name, const char* about) { return {name, Parameter::Type::path, about}; }
inline Parameter document(const char* name, const char* about) {
  return {name, Parameter::Type::document, about};
}

template <NamedEnum Enum>
Parameter choice(const char* name, const char* about) {
  return text(name, about).one_of(names_of<Enum>());
}

inline Parameter cursor() { return text("cursor", "The `next` of the page before"); }
inline Parameter limit(int usual = 20) {
  return integer("limit", "The most items on a page").within(1, 1000).by_default(usual);
}
inline Parameter bytes() {
  return integer("bytes", "The most text on a page").within(100, 8 << 20).by_default(16'000);
}
inline Parameter reason() { return text("reason", "Why, for the record"); }

// One for each of a record's settings.
std::vector<Parameter> settings_of(const ledger::Fields& fields);

// A file or a pipe, from its position to its end.
inline http::Source stream_of(Fd file) {
  return [file = std::make_shared<Fd>(std::move(file))] {
    std::string piece = read_up_to(file->get(), 256 * kKiB);
    const bool is_last = piece.empty();
    return http::Chunk{std::move(piece), is_last};
  };
}

// A download that is all in memory.
inline Result download(std::string content, std::string file_name = {}) {
  return {
      .stream = [content = std::move(content)]() mutable { return http::Chunk{std::move(content), true}; },
      .file_name = std::move(file_name)};
}

}  // namespace thermite::api
