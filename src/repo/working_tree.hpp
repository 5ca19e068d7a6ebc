#pragma once

// A person's own git checkout, from which they submit. Its files, index and branches are never changed: what
// it remembers is under refs/thermite/, and in its config.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "repo/repository.hpp"

namespace thermite::repo {

class WorkingTree {
 public:
  // `folder` may lie anywhere within it. Throws BadInput, like `resolve`.
  explicit WorkingTree(const fs::path& folder);

  const Repository& git() const { return git_; }
  std::string resolve(const std::string& ref) const;
  // Where HEAD leaves the history of the bundle that this was cloned from, if it was.
  std::optional<std::string> bundled_commit() const;

  struct Snapshot {
    std::string commit;
    std::string message;                // HEAD's, if that is a person's commit and nothing has changed since.
    std::vector<std::string> left_out;  // New files that are binary, or lie in a kit or a data folder.
  };
  // The files as they are now, new ones too, unless git ignores them.
  Snapshot take_snapshot();

  // Empty if none is remembered.
  std::string campaign() const;
  void remember_campaign(std::int64_t campaign);

  struct Submission {
    std::int64_t attempt = 0;
    std::string snapshot;
  };
  // Newest first. `key` names a campaign among those of all daemons.
  std::vector<Submission> submissions(const std::string& key) const;
  void remember(const std::string& key, const Submission& submission);
  void forget(const std::string& key, const Submission& submission);

 private:
  fs::path top_;
  std::shared_ptr<git_repository> checkout_;
  Repository git_;
};

}  // namespace thermite::repo
