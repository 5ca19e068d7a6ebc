#pragma once

#include <gtest/gtest.h>

#include "thermite/kernels.hpp"

namespace thermite::kernels::testing {

inline std::string refusal_of(const std::function<void()>& work) try {
  work();
  return "it was accepted";
} catch (const Error& error) {
  return error.what();
}

#define EXPECT_SAYS(message, words) EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, message)

}  // namespace thermite::kernels::testing
