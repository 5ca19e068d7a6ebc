#pragma once

#include "rig/rig.hpp"

namespace thermite::rig {

// CPUs of this machine.
class LocalRig : public Rig {
 public:
  explicit LocalRig(judge::Workplace workplace);

  const sandbox::CpuSet& cpus() const { return workplace_.cpus; }
  const judge::Workplace& workplace() const { return workplace_; }
  std::string name() const override;
  judge::Judgement judge(const judge::Job& job, const judge::Controls& controls) override;

 private:
  judge::Workplace workplace_;
};

}  // namespace thermite::rig
