// worker MODEL GPU_LAYERS THREADS

#include <thermite/worker.h>

#include "llama_model.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: worker MODEL GPU_LAYERS THREADS");
  const inference::LlamaModel model(argv[1], std::stoi(argv[2]), std::stoi(argv[3]));
  return thermite::serve([&](std::string_view request) { return model(request); });
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
