#pragma once

// A failure while the GPU was disturbed says nothing of the code: another program may have taken its memory.

#include <functional>

#include "judge/session.hpp"

namespace thermite::judge {

// Opens a session, and does `work` once its GPUs are calm.
void in_session(const Job& job, const Workplace& workplace, const Controls& controls, Judgement& evidence,
                const std::function<void(Session&)>& work);

// Starts `job` afresh if it failed in a session that was disturbed. In the end, throws DeviceDisturbed.
void repeat_if_disturbed(const Controls& controls, Judgement& evidence, const std::function<void()>& job);

}  // namespace thermite::judge
