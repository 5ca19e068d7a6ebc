#include <expat.h>

#include <memory>

#include "base/error.hpp"
#include "base/units.hpp"
#include "kit/foreign/benchmark_outputs.hpp"

namespace thermite::kit {
namespace {

constexpr std::size_t kMostReportBytes = 32 * kMiB;
constexpr int kMostDepth = 64;

struct Reading {
  XML_Parser parser;
  std::map<std::string, bool> cases;
  bool* open_case = nullptr;
  int case_depth = 0;
  int depth = 0;
  const char* refusal = nullptr;

  void refuse(const char* why) {
    refusal = why;
    XML_StopParser(parser, XML_FALSE);
  }
};

std::string attribute(const char** pairs, std::string_view name) {
  for (; *pairs != nullptr; pairs += 2) {
    if (name == pairs[0]) return pairs[1];
  }
  return {};
}

void open_element(void* state, const char* name, const char** attributes) {
  Reading& reading = *static_cast<Reading*>(state);
  const std::string_view tag = name;
  if (++reading.depth > kMostDepth) return reading.refuse("it is nested more than 64 deep");
  if (reading.depth == 1 && tag != "testsuites" && tag != "testsuite")
    return reading.refuse("its root is not testsuites or testsuite");
  if (reading.open_case != nullptr) {
    // Surefire reports a case that passed only on a second try with flakyFailure or flakyError.
    if (tag == "failure" || tag == "error" || tag == "skipped" || tag == "flakyFailure" ||
        tag == "flakyError")
      *reading.open_case = false;
  } else if (tag == "testcase") {
    const std::string group = attribute(attributes, "classname");
    reading.open_case =
        &reading.cases.try_emplace((group.empty() ? "" : group + ".") + attribute(attributes, "name"), true)
             .first->second;
    reading.case_depth = reading.depth;
    // GoogleTest and CTest mark a disabled case only so.
    if (const std::string status = attribute(attributes, "status");
        status == "notrun" || status == "disabled")
      *reading.open_case = false;
  }
}

void close_element(void* state, const char*) {
  Reading& reading = *static_cast<Reading*>(state);
  if (reading.depth-- == reading.case_depth) reading.open_case = nullptr;
}

void open_doctype(void* state, const char*, const char*, const char*, int) {
  static_cast<Reading*>(state)->refuse("it has a DTD");
}

}  // namespace

std::map<std::string, bool> read_junit(std::string_view xml) {
  if (xml.size() > kMostReportBytes) throw BadInput("it is larger than 32 MiB");
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(XML_ParserCreate(nullptr),
                                                                       XML_ParserFree);
  Reading reading{parser.get()};
  XML_SetUserData(parser.get(), &reading);
  XML_SetElementHandler(parser.get(), open_element, close_element);
  XML_SetStartDoctypeDeclHandler(parser.get(), open_doctype);
  if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()), XML_TRUE) == XML_STATUS_OK)
    return std::move(reading.cases);
// Debian 12's Expat lacks the function that replaces this one.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const auto line = XML_GetCurrentLineNumber(parser.get());
#pragma GCC diagnostic pop
  throw BadInput(
      "line {}: {}", line,
      reading.refusal != nullptr ? reading.refusal : XML_ErrorString(XML_GetErrorCode(parser.get())));
}

}  // namespace thermite::kit
