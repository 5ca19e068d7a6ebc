#pragma once

#include <map>
#include <string>
#include <string_view>

namespace thermite::kit {

// Whether each case of a JUnit XML report passed, by CLASSNAME.NAME. A skipped case did not, and one that is
// listed twice must pass twice. The report's own totals are ignored. Throws BadInput, also for a DTD.
std::map<std::string, bool> read_junit(std::string_view xml);

}  // namespace thermite::kit
