#pragma once

#include <mutex>

#include "model/weights.hpp"
#include "text/tokeniser.hpp"
#include "thermite/model.hpp"

namespace thermite::kernels {

struct Model::Parts {
  Parts(const std::filesystem::path& where, Device& used);
  // Made when first needed, since a model without one can still be timed and compared.
  const Tokeniser& tokeniser() const;

  std::filesystem::path path;
  Device& device;
  Gguf file;
  Architecture architecture;
  Weights weights;
  ModelInfo info;

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Tokeniser> tokeniser_;
};

}  // namespace thermite::kernels
