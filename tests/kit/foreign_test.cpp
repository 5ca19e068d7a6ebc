// Other tools' formats. The files in benchmarks/ are real output of Google Benchmark, hyperfine,
// pytest-benchmark and Go.

#include <random>

#include "kit/foreign/benchmark_outputs.hpp"
#include "kit/foreign/junit.hpp"
#include "kit/foreign/run_log.hpp"
#include "kit/metric_lines.hpp"
#include "support/support.hpp"

namespace thermite::test {
namespace {

using Format = kit::Metric::Format;

constexpr const char* kTable =
    "commit\tval_bpb\tmemory_gb\tstatus\tdescription\n"
    "baseline\t0.997900\t44.0\tkeep\tbaseline\n"
    "bea057b\t0.986041\t43.9\tdiscard\t\"wider\" is not \"better\n"
    "c0ffee1\t0.000000\t0.0\tcrash\tout of memory, again\"\n";
constexpr const char* kLines =
    R"({"type":"config","name":"Parser","metricName":"total_µs","metricUnit":"µs","bestDirection":"higher"}
{"run":1,"commit":"8fd1929","metric":2970,"status":"keep","description":"Baseline","asi":{"hypothesis":"none yet"}}
{"type":"hook","stage":"after","exit_code":0}
{"run":2,"commit":null,"metric":0,"status":"checks_failed","description":"Break it"}
{"type":"config","name":"Parser, again"}
{"run":1,"commit":"0c4335b","metric":2672,"status":"keep","description":"Measure anew"}
)";

std::vector<std::string> keys_of(const std::string& text) {
  std::vector<std::string> keys;
  for (const kit::LoggedRun& run : kit::read_run_log(text).runs) keys.push_back(run.key);
  return keys;
}

TEST(RunLog, ATableKeepsItsBareQuotesAndACrashHasNoFigure) {
  const kit::RunLog log = kit::read_run_log(kTable);
  ASSERT_EQ(log.runs.size(), 3);
  EXPECT_EQ(log.runs[1].description, "\"wider\" is not \"better");
  EXPECT_EQ(log.runs[1].value, 0.986041);
  EXPECT_EQ(log.runs[2].value, std::nullopt);
  EXPECT_EQ(log.metric.lower_is_better, true);
  EXPECT_EQ(kit::read_run_log(kTable, {"3", "higher"}).runs[0].value, 44);
  EXPECT_TRUE(holds(message_of<BadInput>([] { kit::read_run_log(kTable, {"speed"}); }),
                    "no column 'speed'; it has commit, val_bpb"));
}

TEST(RunLog, AConfigLineKeepsTheMetricButNotTheDirection) {
  const kit::RunLog log = kit::read_run_log(kLines);
  ASSERT_EQ(log.runs.size(), 3);
  EXPECT_EQ(log.skipped, 0);
  EXPECT_EQ(log.runs[0].metric.lower_is_better, false);
  EXPECT_TRUE(holds(log.runs[0].details, "hypothesis: none yet"));
  EXPECT_EQ(log.runs[2].metric.name, "total_µs");
  EXPECT_EQ(log.runs[2].metric.lower_is_better, true);
  EXPECT_TRUE(log.runs[2].is_baseline);
}

TEST(RunLog, ARunIsTheSameHoweverItsFileWasSaved) {
  for (const std::string text : {kTable, kLines}) {
    for (const std::string& saved :
         {replace_all(text, "\n", "\r\n"), replace_all(text, "\n", "\r"), "\xef\xbb\xbf" + text,
          "```\n" + text + "```\n\n", replace_all(text, "keep", " Keep.")})
      EXPECT_EQ(keys_of(saved), keys_of(text)) << saved;
  }
  EXPECT_EQ(keys_of("Results\n\nDescription;Status;Val BPB;Memory "
                    "GB;Commit;\n\"baseline\";ｋｅｅｐ;0,9979;44;baseline;\n;;;;\n")
                .at(0),
            keys_of(kTable).at(0));
  EXPECT_EQ(keys_of(replace_all(kLines, "}\n", ", \"confidence\": NaN,}\n")), keys_of(kLines));
  EXPECT_EQ(keys_of("[" + replace_all(trim(kLines), "\n", ",\n") + "]"), keys_of(kLines));
}

TEST(RunLog, DamageToOneLineIsReportedByNumberAndCostsNoOther) {
  std::mt19937 random(7);
  for (int round = 0; round < 400; ++round) {
    const bool is_table = round % 2 == 0;
    const std::vector<std::string_view> lines = split_lines(is_table ? kTable : kLines);
    const std::size_t damaged = is_table ? 1 + random() % 3 : 1 + 2 * (random() % 3);
    std::string text;
    for (std::size_t i = 0; i < lines.size(); ++i) {
      // Cut before its status, and followed by noise.
      text += i != damaged ? std::string(lines[i])
                           : fmt::format("{}{}\n", lines[i].substr(0, 1 + random() % 20),
                                         static_cast<char>(0x80 + random() % 128));
    }
    const kit::RunLog log = kit::read_run_log(text);
    ASSERT_EQ(log.runs.size(), 2) << text;
    ASSERT_EQ(log.skipped, 1) << text;
    ASSERT_TRUE(holds(log.warnings.at(0), fmt::format("line {}: ", damaged + 1)));
  }
}

TEST(RunLog, WhatIsNoLogIsRefused) {
  EXPECT_TRUE(holds(message_of<BadInput>([] { kit::read_run_log(" \n"); }), "empty"));
  EXPECT_TRUE(holds(message_of<BadInput>([] { kit::read_run_log("Dear diary,\nkeep\n"); }), "neither"));
  EXPECT_EQ(kit::read_run_log(std::string(kLines) + "{\"run\":" + std::string(100'000, '[')).skipped, 1);
}

double figure(Format format, const std::string& text, const std::string& benchmark = "",
              const std::string& field = "") {
  const kit::Metric metric{
      .name = "m", .from = kit::Metric::From::run, .format = format, .benchmark = benchmark, .field = field};
  return kit::read_metric_lines("[1/2] building {\n" + text + "\ndone }\n", {metric}, metric.from).at("m");
}

std::string refusal(Format format, const std::string& text, const std::string& benchmark = "",
                    const std::string& field = "") {
  return message_of<kit::BadMetric>([&] { figure(format, text, benchmark, field); });
}

std::string output_of(const char* name) { return read_file(source_folder() / "tests/kit/benchmarks" / name); }

TEST(Benchmarks, GoogleBenchmarkGivesTheMedianRepetitionInSeconds) {
  const std::string text = output_of("google.json");
  EXPECT_NEAR(figure(Format::google_benchmark, text, "BM_Sum/64/repeats:3"), 5.691923e-7, 1e-13);
  EXPECT_NEAR(figure(Format::google_benchmark, text, "BM_Sum/64/repeats:3", "items_per_second"), 149949767,
              1);
  EXPECT_TRUE(
      holds(refusal(Format::google_benchmark, text, "BM_Sum/64/repeats:3", "ratio"), "no finite 'ratio'"));
  EXPECT_TRUE(holds(refusal(Format::google_benchmark, text, "BM_Broken"), "failed: no input"));
  EXPECT_TRUE(holds(refusal(Format::google_benchmark, text), "several benchmarks"));
}

TEST(Benchmarks, HyperfineRunsThatFailedAreRefused) {
  EXPECT_DOUBLE_EQ(figure(Format::hyperfine, output_of("hyperfine.json"), "sleep 0.01"), 0.015468381);
  EXPECT_TRUE(holds(refusal(Format::hyperfine, output_of("hyperfine.json"), "false"), "runs that failed"));
}

TEST(Benchmarks, LlamaBenchTestsAreNamedByTheirSizes) {
  const std::string prefill =
      R"({"n_threads": 8, "n_prompt": 512, "n_gen": 0, "n_depth": 0, "avg_ts": 900.5})";
  const std::string decode =
      R"({"n_threads": 8, "n_prompt": 0, "n_gen": 128, "n_depth": 64, "avg_ts": 40.25})";
  EXPECT_EQ(figure(Format::llama_bench, "[\n  " + prefill + ",\n  " + decode + "\n]", "pp512"), 900.5);
  EXPECT_EQ(figure(Format::llama_bench, prefill + "\n" + decode, "tg128@d64"), 40.25);
  EXPECT_TRUE(holds(refusal(Format::llama_bench, prefill + "\n" + replace_all(prefill, ": 8", ": 4")),
                    "several settings"));
}

TEST(Benchmarks, APytestBenchmarkThatIsMissingHasFailed) {
  EXPECT_NEAR(figure(Format::pytest_benchmark, output_of("pytest.json"), "test_s.py::test_sort[10]"), 8.71e-7,
              1e-12);
  EXPECT_NEAR(figure(Format::pytest_benchmark, output_of("pytest.json"), "test_sort[10]", "ops"), 985545, 1);
  EXPECT_TRUE(holds(refusal(Format::pytest_benchmark, output_of("pytest.json"), "test_other"),
                    "no benchmark 'test_other'"));
}

TEST(Benchmarks, GoBenchmarksAreFoundWithOrWithoutPackageAndCpus) {
  const std::string text = output_of("go.txt");
  for (const char* name :
       {"", "BenchmarkSum/n-8", "BenchmarkSum/n-8-2", "example.org/sum.BenchmarkSum/n-8-2"})
    EXPECT_DOUBLE_EQ(figure(Format::go, text, name), 1.592e-9) << name;
  EXPECT_TRUE(holds(refusal(Format::go, text, "", "allocs/op"), "may_be_zero"));
  EXPECT_TRUE(holds(refusal(Format::go, text + replace_all(text, "/sum", "/other"), "BenchmarkSum/n-8"),
                    "several benchmarks"));
}

TEST(Benchmarks, PiMetricLinesAreReadAsPiReadsThem) {
  const std::vector<std::pair<std::string, double>> expected{{"a_µs", 16}, {"b.c", 0.5}, {"d", 5}};
  EXPECT_EQ(kit::read_autoresearch_metrics(
                "METRIC a_µs=1e3\r\nMETRIC\tb.c=.5\nMETRIC a_µs=0x10\nMETRIC a_µs=12ms\n METRIC e=1\n"
                "METRIC f = 1\nMETRIC g-h=1\nMETRIC i=NaN\nMETRIC j=1,000\nMETRIC d=+5\n"),
            expected);
}

TEST(Benchmarks, NoDamageToAnOutputThrowsAnythingButBadMetric) {
  std::mt19937 random(11);
  for (const auto& [format, file] : {std::pair(Format::google_benchmark, "google.json"),
                                     {Format::hyperfine, "hyperfine.json"},
                                     {Format::pytest_benchmark, "pytest.json"},
                                     {Format::go, "go.txt"}}) {
    for (int round = 0; round < 100; ++round) {
      std::string text = output_of(file);
      text.replace(random() % text.size(), random() % 40,
                   std::to_array({"", "\"", "[", "}", "null", "\\", "-1"}).at(random() % 7));
      EXPECT_NO_THROW(refusal(format, text)) << text;
    }
  }
}

TEST(JUnit, CasesAreCountedAndTotalsAreNot) {
  const std::map<std::string, bool> expected{
      {"a.fine", true}, {"a.twice", false}, {"b.skipped", false}, {"alone", false}};
  EXPECT_EQ(kit::read_junit(R"(<testsuites failures="0"><testsuite><testsuite>
    <testcase classname="a" name="fine"><system-out>&lt;failure/&gt;</system-out></testcase>
    <testcase classname="a" name="twice"><failure/></testcase><testcase classname="a" name="twice"/></testsuite>
    <testcase classname="b" name="skipped"><skipped/></testcase><testcase name="alone"><error/></testcase>
    </testsuite></testsuites>)"),
            expected);
  EXPECT_TRUE(holds(
      message_of<BadInput>([] { kit::read_junit("<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite/>"); }), "DTD"));
  EXPECT_TRUE(
      holds(message_of<BadInput>([] { kit::read_junit("<testsuite>\n<testcase name='cut'>"); }), "line 2"));
}

TEST(Modes, AKeyThatWouldLeakOrDoNothingIsRefused) {
  const std::string code =
      "name = 'k'\n[source]\nrepo = 'p'\neditable = ['src']\n[[goal]]\nname = 'a'\nrun = 'true'\n";
  for (const auto& [text, problem] : std::initializer_list<std::pair<std::string, const char*>>{
           {code + "needs = ['a']", "not the name of an earlier"},
           {code + "input = 'private/a'", "needs held_out"},
           {code + "held_out = true\noutput = 'a'", "must lie under private/"},
           {code + "held_out = true", "needs input, output or files"},
           {code + "[measure]\nrun = 'true'", "without a [[metric]]"},
           {code + "[measure]\nrun = 'true'\n[[metric]]\nname = 't'\nfrom = 'wall'\nrole = 'goal'",
            "is a guard"},
           {code + "[research]\nquestion = 'Why?'", "judges no code"},
           {"name = 'k'\n[source]\nrepo = 'p'\n[research]\nquestion = 'Why?'\nprivate_hosts = ['wiki']",
            "unless web"}})
    EXPECT_TRUE(
        holds(message_of<BadInput>([&text = text] { kit::parse_manifest(text, "kit.toml"); }), problem));
}

}  // namespace
}  // namespace thermite::test
