#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <string>

#include "base/text.hpp"
#include "base/tree.hpp"

namespace thermite::test {

fs::path source_folder();
fs::path thermited();

using Files = std::map<std::string, std::string>;
void write_files(const fs::path& folder, const Files& files);

struct ShellResult {
  int status = 0;
  std::string output;  // With standard error, unless the command redirects it.
};
// Runs on the host, outside any sandbox.
ShellResult shell(const fs::path& folder, const std::string& command);

testing::AssertionResult holds(std::string_view text, std::string_view part);

// The message of the exception that `action` throws.
template <typename Exception>
std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Exception& thrown) {
    return thrown.what();
  }
  return "(nothing was thrown)";
}

// A diff that replaces a file's whole content. An empty `before` creates it.
std::string rewrite(const std::string& path, std::string_view before, std::string_view after);

// A test with a folder of its own.
class InFolder : public testing::Test {
 protected:
  const fs::path& folder() const { return scratch_.path(); }

 private:
  ScratchFolder scratch_;
};

}  // namespace thermite::test
