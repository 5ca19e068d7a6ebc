#include <random>

#include "fuzz/targets.hpp"
#include "support/support.hpp"

namespace thermite::fuzz {
namespace {

using Fuzz = testing::TestWithParam<const Target*>;

TEST_P(Fuzz, TakesItsSeedsAndSurvivesDamageAndWhatWasFound) {
  const Target& target = *GetParam();
  std::mt19937 random(1);
  int refused = 0;
  for (const std::string& seed : target.seeds()) {
    EXPECT_TRUE(target.accepts(seed)) << one_line(seed);
    for (int i = 0; i < 20; ++i) {
      std::string damaged = seed.substr(0, i % 2 == 0 ? seed.size() : 1 + random() % seed.size());
      damaged[random() % damaged.size()] = static_cast<char>(random());
      refused += target.accepts(damaged) ? 0 : 1;
    }
  }
  EXPECT_GT(refused, 0);
  std::error_code none;
  for (const auto& finding :
       fs::directory_iterator(test::source_folder() / "tests/fuzz/findings" / target.name, none))
    EXPECT_NO_THROW(target.accepts(read_file(finding))) << finding;
}

INSTANTIATE_TEST_SUITE_P(Parsers, Fuzz, testing::ValuesIn(kTargets),
                         [](const auto& test) { return test.param->name; });

}  // namespace
}  // namespace thermite::fuzz
