#include "judge/inputs.hpp"

#include <algorithm>
#include <numeric>

#include "base/hash.hpp"

namespace thermite::judge {
namespace {

void require_success(JobContext& context, const std::string& step, const sandbox::Result& result) {
  context.note(step, result);
  if (!result.ok()) throw with_logs({step}, LoggedFailure("{} {}", step, describe_failure(result)));
}

}  // namespace

std::uint32_t new_seed() { return 1 + random_number() % 0x7ffffffe; }

bool has_private_files(const kit::PinnedKit& kit) {
  return fs::exists(kit.full_folder() / kit::kPrivateFolder) ||
         std::ranges::any_of(kit.manifest().mounts, &kit::Mount::is_private);
}

Prepared::Prepared(JobContext& context) {
  const kit::Step& step = context.kit().prepare;
  if (!step) return;
  const bool lacks_some = is_public(context.job()) && has_private_files(context.job().kit);
  entry_.emplace(context, lacks_some ? "prepared in public" : "prepared", [&](const fs::path& folder) {
    context.report(Phase::building, "the kit's tools");
    fs::create_directory(folder / "files");
    sandbox::hand_to_sandbox(folder / "files");
    sandbox::Box box(context.owner_spec({{folder / "files", "/prepared", sandbox::Mount::Access::write}}),
                     context.stop_token());
    const sandbox::Result result = box.run({step.run, step.timeout_seconds});
    require_success(context, "the kit's prepare step", result);
  });
}

std::vector<sandbox::Mount> Prepared::mounts() const {
  if (!entry_) return {};
  return {{entry_->folder() / "files", "/prepared"}};
}

Inputs::Inputs(JobContext& context, const Prepared& prepared)
    : context_(context),
      generator_(context.owner_spec(prepared.mounts()), context.stop_token()),
      random_(random_number()) {
  deal(context.job().kit.cases());
}

void Inputs::deal(const std::vector<std::string>& cases) {
  cases_ = cases;
  order_.resize(cases.size());
  std::iota(order_.begin(), order_.end(), 0);
  dealt_ = 0;
}

Input Inputs::next() {
  Input input{
      .environment = {fmt::format("THERMITE_SEED={}", new_seed()), "THERMITE_LONG_SEED=" + random_hex(16)}};
  if (!cases_.empty()) {
    if (dealt_ % cases_.size() == 0) std::ranges::shuffle(order_, random_);
    input.case_index = order_[dealt_++ % cases_.size()];
    input.case_path = cases_[input.case_index];
    input.environment.push_back("THERMITE_CASE=/kit/" + input.case_path);
  }
  const kit::Measure& measure = context_.kit().measure;
  if (measure.generate) {
    const Fd output = memory_file();
    const sandbox::Result result = generator_.run(
        {measure.generate.run, measure.generate.timeout_seconds, input.environment, -1, output.get()});
    require_success(context_, "the kit's generator", result);
    input.bytes = read_whole(output.get());
  } else if (!cases_.empty() && measure.scoring != kit::Measure::Scoring::driver) {
    const kit::PinnedKit& kit = context_.job().kit;
    input.bytes =
        read_file((is_public(context_.job()) ? kit.public_folder() : kit.full_folder()) / input.case_path);
  }
  return input;
}

Input Inputs::next_unseen() {
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries; ++tries) {
    Input input = next();
    if (!context_.kit().measure.generate || seen_.insert(std::hash<std::string>()(input.bytes)).second)
      return input;
  }
  throw Error(
      "the kit's generator keeps repeating itself, so a worker could cache its answers; use $THERMITE_SEED");
}

}  // namespace thermite::judge
