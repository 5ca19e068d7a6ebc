#pragma once

#include "model/weights.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {

// Each device's part of the model, which may be empty. It reads only the file's header, and throws Error if a
// tensor is missing, or if the model and the session do not fit what the devices have free.
std::vector<Share> share_out(const Gguf& file, const Architecture& model, const std::vector<Device*>& devices,
                             const SessionOptions& planned);

}  // namespace thermite::kernels
