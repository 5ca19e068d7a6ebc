#pragma once

// The four ways to start a rig, for make_launcher.

#include <initializer_list>
#include <string_view>

#include "rig/launcher.hpp"

namespace thermite::rig {

std::unique_ptr<Launcher> make_ssh_launcher(const Site& site, const Home& home, const std::stop_token& stop);
std::unique_ptr<Launcher> make_slurm_launcher(const Site& site, const Home& home,
                                              const std::stop_token& stop);
std::unique_ptr<Launcher> make_kubernetes_launcher(const Site& site, const Home& home,
                                                   const std::stop_token& stop);
std::unique_ptr<Launcher> make_runpod_launcher(const Site& site, const Home& home,
                                               const std::stop_token& stop);

// Throws BadInput if a field of the site is given that is not among these. `url` and `rig_flags` always are.
void allow_only(const Site& site, std::initializer_list<std::string_view> fields);

}  // namespace thermite::rig
