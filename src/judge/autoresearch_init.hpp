#pragma once

#include "judge/kit_init.hpp"
#include "kit/foreign/autoresearch_folder.hpp"

namespace thermite::judge {

// Writes a kit into `report.kit_folder` that runs pi-autoresearch's scripts, and tries them once.
void init_autoresearch_kit(const kit::AutoresearchFolder& found, const InitRequest& request,
                           const Workplace& workplace, const Controls& controls, InitReport& report);

}  // namespace thermite::judge
