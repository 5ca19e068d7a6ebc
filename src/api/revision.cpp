#include "api/revision.hpp"

#include "api/record_views.hpp"
#include "base/hash.hpp"

namespace thermite::api {
namespace {

// `more` is what the owner sets by other means than the record's list of settings.
template <typename Record>
std::string hash_settings(const Record& record, std::string_view more = {}) {
  constexpr std::size_t kDigits = 16;
  const std::string settings = to_text(only(&ledger::Field::is_setting, ledger::fields_of(record)));
  return Sha256().add_field(settings).add_field(more).hex().substr(0, kDigits);
}

}  // namespace

std::string revision_of(const ledger::Campaign& campaign) { return hash_settings(campaign, campaign.kit); }

std::string revision_of(const ledger::Lane& lane) { return hash_settings(lane); }

// One that is removed and added again keeps its id.
std::string revision_of(const ledger::Machine& machine) {
  return hash_settings(machine, std::to_string(machine.created_ms));
}

// Never the key itself, since viewers read revisions.
std::string revision_of(const ledger::Model& model) {
  return hash_settings(model, fmt::format("{} {} {} {}", model.name, model.key, model.key_place, model.gguf));
}

}  // namespace thermite::api
