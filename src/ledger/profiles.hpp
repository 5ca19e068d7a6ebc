#pragma once

#include "ledger/store.hpp"

namespace thermite::ledger {

// Where one champion's time goes. It is no evidence, so it has no event.
struct StoredProfile {
  Id id = 0;
  Id campaign = 0;
  std::string commit;
  std::int64_t epoch = 1;
  std::int64_t created_ms = 0;
  std::string body;

  static constexpr std::string_view kTable = "profiles";
  Fields fields() {
    return THERMITE_FIELDS(id, campaign, epoch, created_ms, body) + Fields{Field("commit_id", commit)};
  }
};

class Profiles : Store {
 public:
  explicit Profiles(const Store& store) : Store(store) {}

  bool has(Id campaign, std::int64_t epoch, const std::string& commit) const {
    return database_
        .query_integer("SELECT id FROM profiles WHERE campaign = ? AND epoch = ? AND commit_id = ?",
                       {campaign, epoch, commit})
        .has_value();
  }
  std::optional<StoredProfile> find(Id campaign, std::int64_t epoch, const std::string& commit) const {
    return first_where<StoredProfile>(database_,
                                      "campaign = ? AND epoch = ? AND commit_id = ? ORDER BY id DESC LIMIT 1",
                                      {campaign, epoch, commit});
  }
  std::optional<StoredProfile> newest(Id campaign, std::int64_t epoch) const {
    return first_where<StoredProfile>(database_, "campaign = ? AND epoch = ? ORDER BY id DESC LIMIT 1",
                                      {campaign, epoch});
  }
};

}  // namespace thermite::ledger
