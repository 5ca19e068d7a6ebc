#include "kit/recipe.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/glob.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/tree.hpp"
#include "kit/manifest.hpp"

namespace thermite::kit {
namespace {

using Texts = std::vector<std::string>;

// Names of what tests, times or describes a project, and so is not for agents to edit.
bool is_support(const std::string& name) {
  static const Texts patterns{".*",      "test*",        "*_test*", "*.test.*", "*.spec.*", "__tests__",
                              "spec",    "conftest*",    "bench*",  "example*", "doc",      "docs",
                              "contrib", "*fuzz*",       "build",   "dist",     "target",   "debian",
                              "vendor",  "node_modules", "venv",    "setup.py", "build.rs", "*.config.*"};
  return any_glob_matches(patterns, name);
}

// At the top, files are listed by name: a new one there could shadow a module that the tests load.
void find_sources(const fs::path& project, const Texts& extensions, Recipe& recipe) {
  std::set<std::string> editable;
  std::set<std::string> locked;
  walk_tree(project, [&](const std::string& path, const struct stat& info) {
    const fs::path relative = path;
    const bool at_top = !relative.has_parent_path();
    if (fs::exists(project / path / kManifestName)) return false;
    if (is_support(relative.filename())) {
      if (!at_top && !relative.filename().native().starts_with('.')) locked.insert(path);
      return false;
    }
    if (S_ISREG(info.st_mode) && std::ranges::count(extensions, relative.extension().native()) > 0) {
      editable.insert(
          at_top ? path
                 : fmt::format("{}/**/*{}", relative.begin()->native(), relative.extension().native()));
    }
    return true;
  });
  recipe.editable.assign(editable.begin(), editable.end());
  for (const std::string& path : locked) {
    const std::string top = fs::path(path).begin()->native() + "/";
    if (std::ranges::any_of(editable, [&](const std::string& pattern) { return pattern.starts_with(top); })) {
      recipe.locked.push_back(path);
    }
  }
}

// Asks the user's own toolchain where it lives. The commands are fixed, and run away from the project.
fs::path ask_toolchain(const char* command) {
  const Finished asked = run_program({"sh", "-c", fmt::format("cd / && {} 2>/dev/null", command)}, {}, 60);
  return asked.ok ? trim(asked.output) : "";
}

void mount_if_present(const std::string& name, const fs::path& path, const fs::path& at, Recipe& recipe) {
  if (!path.empty() && fs::exists(path)) recipe.mounts.push_back({name, fs::canonical(path), at});
}

// The system's /usr is in every sandbox already.
void use_toolchain(const std::string& name, const fs::path& root, Recipe& recipe,
                   const std::string& more_path = "") {
  std::string path = more_path + "/usr/local/bin:/usr/bin:/bin";
  if (!root.empty() && fs::exists(root / "bin")) {
    const bool is_system = is_within(fs::canonical(root), "/usr");
    if (!is_system) mount_if_present(name, root, "/mnt/" + name, recipe);
    if (root != "/usr") path = fmt::format("{}/bin:{}", is_system ? root.native() : "/mnt/" + name, path);
  }
  recipe.environment.emplace_back("PATH", path);
}

const Texts& c_extensions() {
  static const Texts extensions{".c",   ".h",  ".cc",  ".cpp", ".cxx", ".hh",
                                ".hpp", ".cu", ".cuh", ".f90", ".S"};
  return extensions;
}

void guess_make(const fs::path& project, Recipe& recipe) {
  find_sources(project, c_extensions(), recipe);
  recipe.build = fs::exists(project / "configure") ? "./configure && make -j$(nproc)" : "make -j$(nproc)";
  recipe.checks = {"make check", "make test"};
}

void guess_cmake(const fs::path& project, Recipe& recipe) {
  find_sources(project, c_extensions(), recipe);
  recipe.build = "cmake -S . -B _build -DCMAKE_BUILD_TYPE=Release && cmake --build _build -j$(nproc)";
  recipe.checks = {"ctest --test-dir _build --output-on-failure --no-tests=error"};
}

void guess_cargo(const fs::path& project, Recipe& recipe) {
  find_sources(project, {".rs"}, recipe);
  recipe.build = "cargo build --release --offline";
  recipe.checks = {"cargo test --offline"};
  use_toolchain("rust", ask_toolchain("rustc --print sysroot"), recipe);
  if (try_read(project / "Cargo.lock").value_or("").find("registry+") != std::string::npos) {
    mount_if_present("crates", ask_toolchain("echo \"${CARGO_HOME:-$HOME/.cargo}/registry\""),
                     "/mnt/cargo/registry", recipe);
    recipe.environment.emplace_back("CARGO_HOME", "/mnt/cargo");
  }
}

void guess_go(const fs::path& project, Recipe& recipe) {
  find_sources(project, {".go"}, recipe);
  recipe.locked.emplace_back("**/*_test.go");
  recipe.build =
      "mkdir -p _bin && go build -trimpath -ldflags=-buildid= ./... && "
      "{ go build -trimpath -ldflags=-buildid= -o _bin/ ./... || true; }";
  recipe.checks = {"go test ./..."};
  use_toolchain("go", ask_toolchain("go env GOROOT"), recipe);
  recipe.environment.emplace_back("GOPROXY", "off");
  recipe.environment.emplace_back("GOTOOLCHAIN", "local");
  if (fs::exists(project / "go.sum")) {
    mount_if_present("go-modules", ask_toolchain("go env GOMODCACHE"), "/mnt/go-modules", recipe);
    recipe.environment.emplace_back("GOMODCACHE", "/mnt/go-modules");
  }
}

void guess_npm(const fs::path& project, Recipe& recipe) {
  const Json package = parse_object(decode_text(read_file(project / "package.json")));
  if (!package.is_object()) throw BadInput("{} is not a JSON object", (project / "package.json").native());
  find_sources(project, {".js", ".mjs", ".cjs", ".ts"}, recipe);
  recipe.compiles = false;
  const auto has_script = [&](const char* name) { return member(package, "scripts").contains(name); };
  if (has_script("build")) recipe.build = "npm run build";
  if (has_script("test")) recipe.checks = {"npm test"};
  // A string iterates as itself, so `bin` may be one path or a table of them.
  for (const Json& entry : member(package, "bin")) {
    if (entry.is_string()) recipe.runs.push_back("node " + shell_quote(entry.get<std::string>()));
  }
  recipe.runs.emplace_back("node .");
  // Node looks for packages in each folder above the project.
  mount_if_present("node_modules", project / "node_modules", "/node_modules", recipe);
  use_toolchain("node", ask_toolchain("node -p process.execPath").parent_path().parent_path(), recipe,
                "/node_modules/.bin:");
}

void guess_python(const fs::path& project, Recipe& recipe) {
  find_sources(project, {".py"}, recipe);
  recipe.compiles = false;
  // Timed runs see a read-only tree, and would otherwise compile every module each time.
  recipe.build = "python3 -m compileall -q .";
  recipe.checks = {
      "python3 -m pytest -q -p no:cacheprovider",
      "python3 -m unittest discover 2>&1 | tee /dev/stderr | grep -c '^Ran [1-9]\\|^OK' | grep -qx 2"};
  if (fs::exists(project / "tests"))
    recipe.checks.emplace_back(replace_all(recipe.checks.back(), "discover", "discover -s tests"));
  std::string import_path = "/work/src:/work";
  walk_tree(project, [&](const std::string& path, const struct stat& info) {
    const fs::path file = path;
    if (any_glob_matches({".venv/lib/*/site-packages", "venv/lib/*/site-packages"}, path) &&
        recipe.mounts.empty()) {
      mount_if_present("site-packages", project / path, "/mnt/site-packages", recipe);
      import_path += ":/mnt/site-packages";
    } else if (any_glob_matches({"*/__main__.py", "src/*/__main__.py"}, path)) {
      recipe.runs.push_back("python3 -m " + shell_quote(file.parent_path().filename().native()));
    } else if (S_ISREG(info.st_mode) && glob_matches("*.py", path) && !is_support(path)) {
      const bool is_main = read_file(project / path).find("__main__") != std::string::npos;
      recipe.runs.insert(is_main ? recipe.runs.begin() : recipe.runs.end(), "python3 " + shell_quote(path));
    }
    return std::ranges::count(path, '/') < 3;
  });
  recipe.environment = {{"PYTHONPATH", import_path}, {"PYTHONHASHSEED", "0"}};
}

struct Ecosystem {
  const char* name;
  Texts markers;
  void (*guess)(const fs::path&, Recipe&);
};

}  // namespace

std::vector<Recipe> guess_recipes(const fs::path& project) {
  // A Makefile often just wraps another tool, so the others come first. A loose script comes last.
  const std::vector<Ecosystem> ecosystems{
      {"Cargo", {"Cargo.toml"}, guess_cargo},
      {"Go", {"go.mod"}, guess_go},
      {"CMake", {"CMakeLists.txt"}, guess_cmake},
      {"npm", {"package.json"}, guess_npm},
      {"Python", {"pyproject.toml", "setup.py"}, guess_python},
      {"Make", {"Makefile", "makefile", "GNUmakefile", "configure"}, guess_make},
      {"Python", {"*.py", "requirements.txt"}, guess_python}};
  const Recipe blank{.name = one_line(project.filename().native(), 90)};
  std::vector<Recipe> recipes;
  for (const Ecosystem& ecosystem : ecosystems) {
    const bool marked = std::ranges::any_of(fs::directory_iterator(project), [&](const auto& entry) {
      return any_glob_matches(ecosystem.markers, entry.path().filename().native());
    });
    const bool is_last_resort = &ecosystem == &ecosystems.back();
    if (!marked || (is_last_resort && !recipes.empty())) continue;
    Recipe& recipe = recipes.emplace_back(blank);
    recipe.ecosystem = ecosystem.name;
    ecosystem.guess(project, recipe);
  }
  return recipes.empty() ? std::vector{blank} : recipes;
}

}  // namespace thermite::kit
