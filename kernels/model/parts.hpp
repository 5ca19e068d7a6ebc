#pragma once

#include <mutex>

#include "model/weights.hpp"
#include "text/tokeniser.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {

struct Model::Parts {
  struct Stage {
    Device* device;
    Weights weights;
  };

  // With a context of 0, no room is kept for a session.
  Parts(const std::filesystem::path& where, const std::vector<Device*>& devices,
        const SessionOptions& planned);
  // Made when first needed, since a model without one can still be timed and compared.
  const Tokeniser& tokeniser() const;

  std::filesystem::path path;
  Gguf file;
  Architecture architecture;
  Tensor embedding;
  std::vector<Stage> stages;  // The last has the head.
  ModelInfo info;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Tokeniser> tokeniser_;
};

}  // namespace thermite::kernels
