#include "rig/local_rig.hpp"

#include "judge/device.hpp"
#include "judge/judge.hpp"

namespace thermite::rig {

LocalRig::LocalRig(judge::Workplace workplace) : workplace_(std::move(workplace)) {
  if (workplace_.cpus.empty()) workplace_.cpus = sandbox::allowed_cpus();
}

std::string LocalRig::name() const {
  return fmt::format("{}/cpu{}", judge::host_name(), sandbox::format_cpus(workplace_.cpus));
}

judge::Judgement LocalRig::judge(const judge::Job& job, const judge::Controls& controls) {
  return judge::judge(job, workplace_, controls);
}

}  // namespace thermite::rig
