#include "rig/launchers/launchers.hpp"

namespace thermite::rig {

std::unique_ptr<Launcher> make_kubernetes_launcher(const Site&, const Home&, const std::stop_token&) {
  throw BadInput("this build cannot start a rig through kubernetes");
}

}  // namespace thermite::rig
