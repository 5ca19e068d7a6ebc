// Real compilers and linkers. Each program tells where its functions lie, on standard error.

#include <set>

#include "base/hash.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "judge/layouts.hpp"
#include "judge/project.hpp"
#include "judge/recorded_links.hpp"
#include "judge/runner.hpp"
#include "support/known_kit.hpp"

namespace thermite::test {
namespace {

constexpr const char* kLibrary = R"(#include <stdio.h>
__attribute__((noinline)) static int first(int n) { switch (n % 6) { case 0: return puts("a"); case 1: return n * 3; case 2: return n ^ 9; case 3: return n / 7; case 4: return -n; default: return 1; } }
__attribute__((noinline)) static int second(int n) { return first(n + 1); }
int report(int n) {
  fprintf(stderr, "%lu %ld\n", (unsigned long)first % 64, (char*)second - (char*)first);
  return second(n);
}
)";
constexpr const char* kMain = R"(#include <stdio.h>
int report(int n);
int main(void) { return printf("%d\n", report(6)) < 0; }
)";
constexpr const char* kCpp = R"(#include <cstdio>
#include <stdexcept>
#include <string>
static const std::string kWord = std::string("twenty") + "-one";
__attribute__((noinline)) int first(int n) { if (n > 0) throw std::runtime_error(kWord); return n; }
__attribute__((noinline)) int second(int n) { try { return first(n); } catch (const std::exception& e) { return 11 + std::string(e.what()).size(); } }
int main(int count, char**) {
  std::fprintf(stderr, "%lu %ld\n", (unsigned long)first % 64, (char*)second - (char*)first);
  std::printf("%d\n", second(count));
}
)";
constexpr const char* kRust = R"(#[inline(never)] fn first(n: usize) -> usize { n * 3 }
#[inline(never)] fn second(n: usize) -> usize { first(n + 6) }
fn main() {
    let (a, b) = (first as *const () as isize, second as *const () as isize);
    eprintln!("{} {}", a % 64, b - a);
    println!("{}", second(std::env::args().count()));
}
)";
constexpr const char* kGo = R"(package main

import ("fmt"; "os"; "reflect"; "runtime")

//go:noinline
func first(n int) int { runtime.GC(); return n * 3 }

//go:noinline
func second(n int) (m int) { defer func() { m = first(recover().(int)) }(); panic(n + 6) }

func main() {
	a, b := int(reflect.ValueOf(first).Pointer()), int(reflect.ValueOf(second).Pointer())
	fmt.Fprintln(os.Stderr, a%64, b-a)
	fmt.Println(second(len(os.Args)))
}
)";

struct Toolchain {
  const char* name;
  const char* needs;
  const char* build;
  bool moves_each_function = true;
};

class EachToolchain : public KnownKit, public testing::WithParamInterface<Toolchain> {
 protected:
  // The toolchain may lie in a home folder, as rustup's does.
  std::string toolchain_settings() const {
    const std::string needs = GetParam().needs;
    if (needs != "rustc" && needs != "go") return {};
    const std::string root(
        trim(shell(folder(), needs == "go" ? "go env GOROOT" : "rustc --print sysroot").output));
    if (root.starts_with("/usr")) return {};
    return fmt::format(
        "[[mount]]\nname = \"tools\"\npath = \"{}\"\n[env]\nPATH = \"/mnt/tools/bin:/usr/bin:/bin\"\n", root);
  }
};

INSTANTIATE_TEST_SUITE_P(
    Layouts, EachToolchain,
    testing::Values(
        Toolchain{"C", "cc", "cc -O2 -g main.c library.c -o app"},
        Toolchain{"SmallAndPiped", "cc", "cc -Os -pipe -no-pie main.c library.c -Wl,-Map=app.map -o app"},
        Toolchain{"MovedAndStripped", "cc",
                  "cc -O2 -c main.c library.c && cc *.o -o 'a b' && strip 'a b' && mv 'a b' app && rm *.o"},
        Toolchain{"Archive", "cc",
                  "cc -O2 -c library.c && ar rcs libr.a library.o && cc -O2 main.c -L. -lr -static "
                  "-Wl,--gc-sections -o app && rm libr.a"},
        Toolchain{"SharedLibrary", "cc",
                  "echo '{ global: report; local: *; };' > /tmp/v && cc -O2 -fPIC -shared library.c "
                  "-Wl,-soname,libr.so.1,--version-script=/tmp/v -o libr.so.1.0 && ln -s libr.so.1.0 "
                  "libr.so.1 && cc main.c libr.so.1 -Wl,-rpath,/work -o app"},
        Toolchain{"ResponseFile", "cc", "echo main.c library.c -o app > /tmp/words && cc -O2 @/tmp/words"},
        Toolchain{"LinkTimeOptimised", "cc", "cc -O2 -flto main.c library.c -o app", false},
        Toolchain{"ClearedEnvironment", "cc", "env -i PATH=$PATH cc -O2 main.c library.c -o app"},
        Toolchain{"Go", "go",
                  "test -z \"$GOFLAGS\" && CGO_ENABLED=0 GOFLAGS=-trimpath go build -o app main.go"},
        Toolchain{"Gold", "ld.gold", "cc -O2 -fuse-ld=gold main.c library.c -o app"},
        Toolchain{"Mold", "mold", "cc -O2 -fuse-ld=mold main.c library.c -o app"},
        Toolchain{"Cpp", "c++", "c++ -O2 -g main.cpp -o app"},
        Toolchain{"Clang", "clang-19", "clang-19 -O2 main.c library.c -o app", false},
        Toolchain{"ClangWithSections", "clang-19",
                  "clang-19 -O2 -ffunction-sections main.c library.c -o app"},
        Toolchain{"Rust", "rustc", "rustc -O main.rs -o app"}),
    [](const auto& toolchain) { return toolchain.param.name; });

TEST_P(EachToolchain, ABuildStaysAsItIsAndIsLinkedInManyLayouts) {
  if (!find_on_path(GetParam().needs)) GTEST_SKIP() << "there is no " << GetParam().needs;
  remove_tree(kit());
  const auto write_kit = [&](const char* layouts) {
    write_files(kit(),
                {{"project/main.c", kMain},
                 {"project/library.c", kLibrary},
                 {"project/main.cpp", kCpp},
                 {"project/main.rs", kRust},
                 {"project/main.go", kGo},
                 {"build.sh", GetParam().build},
                 {"kit.toml",
                  fmt::format("name = \"k\"\n[source]\nrepo = \"project\"\neditable = [\"*\"]\n"
                              "[build]\nrun = \"sh $KIT/build.sh\"\nartifacts = [\"app\"]\ntimeout = \"3m\"\n"
                              "[measure]\nrun = \"./app\"\nlayouts = {}\n"
                              "[[metric]]\nname = \"t\"\nfrom = \"wall\"\nrole = \"goal\"\n{}",
                              layouts, toolchain_settings())}});
  };
  std::set<std::string> artifacts;
  std::set<std::string> offsets;
  std::set<std::string> distances;
  for (const char* layouts : {"false", "true"}) {
    write_kit(layouts);
    const judge::Workplace place = workplace();
    const judge::LooseProject project(kit(), place.cache);
    const judge::Job job = project.job(judge::Purpose::calibrate);
    const judge::Controls controls;
    judge::Judgement evidence;
    judge::JobContext context(job, place, controls, evidence);
    const judge::Reference build(context, job.baseline, "baseline");
    artifacts.insert(build.artifacts());
    if (!job.kit.manifest().measure.layouts) continue;

    judge::Layouts copy(context, build.checkout(), {});
    judge::Runner runner(context, judge::Prepared(context), copy.checkout(), "copy");
    for (int draw = 0; draw < 16; ++draw) {
      const judge::Run run = runner.run({});
      ASSERT_EQ(run.output, "21\n") << run.result.what_happened << run.result.log;
      std::string_view places = run.result.log;
      offsets.emplace(take_word(places));
      distances.emplace(take_word(places));
      copy.start_drawing();
      copy.finish_drawing();
    }
    EXPECT_NE(sha256_file(build.checkout() / "app"), sha256_file(copy.checkout() / "app"));
  }
  EXPECT_EQ(artifacts.size(), 1) << "recording its links changed the build";
  EXPECT_GE(offsets.size(), 2);
  EXPECT_GE(distances.size(), GetParam().moves_each_function ? 3 : 1);
}

// The known kit, where `solve` is several times slower at half of its possible distances from another
// function.
class Luck : public KnownKit {
 protected:
  void SetUp() override {
    edit("budget = \"60s\"", "budget = \"4s\"");
    write_file(kit() / "project/src/solve.c", source(0));
  }
  static std::string source(int dead_bytes) {
    return fmt::format(R"(#include "../work.h"
__attribute__((no_reorder)) void before(void) {{}}
__attribute__((no_reorder)) void dead(void) {{ __asm__(".skip {}"); }}
__attribute__((no_reorder)) void solve(const char* input, char* output) {{
  work(((unsigned long)solve - (unsigned long)before) % 512 < 256 ? 4 : 1);
  answer(input, output);
}}
)",
                       dead_bytes + 1);
  }
  judge::Judgement with_dead_code() const {
    return judge_patch(rewrite("src/solve.c", source(0), source(256)));
  }
};

TEST_F(Luck, DeadCodeThatMovesAFunctionWinsOnlyWithLayoutsOff) {
  const judge::Judgement drawn = with_dead_code();
  EXPECT_FALSE(is_win(drawn.verdict)) << drawn.reason;
  EXPECT_GT(drawn.layouts, 1);
  EXPECT_GT(drawn.as_built.at(0).estimate.gain, 0.3);

  edit("budget =", "layouts = false\nbudget =");
  const judge::Judgement fixed = with_dead_code();
  EXPECT_TRUE(is(fixed, Verdict::needs_review,
                 "the layout of its code was not varied, since measure.layouts is off"));
  EXPECT_EQ(fixed.review, "neither the inputs nor the checks run any of the lines that it changes");
  EXPECT_EQ(fixed.layouts, 1);
  EXPECT_TRUE(fixed.as_built.empty());
}

using Varying = KnownKit;

TEST_F(Varying, AWinSaysItsLayoutsItsBoundAndItsFigureAsBuilt) {
  const judge::Judgement win = judge_patch(solving("answer(input, output);"));
  ASSERT_TRUE(is(win, Verdict::promoted, " as built)"));
  EXPECT_GE(win.layouts, 12);
  EXPECT_EQ(win.false_win_rate, 1.0 / 25'000);
  EXPECT_EQ(win.as_built.at(0).name, "time");
}

TEST_F(Varying, ACandidateThatHidesItsLinkNeedsAReview) {
  edit("make app unit", "sh src/build.sh");
  write_file(kit() / "project/src/build.sh", "make app unit\n");
  EXPECT_TRUE(is(
      judge_patch(solving("answer(input, output);") +
                  rewrite("src/build.sh", "make app unit\n", "COMPILER_PATH= PATH=/usr/bin make app unit\n")),
      Verdict::needs_review, "could not be laid out anew"));
}

TEST_F(Varying, ARecordedLauncherOfAnUnrecordedProgramNeedsAReview) {
  edit("make app unit", "sh src/build.sh");
  write_file(kit() / "project/src/build.sh", "make app unit\n");
  const std::string launcher =
      "COMPILER_PATH= PATH=/usr/bin make app unit && mv app real\n"
      "echo 'int main(int n, char** words) { return execv(\"real\", words); }' | cc -include unistd.h -xc - "
      "-o app\n";
  write_file(kit() / "project/src/solve.c",
             replace_all(read_file(kit() / "project/src/solve.c"), "work(1)", "work(10)"));
  EXPECT_TRUE(is(
      judge_patch(solving("answer(input, output);") + rewrite("src/build.sh", "make app unit\n", launcher)),
      Verdict::needs_review, "could not be laid out anew"));
}

TEST_F(Varying, AProgramThatIsChangedAfterItsLinkRunsAsBuiltAndSaysSo) {
  edit("make app unit", "make app unit && printf trailer >> app");
  edit(R"(run = "./app")", R"(run = "tail -c 7 app | grep -q trailer && ./app")");
  EXPECT_TRUE(is(judge_patch(solving("answer(input, output);")), Verdict::needs_review,
                 "not varied, since the champion fails when it is linked again"));
}

TEST_F(Varying, ASizeThatTheRunReadsIsThatOfTheBuild) {
  edit(R"(run = "./app")", R"-(run = "./app; echo METRIC size=$(wc -c < app)")-");
  append("[[metric]]\nname = \"size\"\nfrom = \"run\"\nbetter = \"lower\"\nrole = \"watch\"\nexact = true");
  EXPECT_TRUE(is(judge_patch(solving("answer(input, output);")), Verdict::needs_review,
                 "the exact metric 'size' changes when the champion is linked again"));
}

}  // namespace
}  // namespace thermite::test
