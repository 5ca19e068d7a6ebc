#include "support/support.hpp"

namespace thermite::test {
namespace {

// Each project sums its input's bytes. `sum` is the text in `source` that a wrong change alters.
struct Project {
  const char* name;
  const char* tool;
  const char* source;
  const char* sum;
  const char* check;
  Files files;
};

constexpr const char* kSumInC =
    "#include <stdio.h>\nint main(void) { long s = 0; for (int c; (c = getchar()) >= 0;) s += c; "
    "printf(\"%ld\\n\", s); }\n";

std::vector<Project> projects() {
  return {{"Make",
           "make",
           "sum.c",
           "s += c",
           "make test",
           {{"Makefile", "sum: sum.c\ntest: sum\n\t./sum < /dev/null | grep -x 0\n"}, {"sum.c", kSumInC}}},
          {"CMake",
           "cmake",
           "src/sum.c",
           "s += c",
           "ctest",
           {{"CMakeLists.txt",
             "cmake_minimum_required(VERSION 3.16)\nproject(sum C)\nadd_executable(sum "
             "src/sum.c)\nenable_testing()\nadd_test(runs sum)\n"},
            {"src/sum.c", kSumInC}}},
          {"Cargo",
           "cargo",
           "src/main.rs",
           "s += c",
           "cargo test",
           {{"Cargo.toml", "[package]\nname = \"sum\"\nversion = \"0.1.0\"\nedition = \"2021\"\n"},
            {"src/main.rs",
             "use std::io::Read;\nfn main() { let mut s = 0; for c in std::io::stdin().lock().bytes() { s += "
             "c.unwrap() as i64; } println!(\"{}\", s); }\n"}}},
          {"Go",
           "go",
           "main.go",
           "s += int",
           "go test",
           {{"go.mod", "module sum\ngo 1.18\n"},
            {"main.go",
             "package main\nimport (\"fmt\"; \"io\"; \"os\")\nfunc main() { b, _ := io.ReadAll(os.Stdin); s "
             ":= 0; for _, c := range b { s += int(c) }; fmt.Println(s) }\n"}}},
          {"npm",
           "npm",
           "cli.js",
           "s += c",
           "npm test",
           {{"package.json",
             R"({"name": "sum", "bin": "cli.js", "scripts": {"test": "node cli.js < /dev/null"}})"},
            {"node_modules/show/index.js", "module.exports = console.log;\n"},
            {"cli.js",
             "let s = 0; for (const c of require('fs').readFileSync(0)) s += c; require('show')(s);\n"}}},
          {"Python",
           "python3",
           "src/summing/__main__.py",
           "s += c",
           "python3 -m",
           {{"pyproject.toml", "[project]\nname = \"sum\"\n"},
            {"src/summing/__init__.py", "START = 0\n"},
            {"tests/test_start.py",
             "import summing, unittest\nclass T(unittest.TestCase):\n    def test(self): "
             "self.assertEqual(summing.START, 0)\n"},
            {"src/summing/__main__.py",
             "import sys\ns = 0\nfor c in sys.stdin.buffer.read(): s += c\nprint(s)\n"}}}};
}

class KitInit : public InFolder {
 protected:
  ShellResult run(const std::string& words) const {
    return shell(folder(), fmt::format("{} {} --cache cache", thermited().native(), words));
  }
};

class KitInitFor : public KitInit, public testing::WithParamInterface<Project> {};

INSTANTIATE_TEST_SUITE_P(Each, KitInitFor, testing::ValuesIn(projects()),
                         [](const auto& project) { return project.param.name; });

TEST_P(KitInitFor, WritesAKitThatCatchesAWrongChange) {
  const Project& project = GetParam();
  if (shell(folder(), fmt::format("command -v {}", project.tool)).status != 0)
    GTEST_SKIP() << project.tool << " is not installed";
  write_files(folder() / "sum", project.files);
  const ShellResult written = run("kit init sum");
  ASSERT_EQ(written.status, 0) << written.output;
  EXPECT_TRUE(holds(written.output, fmt::format("the project uses {}", project.name)));
  EXPECT_TRUE(holds(read_file(folder() / "sum-kit/kit.toml"), fmt::format("run = \"{}", project.check)))
      << written.output;

  const std::string& source = project.files.at(project.source);
  write_file(folder() / "wrong.patch",
             rewrite(project.source, source,
                     replace_all(source, project.sum, replace_all(project.sum, "+=", "-="))));
  EXPECT_TRUE(holds(run("judge --kit sum-kit --patch wrong.patch").output,
                    "incorrect: the candidate gave an output that differs"));
}

TEST_F(KitInit, FallsBackToAnotherBuildSystem) {
  write_files(folder() / "two",
              {{"CMakeLists.txt", "message(FATAL_ERROR rotten)\n"},
               {"Makefile", "two: two.c\n"},
               {"two.c", "#include <stdio.h>\nint main(void) { printf(\"%d\", getchar()); }\n"}});
  const ShellResult written = run("kit init two");
  EXPECT_EQ(written.status, 0) << written.output;
  EXPECT_TRUE(holds(written.output, "the project uses CMake, but the build exited"));
  EXPECT_TRUE(holds(written.output, "`./two` is timed"));
}

TEST_F(KitInit, SaysWhatIsMissingAndOverwritesNothing) {
  write_files(folder(), {{"notes/readme.txt", "x"},
                         {"broken/Makefile", "all:\n\t@echo 'a.c:1: error: no'; false\n"},
                         {"broken/a.c", "x"}});
  EXPECT_TRUE(holds(run("kit init notes").output, "is not a Make, CMake, Cargo, Go, npm or Python project"));
  const ShellResult broken = run("kit init broken --out broken/kit");
  EXPECT_EQ(broken.status, 1);
  EXPECT_TRUE(holds(broken.output, "a.c:1: error: no"));
  EXPECT_TRUE(holds(run("kit init broken --out broken/kit").output, "already holds a kit"));
}

}  // namespace
}  // namespace thermite::test
