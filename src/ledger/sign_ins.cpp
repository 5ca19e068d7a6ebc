#include "ledger/ledger.hpp"

namespace thermite::ledger {

void Ledger::add_sign_in(const SignIn& sign_in) {
  constexpr std::int64_t kMostOfToken = 100;
  atomically([&] {
    database_.execute("INSERT INTO sign_ins VALUES (?, ?, ?)",
                      {sign_in.hash, sign_in.token, sign_in.expires_ms});
    database_.execute(
        "DELETE FROM sign_ins WHERE expires_ms < ? OR hash IN "
        "(SELECT hash FROM sign_ins WHERE token = ? ORDER BY expires_ms DESC LIMIT -1 OFFSET ?)",
        {clock_.now_ms(), sign_in.token, kMostOfToken});
  });
}

void Ledger::remove_sign_in(const std::string& hash) {
  database_.execute("DELETE FROM sign_ins WHERE hash = ?", {hash});
}

std::vector<SignIn> Ledger::sign_ins() const {
  std::vector<SignIn> all;
  for (Statement row = database_.query("SELECT hash, token, expires_ms FROM sign_ins"); row.step();)
    all.push_back({row.text(0), row.integer(1), row.integer(2)});
  return all;
}

}  // namespace thermite::ledger
