#include "ledger/ledger.hpp"

#include "ledger/schema.hpp"
#include "support/support.hpp"

namespace thermite::ledger {
namespace {

using Access = Database::Access;
using test::holds;
using test::message_of;

constexpr const char* kHostileTitle = "'); DROP TABLE attempts; -- \"é\"";

class Records : public test::InFolder {
 protected:
  fs::path file() const { return folder() / "ledger.sqlite"; }

  static Ruling win(Id attempt, const char* against, const char* commit) {
    return {.campaign = 1,
            .attempt = attempt,
            .champion = against,
            .commit = commit,
            .verdict = "promoted",
            .reason = "faster"};
  }

  // Attempt 1 is promoted and attempt 2 is queued.
  Ledger filled() const {
    Ledger ledger(file(), Access::write);
    ledger.add_campaign({.name = "c", .baseline = "base"});
    for (const char* commit : {"one", "two"})
      ledger.add_attempt({.campaign = 1, .kind = "change", .title = kHostileTitle, .commit = commit});
    ledger.promote(win(1, "base", "one"), {"{}", {{"build", "ok"}}}, {{"peak", "base"}});
    return ledger;
  }
};

TEST_F(Records, ComeBackAsTheyWereWritten) {
  filled();
  const Ledger ledger(file(), Access::read);
  EXPECT_EQ(ledger.attempt(1).title, kHostileTitle);
  EXPECT_EQ(ledger.attempt(1).verdict, "promoted");
  EXPECT_EQ(ledger.attempt(2).state, "queued");
  EXPECT_EQ(ledger.campaign(1).champion, "one");
  EXPECT_EQ(ledger.best_champions(1), (BestChampions{{"peak", "base"}}));
  EXPECT_EQ(ledger.evidence(1).logs.at(0).text, "ok");
  EXPECT_EQ(ledger.events(0, 100).size(), 5);
  EXPECT_EQ(ledger.verify(), std::vector<std::string>());
  EXPECT_EQ(message_of<BadInput>([&] { ledger.attempt(9); }), "there is no attempt 9");
}

TEST_F(Records, AStalePromotionOrASecondVerdictChangesNothing) {
  Ledger ledger = filled();
  EXPECT_TRUE(holds(message_of<Error>([&] { ledger.promote(win(2, "base", "two"), {}, {}); }), "has moved"));
  EXPECT_TRUE(
      holds(message_of<Error>([&] { ledger.settle(win(1, "one", "one"), {}); }), "already has its verdict"));
  EXPECT_EQ(ledger.attempt(2).state, "queued");
  EXPECT_EQ(ledger.events(0, 100).size(), 5);
  ledger.promote(win(2, "one", "two"), {}, {});
  EXPECT_EQ(ledger.verify(), std::vector<std::string>());
}

TEST_F(Records, EventsCannotBeChanged) {
  filled();
  Database database(file(), Access::write);
  for (const char* sql : {"UPDATE events SET body = ''", "DELETE FROM events"}) {
    EXPECT_TRUE(holds(message_of<Error>([&] { database.execute(sql); }), "append-only"));
  }
}

TEST_F(Records, VerifyFindsEachKindOfTampering) {
  for (const char* sql : {"UPDATE events SET time_ms = 1 WHERE id = 2", "DELETE FROM events WHERE id = 3",
                          "DELETE FROM events WHERE id = 5", "UPDATE rulings SET verdict = 'slower'",
                          "UPDATE evidence SET json = '[]'", "UPDATE attempts SET commit_id = 'x'",
                          "UPDATE attempts SET ruling = 1, state = 'done' WHERE id = 2",
                          "DELETE FROM attempts WHERE id = 2", "UPDATE campaigns SET champion = 'two'",
                          "UPDATE campaigns SET kit = 'x'", "DELETE FROM best_champions"}) {
    filled();
    Database(file(), Access::write)
        .run_script(fmt::format(
            "DROP TRIGGER events_are_never_changed; DROP TRIGGER events_are_never_deleted; {}", sql));
    EXPECT_FALSE(Ledger(file(), Access::write).verify().empty()) << sql;
    fs::remove(file());
  }
}

TEST_F(Records, AMigrationCopiesFirstAndFailsWhole) {
  filled();
  std::vector<const char*> steps(migrations().begin(), migrations().end());
  steps.push_back("CREATE TABLE later (x); INSERT INTO missing VALUES (1)");
  Database database(file(), Access::write);
  EXPECT_THROW(migrate(database, file(), steps), Error);
  EXPECT_EQ(Ledger(file(), Access::read).attempt(1).verdict, "promoted");

  steps.back() = "CREATE TABLE later (x)";
  migrate(database, file(), steps);
  EXPECT_TRUE(holds(message_of<BadInput>([&] { Ledger(file(), Access::write); }), "use a newer one"));
  EXPECT_EQ(
      Ledger(fmt::format("{}.format-{}", file().native(), migrations().size()), Access::read).verify().size(),
      0);
}

TEST_F(Records, AnotherProgramsDatabaseIsLeftAlone) {
  Database(file(), Access::write).run_script("CREATE TABLE theirs (x)");
  EXPECT_TRUE(holds(message_of<BadInput>([&] { Ledger(file(), Access::write); }), "not a Thermite ledger"));
}

}  // namespace
}  // namespace thermite::ledger
