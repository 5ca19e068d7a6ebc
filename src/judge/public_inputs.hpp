#pragma once

// Inputs that agents may see. They are made as the judge's are, but where the kit's private files do not
// exist, so no mistake in a kit can let one show.

#include "judge/inputs.hpp"

namespace thermite::judge {

class NoPublicInput : public Error {
 public:
  using Error::Error;
};

// Empty if the kit has no cases, or one that is public.
std::string why_no_public_case(const kit::PinnedKit& kit);
// Whether what a measured program reads, and so what it prints, may come from the kit's private files.
bool may_run_on_secrets(const kit::PinnedKit& kit);

// For a job that `is_public`. All throw NoPublicInput.
class PublicInputs {
 public:
  explicit PublicInputs(JobContext& context);

  std::size_t cases() const { return cases_; }
  Input next();
  sandbox::Spec driver_spec() const;
  // After a run of the kit's driver. It may fail because the program did.
  void require_driven(const sandbox::Result& driver, bool has_program_failed) const;

 private:
  JobContext& context_;
  std::optional<Prepared> prepared_;
  std::optional<Inputs> inputs_;
  std::size_t cases_ = 0;
};

// Sets the evidence's `sample_input`. Throws NoPublicInput.
void make_sample_input(JobContext& context);

}  // namespace thermite::judge
