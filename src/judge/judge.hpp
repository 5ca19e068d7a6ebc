#pragma once

#include "judge/job.hpp"

namespace thermite::judge {

// Every failure becomes a verdict; only Cancelled is thrown. Waits while another job has the CPUs.
Judgement judge(const Job& job, const Workplace& workplace, const Controls& controls = {});

}  // namespace thermite::judge
