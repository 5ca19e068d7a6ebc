#pragma once

#include <map>
#include <set>
#include <string>

#include "judge/session.hpp"

namespace thermite::judge {

// A folder in the cache, which no other job removes while this lives.
class CacheEntry {
 public:
  // `fill` writes the entry into the folder that it is given, if the cache lacks it.
  CacheEntry(const Session& session, const std::string& key,
             const std::function<void(const fs::path&)>& fill);

  const fs::path& folder() const { return folder_; }

 private:
  fs::path folder_;
  Fd lock_;
};

// A commit, checked out and built.
class Build {
 public:
  // `owner` names whose it is in logs and reasons: "the champion's", or "the" for a candidate.
  Build(Session& session, const std::string& commit, const fs::path& folder, std::string owner);

  const fs::path& checkout() const { return checkout_; }
  const std::string& artifacts() const { return artifacts_; }

  const std::set<std::string>& rewritten() const { return rewritten_; }

  // Both throw Rejection. Touching a locked file is forbidden, unless it is among `may_rewrite`; with no
  // such list, anything goes and is listed in `rewritten`.
  void compile(const std::set<std::string>* may_rewrite);
  void run_checks(const std::set<std::string>* may_rewrite);
  // Records what a Reference needs beside the checkout.
  void finish() const;

 private:
  void run_each_check(const std::set<std::string>* may_rewrite);
  void inspect_locked_files(std::string_view step, const std::set<std::string>* may_rewrite);
  std::string hash_artifacts() const;

  Session& session_;
  fs::path checkout_;
  std::string owner_;
  std::map<std::string, std::string> locked_;  // Each file's identity and time of change.
  std::set<std::string> rewritten_;
  std::string artifacts_;
};

// The build of a baseline or a champion, made once and cached. A failure is never cached, and is an Error:
// it is no fault of the candidate's.
class Reference {
 public:
  Reference(Session& session, const std::string& commit, const std::string& name);

  // Moves a promoted candidate's finished build into the cache.
  static void adopt(const Session& session, const std::string& commit, const fs::path& folder);

  fs::path checkout() const { return entry_.folder() / "work"; }
  std::string artifacts() const { return read_file(entry_.folder() / "artifacts"); }
  // Locked files that its own build or checks rewrite, such as a configured Makefile.
  std::set<std::string> rewritten() const;

 private:
  CacheEntry entry_;
};

}  // namespace thermite::judge
