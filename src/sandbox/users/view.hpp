#pragma once

// Gives each sandbox its own /work, /kit and so on, with no mount. The machine's /work is a link to
// /proc/thread-self/fd/1000/work, and every process of a sandbox holds its own folder of links, its view, as
// descriptor 1000, which seccomp keeps open. Unlike a chroot, this leaves /proc, /sys and the toolchain in
// place, without which CUDA does not start. The machine's links stay, and lead nowhere for other processes.

#include <vector>

#include "sandbox/spec.hpp"

namespace thermite::sandbox::users {

// Makes the view in `folder`, and returns a descriptor for it. Throws Unavailable if a target is taken.
Fd make_view(const fs::path& folder, const std::vector<Mount>& mounts);

}  // namespace thermite::sandbox::users
