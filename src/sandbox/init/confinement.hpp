#pragma once

// Where there are no namespaces, init starts as root and confines itself. Its effective user is the
// sandbox's, so that kill(-1) reaches just the command's processes. Its real user is another, the keeper, so
// that they can neither signal nor inspect it.

#include <span>

namespace thermite::sandbox::init {

// The arguments are the user, the umask, the working folder and the level. With only a user, it kills that
// user's processes. Exits on any failure.
void confine(std::span<char*> arguments);
bool is_confined();
// In the command's process: gives up the keeper.
bool leave_keeper();

// Exits, and takes all else in the sandbox along.
[[noreturn]] void end_sandbox(int status);

}  // namespace thermite::sandbox::init
