#pragma once

// Moving code between a campaign's repository and other people's. What they got wrong throws BadInput.

#include <string>
#include <vector>

#include "repo/repository.hpp"

namespace thermite::repo {

// A file that `git clone` reads, with `commit` as the branch `champion`.
void write_bundle(const Repository& repository, const std::string& commit, int fd);
// With all that it descends from.
void copy_history(const Repository& from, const std::string& commit, const Repository& to);
// Never forces.
void push_branch(const Repository& repository, const std::string& commit, const std::string& url,
                 const std::string& branch);

struct Delivery {
  std::string baseline;
  std::string champion;
  fs::path checkout;
  std::string branch;
  std::string message;
};
// Makes a new branch in the project's own repository: one commit with the champion's changes, on top of the
// commit that the baseline came from, or else HEAD. Touches no working file. Returns that commit.
std::string deliver_branch(const Repository& repository, const Delivery& delivery);

struct Work {
  std::string patch;
  std::string message;             // Of the last commit, if it is part of the work.
  std::string base;                // Set if the patch is against a commit that a bundle of ours brought.
  std::vector<std::string> paths;  // From a working tree.
};
// What `ref` changed since `since`, by default its parent, in a repository that is named by a path or a URL.
Work read_commit(const std::string& where, const std::string& ref, const std::string& since,
                 const fs::path& scratch);
// What a checkout's files, new ones too, changed since `since`: by default since the bundle that it was
// cloned from, or else since HEAD. `folder` may lie anywhere within the checkout.
Work read_working_tree(const fs::path& folder, const std::string& since);

}  // namespace thermite::repo
