#pragma once

#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "judge/builder.hpp"

namespace thermite::judge {

struct Input {
  std::string bytes;
  std::string case_path;  // Within the kit; empty without cases.
  std::size_t case_index = 0;
  // The secret seeds and the case, for the kit's own code only.
  std::vector<std::string> environment;
};

// 31 bits, which awk, numpy and srand all take whole.
std::uint32_t new_seed();

bool has_private_files(const kit::PinnedKit& kit);

// What the kit's `prepare` step made, built once for each kit.
class Prepared {
 public:
  Prepared() = default;
  explicit Prepared(JobContext& context);
  std::vector<sandbox::Mount> mounts() const;

 private:
  std::optional<CacheEntry> entry_;
};

// Deals inputs. Seeds come from the kernel when they are needed, so none exists while agents' code builds.
class Inputs {
 public:
  Inputs(JobContext& context, const Prepared& prepared);

  // Starts a new round of the cases. Each comes once, in random order, before any comes again.
  void deal(const std::vector<std::string>& cases);
  Input next();
  // As `next`, but never an input that it gave since `forget`: a worker could remember the answer.
  Input next_unseen();
  void forget() { seen_.clear(); }

 private:
  JobContext& context_;
  sandbox::Box generator_;
  std::vector<std::string> cases_;
  std::vector<std::size_t> order_;
  std::size_t dealt_ = 0;
  std::set<std::size_t> seen_;
  std::mt19937_64 random_;
};

}  // namespace thermite::judge
