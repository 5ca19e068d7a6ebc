#pragma once

// Jobs that clients run on the judge's device for their own information. One may take longer than a client
// waits, so a request that is made again finds the job that it began. For any thread.

#include <future>
#include <map>
#include <mutex>

#include "campaign/assignment.hpp"

namespace thermite::api {

class Loans {
 public:
  struct Request {
    std::shared_ptr<campaign::Loan> loan;
    std::shared_future<judge::Judgement> answer;
    std::int64_t epoch = 0;
    std::string caller;
    Stopwatch since_asked;

    bool is_done() const { return answer.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
  };

  std::optional<Request> find(const std::string& key);
  // Returns the one that has the key by now. Throws Problem if the caller has too many.
  Request add(const std::string& key, const Request& request);
  void remove(const std::string& key);
  // Ends those that nobody asks about any more.
  void drop_abandoned();

  // Only the latest few are kept.
  std::int64_t keep_input(ledger::Id campaign, std::string bytes);
  std::optional<std::string> find_input(ledger::Id campaign, std::int64_t id);

 private:
  std::mutex mutex_;
  std::map<std::string, Request> loans_;
  std::map<std::int64_t, std::pair<ledger::Id, std::string>> inputs_;
  std::int64_t last_input_ = 0;
};

}  // namespace thermite::api
