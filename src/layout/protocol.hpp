#pragma once

// Where a function lies in memory can change its speed twofold, and any edit moves functions. So the judge
// runs each build in many random layouts. This folder is the tool that makes them, inside a sandbox.
//
// During a build it stands in for three programs, which the compilers find through COMPILER_PATH and GOFLAGS.
// Each runs the real program unchanged, so the build's own files are what they would be without it.
//
//   as                    also assembles a copy of the object in which each function has its own section
//   collect2, ld, ld.*    records the link, with copies of the inputs that the build might remove or change
//   go-tool               does the same for Go's linker
//
// Afterwards the judge calls it by its own name, in the checkout:
//
//   layout list           prints each file that a recorded link made, followed by a NUL, and drops the rest
//   layout draw N...      links the N-th of those files in a new layout, as kDrawnFolder/N
//
// A file is matched with its link by the code and data that it loads, so a build may move, copy or strip it.
// The build could forge a record, so the judge runs this tool only in a sandbox, and trusts none of its
// files.

#include <array>

namespace thermite::layout {

inline constexpr const char* kCheckout = "/work";
inline constexpr const char* kToolFolder = "/thermite/tools";
inline constexpr const char* kRecordFolder = "/thermite/links";
inline constexpr const char* kDrawnFolder = "/thermite/layouts";

inline constexpr const char* kOwnName = "layout";
inline constexpr const char* kGoName = "go-tool";
inline constexpr auto kOtherNames =
    std::to_array({"as", "collect2", "ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", kGoName});

}  // namespace thermite::layout
