#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

#include "campaign/scheduler.hpp"

namespace thermite::campaign {

// Searches a kit's [[parameter]] values with no model. From the champion it moves one parameter at a time,
// long steps before short ones, and then several at once. Its memory is the ledger, so it resumes.
class Tuner : public Proposer {
 public:
  explicit Tuner(std::size_t most_proposals, std::uint64_t seed = 1)
      : proposals_left_(most_proposals), random_(seed) {}

  std::optional<Proposal> propose(Lab& lab, Id campaign) override;

 private:
  std::size_t proposals_left_;
  std::mt19937_64 random_;
};

// Throws BadInput unless each parameter's line occurs exactly once in the commit.
void require_parameters(const kit::Manifest& kit, const repo::Repository& repository,
                        const std::string& commit);

}  // namespace thermite::campaign
