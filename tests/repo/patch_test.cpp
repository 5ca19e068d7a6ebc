#include "repo/patch.hpp"

#include <random>

#include "repo/import.hpp"
#include "support/support.hpp"

namespace thermite::repo {
namespace {

using Kind = BadPatch::Kind;
using test::holds;
using test::rewrite;

constexpr std::string_view kEdit =
    "--- a/src/a.c\n+++ b/src/a.c\n@@ -1,4 +1,4 @@\n one\n\n-two\n+2\n three\n";

class Patch : public test::InFolder {
 protected:
  Patch() {
    test::write_files(folder() / "project",
                      {{"src/a.c", "one\n\ntwo\nthree\n"}, {"dos.c", "one\r\ntwo\r\n"}});
    fs::create_symlink("/etc", folder() / "project/link");
    base_ = import_project(git_, {.folder = folder() / "project"});
  }

  std::string commit(const std::string& patch) {
    return git_.commit(base_, apply_patch(git_, base_, parse_patch(patch)), "patch");
  }
  std::string after(const std::string& patch, const std::string& path = "src/a.c") {
    return git_.read(commit(patch), path).value_or(File{.content = "(absent)"}).content;
  }

  testing::AssertionResult refused(const std::string& patch, Kind kind, std::string_view why) {
    try {
      commit(patch);
    } catch (const BadPatch& bad) {
      return bad.kind() == kind ? holds(bad.what(), why)
                                : testing::AssertionFailure() << "another kind: " << bad.what();
    }
    return testing::AssertionFailure() << "it applied";
  }

  Repository git_ = Repository::create(folder() / "git");
  std::string base_;
};

TEST_F(Patch, ReadsTheSameHoweverItWasMadeOrSaved) {
  const std::string edit(kEdit);
  const std::string hunk = edit.substr(edit.find("@@"));
  std::string utf16 = "\xff\xfe";
  for (const char c : replace_all(edit, "\n", "\r\n")) utf16 += {c, '\0'};
  for (const std::string& patch :
       {edit, replace_all(edit, "\n", "\r\n"), "\xef\xbb\xbf" + edit, utf16, std::string(trim(edit)),
        edit + "\n\n",
        "From: x\nSubject: y\n\n---\n a | 1 +\n\ndiff --git a/src/a.c b/src/a.c\nindex 1..2 100644\n" + edit +
            "-- \n2.39\n",
        "```diff\n" + edit + "```\n", replace_all(edit, "-1,4 +1,4", "-90,4 +90,4"),
        "--- src/a.c.orig\t2026-01-01 10:00:00\n+++ src/a.c\t2026-01-01 10:00:01\n" + hunk,
        "--- ./src/a.c\n+++ ./src/a.c\n" + hunk,
        "--- old/project/src/a.c\n+++ new/project/src/a.c\n" + hunk}) {
    EXPECT_EQ(after(patch), "one\n\n2\nthree\n") << patch;
  }
}

TEST_F(Patch, AWindowsFileKeepsItsLineEndings) {
  EXPECT_EQ(after("--- a/dos.c\n+++ b/dos.c\n@@ -1,2 +1,2 @@\n one\r\n-two\r\n+2\r\n", "dos.c"),
            "one\r\n2\r\n");
  EXPECT_EQ(after("--- a/dos.c\n+++ b/dos.c\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n", "dos.c"), "one\r\n2\r\n");
}

TEST_F(Patch, RefusesWithAReason) {
  const std::string edit(kEdit);
  const std::string header = "diff --git a/src/n b/src/n\n";
  EXPECT_TRUE(refused("hello", Kind::malformed, "not a unified diff"));
  EXPECT_TRUE(refused(std::string("\177ELF\0\0", 6), Kind::malformed, "binary data"));
  EXPECT_TRUE(refused(edit.substr(0, edit.size() - 7), Kind::malformed, "middle of a hunk"));
  EXPECT_TRUE(refused(edit + "+lost\n", Kind::malformed, "line 9: the hunk has more lines"));
  EXPECT_TRUE(refused(replace_all(edit, "-1,4", "-x"), Kind::malformed, "line 3"));
  EXPECT_TRUE(refused(std::string(kMaxPatchBytes + 1, '\n'), Kind::too_large, "8 MiB"));
  EXPECT_TRUE(refused(rewrite(std::string(300, 'n'), "", "x"), Kind::too_large, "too long"));
  EXPECT_TRUE(
      refused(header + "new file mode 100644\nGIT binary patch\nliteral 1\n", Kind::forbidden, "binary"));
  EXPECT_TRUE(refused("Binary files a/x and b/x differ\n", Kind::forbidden, "binary"));
  EXPECT_TRUE(refused(rewrite("src/n", "", std::string("a\0b", 3)), Kind::forbidden, "binary"));
  EXPECT_TRUE(refused(header + "new file mode 120000\n" + rewrite("src/n", "", "/etc"), Kind::forbidden,
                      "symbolic link"));
  EXPECT_TRUE(refused(header + "new file mode 160000\n" + rewrite("src/n", "", "Subproject commit 1"),
                      Kind::forbidden, "submodule"));
  EXPECT_TRUE(refused(rewrite("link/passwd", "", "x"), Kind::forbidden, "beneath 'link'"));
  EXPECT_TRUE(refused(rewrite("link", "/etc\n", "/root"), Kind::forbidden, "symbolic link"));
  EXPECT_TRUE(refused(rewrite("src/../../x", "", "x"), Kind::forbidden, "outside the project"));
  EXPECT_TRUE(
      refused(replace_all(rewrite("/tmp/x", "", "x"), "b//", "/"), Kind::forbidden, "outside the project"));
  EXPECT_TRUE(
      refused(header + "rename from src/a.c\nrename to ../a.c\n", Kind::forbidden, "outside the project"));
  EXPECT_TRUE(refused(rewrite("src/.GIT/config", "", "x"), Kind::forbidden, "not a path"));
  EXPECT_TRUE(refused(replace_all(edit, "-two", "-deux"), Kind::conflict,
                      "line 3 of the patch does not match 'src/a.c'"));
  EXPECT_TRUE(refused(replace_all(edit, "a.c", "b.c"), Kind::conflict, "does not exist"));
  EXPECT_TRUE(refused(rewrite("src/a.c", "", "x"), Kind::conflict, "already exists"));
  EXPECT_TRUE(refused(rewrite("src/a.c/x", "", "x"), Kind::conflict, "which is a file"));
}

TEST_F(Patch, AppliesWhatGitAndDiffReallyWrite) {
  std::mt19937 random(1);
  const auto random_text = [&] {
    std::string text;
    for (auto lines = random() % 30; lines > 0; --lines)
      text += std::array{"a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@ e\n"}[random() % 6];
    return text + (random() % 4 == 0 ? "unended" : "last\n");
  };
  for (int round = 0; round < 25; ++round) {
    const fs::path root = folder() / std::to_string(round);
    const std::string moved = "a file that is long enough\nto be seen as renamed\n";
    test::write_files(
        root / "a",
        {{"kept", random_text()}, {"d/sp ace é", random_text()}, {"gone", random_text()}, {"from", moved}});
    test::write_files(
        root / "b",
        {{"kept", random_text()}, {"d/sp ace é", random_text()}, {"d/new", random_text()}, {"to", moved}});
    base_ = import_project(git_, {.folder = root / "a"});
    const std::string wanted = git_.tree_id(import_project(git_, {.folder = root / "b"}));
    for (const char* command : {"diff -ruN a b", "diff -rN -U0 a b",
                                "cd a && git init -q && git add . && t=$(git write-tree) && git "
                                "--work-tree=../b add -A && git diff -M --cached $t"}) {
      const std::string patch = test::shell(root, command).output;
      ASSERT_EQ(git_.tree_id(commit(patch)), wanted) << patch;
    }
  }
}

TEST_F(Patch, AnyDamageAppliesOrIsRefused) {
  std::mt19937 random(2);
  const std::string whole = "diff --git a/src/a.c b/src/a.c\nold mode 100644\nnew mode 100755\n" +
                            std::string(kEdit) + rewrite("n", "", "x\ny");
  int refusals = 0;
  for (int i = 0; i < 4000; ++i) {
    std::string patch = whole.substr(0, random() % 2 == 0 ? whole.size() : 1 + random() % whole.size());
    patch[random() % patch.size()] = std::string_view("\n -+@,09\\/\".")[random() % 12];
    try {
      apply_patch(git_, base_, parse_patch(patch));
    } catch (const BadPatch&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 2000);
}

}  // namespace
}  // namespace thermite::repo
