#pragma once

#include <span>

#include "ledger/agents.hpp"
#include "ledger/attempts.hpp"
#include "ledger/campaigns.hpp"
#include "ledger/database.hpp"
#include "ledger/lines.hpp"
#include "ledger/machines.hpp"
#include "ledger/profiles.hpp"
#include "ledger/research.hpp"
#include "ledger/tokens.hpp"
#include "ledger/weighings.hpp"

namespace thermite::ledger {

// Each change is one transaction, with its event. For one thread at a time. A lookup by an id that does not
// exist throws NotFound. `by` is who decided.
class Ledger : public Store {
 public:
  Ledger(const fs::path& file, Database::Access access, const Clock& clock = system_clock());

  // A copy of one moment, made while others go on writing.
  void copy_to(const fs::path& file) const;
  // What is wrong with the file, the hash chain, or rows that disagree with their events. Empty if nothing.
  std::vector<std::string> verify() const;
  // Grows with each change through this object.
  std::int64_t version() const;

  Campaign campaign(Id id) const { return get<Campaign>(id); }
  Attempt attempt(Id id) const { return get<Attempt>(id); }
  Ruling ruling(Id id) const { return get<Ruling>(id); }
  Token token(Id id) const { return get<Token>(id); }

  Campaigns campaigns{*this};
  Champions champions{*this};
  Attempts attempts{*this};
  Rulings rulings{*this};
  Agents agents{*this};
  Lines lines{*this};
  Profiles profiles{*this};
  Research research{*this};
  Machines machines{*this};
  Tokens tokens{*this};
  Weighings weighings{*this};
};

// Migration N (from 1) takes a ledger from format N - 1 to N. A released one is never edited.
std::span<const char* const> migrations();

// Applies what is missing, each in one transaction, after copying an older ledger to FILE.format-N.
void migrate(Database& database, const fs::path& file, std::span<const char* const> steps = migrations());

// Throws BadInput unless the ledger has exactly the format that this build writes.
void require_current_format(const Database& database, const fs::path& file);

}  // namespace thermite::ledger
