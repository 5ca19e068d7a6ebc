#pragma once

// From a finished test to a verdict and its words.

#include <string>

#include "judge/questions.hpp"

namespace thermite::judge {

// "12.3 ms", "4.1 MiB", "0.93"
std::string format_value(double value, std::string_view unit);
// "+5.2% (+4.8% to +5.6%)"
std::string format_estimate(const stats::Estimate& estimate);

// Sets the verdict and its reason from a finished test.
void conclude(const stats::SequentialTest& test, const stats::Decision& decision, const Questions& questions,
              const stats::Plan& plan, Judgement& judgement);

// What an agent may learn of a verdict that held-out cases decided: one of a fixed list.
std::string held_out_reason(Verdict verdict);

}  // namespace thermite::judge
