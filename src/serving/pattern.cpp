#include "serving/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.hpp"
#include "base/units.hpp"

namespace thermite::serving {

Pattern::Pattern(const std::string& text) {
  // Others wait meanwhile. A sound pattern takes a few steps for each byte of the reply.
  constexpr std::uint32_t kMostSteps = 2'000'000;
  int error = 0;
  PCRE2_SIZE where = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), PCRE2_ANCHORED,
                                   &error, &where, nullptr);
  if (code == nullptr) throw BadInput("the schema is too large to force a reply to follow it");
  code_.reset(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE | PCRE2_JIT_PARTIAL_HARD);
  pcre2_jit_stack* stack = pcre2_jit_stack_create(32 * kKiB, 32 * kMiB, nullptr);
  stack_.reset(stack, pcre2_jit_stack_free);
  pcre2_match_context* context = pcre2_match_context_create(nullptr);
  context_.reset(context, pcre2_match_context_free);
  pcre2_jit_stack_assign(context, nullptr, stack);
  pcre2_set_match_limit(context, kMostSteps);
  match_.reset(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
}

bool Pattern::matches(std::string_view text, unsigned options) const {
  const int result =
      pcre2_match(static_cast<const pcre2_code*>(code_.get()), reinterpret_cast<PCRE2_SPTR>(text.data()),
                  text.size(), 0, options, static_cast<pcre2_match_data*>(match_.get()),
                  static_cast<pcre2_match_context*>(context_.get()));
  if (result < 0 && result != PCRE2_ERROR_PARTIAL && result != PCRE2_ERROR_NOMATCH)
    throw BadInput("{}", kTooSlow);
  return result != PCRE2_ERROR_NOMATCH;
}

bool Pattern::allows(std::string_view text) const { return matches(text, PCRE2_PARTIAL_HARD); }

bool Pattern::is_whole(std::string_view text) const { return !text.empty() && matches(text, 0); }

}  // namespace thermite::serving
