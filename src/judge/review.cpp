#include "judge/review.hpp"

#include "stats/error_rates.hpp"

namespace thermite::judge {
namespace {

using Scoring = kit::Measure::Scoring;

std::string about_inputs(const kit::Manifest& kit, const stats::Plan& plan, const stats::Decision& decision,
                         const Variety& variety) {
  if (plan.inputs == stats::Inputs::cases) {
    return "the inputs are fixed and none is held out, so a stored answer or a lucky seed would pass too "
           "(see measure.generate, held_out and only_these_inputs)";
  }
  if (kit.measure.generate && variety.has_few_inputs())
    return "the generator keeps giving the same few inputs, so a stored answer would pass too";
  if (plan.is_worn_out())
    return fmt::format("the held-out cases are worn out after {} looks; give the kit new ones",
                       stats::kMostHeldOutLooks);
  if (decision.proof != stats::Proof::full)
    return "it gains on every held-out case, but they are too few or too unlike to rule out luck";
  return {};
}

std::string about_outputs(const kit::Manifest& kit, const Variety& variety) {
  if (kit.measure.scoring == Scoring::none) return "nobody checked its outputs (score = \"none\")";
  if (kit.measure.scoring == Scoring::same_output && variety.has_one_answer())
    return "the output is empty or the same for every input, so it does not show that the work was done";
  return {};
}

// The judge's clock bounds a self-reported time, unless a worker could do its work while it loads.
bool is_vouched_for(const kit::Manifest& kit, const stats::Plan& plan, const kit::Metric& metric) {
  const bool knows_its_inputs =
      plan.inputs == stats::Inputs::cases || plan.inputs == stats::Inputs::only_these;
  return metric.from != kit::Metric::From::run ||
         (metric.seconds_per_unit() && !(kit.measure.worker && knows_its_inputs));
}

std::string about_figures(const kit::Manifest& kit, const stats::Plan& plan, const kit::Metric* winner) {
  for (const kit::Metric& metric : kit.metrics) {
    if (metric.role == kit::Metric::Role::watch || is_vouched_for(kit, plan, metric)) continue;
    return fmt::format("only the candidate vouches for {}{}", metric.name,
                       &metric == winner ? "" : ", which must not get worse");
  }
  return {};
}

}  // namespace

std::vector<std::string> review_causes(const kit::Manifest& kit, const stats::Plan& plan,
                                       const stats::Decision& decision, const Questions& questions,
                                       const Sampler& sampler) {
  // A goal list wins by its checks, and the champion's own artifacts can hide nothing.
  if (!kit.goals.empty() || plan.presumed_equal) return {};
  std::vector<std::string> causes{
      about_inputs(kit, plan, decision, sampler.variety()), about_outputs(kit, sampler.variety()),
      about_figures(kit, plan, plan.clean_up ? nullptr : questions.subjects[decision.question].metric)};
  if (sampler.is_candidate_unvaried())
    causes.emplace_back("unlike the champion's, its code could not be laid out anew, so it may lie luckily");
  std::erase(causes, "");
  return causes;
}

}  // namespace thermite::judge
