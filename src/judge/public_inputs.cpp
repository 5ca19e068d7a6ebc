#include "judge/public_inputs.hpp"

#include <algorithm>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace thermite::judge {
namespace {

constexpr std::size_t kMostSampleInputBytes = 8 * kMiB;
constexpr const char* kMadeInPrivate =
    "the kit makes its inputs with private files, which agents may not see";

bool is_private_case(const std::string& path) { return is_within(path, kit::kPrivateFolder); }

bool makes_inputs(const kit::Measure& measure) {
  return measure.generate || measure.scoring == kit::Measure::Scoring::driver;
}

// A pipe hides the failure of all but its last command.
bool tells_of_secrets(const kit::PinnedKit& kit, const std::string& log) {
  const auto is_named = [&](const kit::Mount& mount) {
    return mount.is_private && log.find(mount.at.native()) != std::string::npos;
  };
  return log.find("private/") != std::string::npos || std::ranges::any_of(kit.manifest().mounts, is_named);
}

}  // namespace

std::string why_no_public_case(const kit::PinnedKit& kit) {
  return !kit.cases().empty() && std::ranges::all_of(kit.cases(), is_private_case)
             ? "all of the kit's cases are private"
             : "";
}

bool may_run_on_secrets(const kit::PinnedKit& kit) {
  return std::ranges::any_of(kit.cases(), is_private_case) ||
         (makes_inputs(kit.manifest().measure) && has_private_files(kit));
}

PublicInputs::PublicInputs(JobContext& context) try : context_(context) {
  const kit::PinnedKit& kit = context.job().kit;
  if (const std::string cause = why_no_public_case(kit); !cause.empty()) throw NoPublicInput("{}", cause);
  std::vector<std::string> cases = kit.cases();
  std::erase_if(cases, is_private_case);
  cases_ = cases.size();
  inputs_.emplace(context,
                  makes_inputs(context.kit().measure) ? prepared_.emplace(context) : prepared_.emplace());
  inputs_->deal(cases);
} catch (const LoggedFailure&) {
  if (has_private_files(context.job().kit)) throw NoPublicInput(kMadeInPrivate);
}

Input PublicInputs::next() {
  const kit::PinnedKit& kit = context_.job().kit;
  try {
    Input input = inputs_.value().next();
    const auto tells = [&](const Log& log) {
      return log.name == "the kit's generator" && tells_of_secrets(kit, log.text);
    };
    if (!kit.manifest().measure.generate || !has_private_files(kit) ||
        (!input.bytes.empty() && std::ranges::none_of(context_.evidence().logs, tells)))
      return input;
  } catch (const LoggedFailure&) {
    if (!has_private_files(kit)) throw;
  }
  throw NoPublicInput(kMadeInPrivate);
}

sandbox::Spec PublicInputs::driver_spec() const { return context_.owner_spec(prepared_.value().mounts()); }

void PublicInputs::require_driven(const sandbox::Result& driver, bool has_program_failed) const {
  const kit::PinnedKit& kit = context_.job().kit;
  if (driver.ok() || (has_program_failed && !tells_of_secrets(kit, driver.log))) return;
  if (has_private_files(kit)) throw NoPublicInput(kMadeInPrivate);
  throw NoPublicInput("the kit's driver {}", describe_failure(driver));
}

void make_sample_input(JobContext& context) {
  const kit::Measure& measure = context.kit().measure;
  if (measure.scoring == kit::Measure::Scoring::driver)
    throw NoPublicInput("the program has no input of one piece, since it talks with the kit's driver");
  if (!measure.generate && context.job().kit.cases().empty())
    throw NoPublicInput("the kit gives the program no input, so its command is all there is");
  const Input input = PublicInputs(context).next();
  context.evidence().sample_input = {
      input.case_path, input.bytes.size(),
      to_base64(std::string_view(input.bytes).substr(0, kMostSampleInputBytes))};
}

}  // namespace thermite::judge
