// The kit's generator and scorer. They need no model, since a pool holds the original's predictions.
//   score generate POOL      prints a request
//   score                    prints the reply's KL divergence from the original

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "passage.hpp"

namespace {

using namespace quantisation;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr) throw std::runtime_error(std::string(name) + " is not set");
  return value;
}

void generate(const char* path) {
  std::mt19937_64 random(std::stoull(variable("THERMITE_SEED")));
  std::ifstream pool(path, std::ios::binary);
  const std::size_t length = Passage::read(pool).tokens.size();
  const auto bytes = static_cast<std::size_t>(pool.tellg());
  pool.seekg(static_cast<std::streamoff>(random() % (std::filesystem::file_size(path) / bytes) * bytes));
  Passage passage = Passage::read(pool);
  passage.cut(length - random() % (length / 4));
  // A decoded token takes five to seven times as long as one of a prompt, so an eighth of them are about half
  // of the time.
  passage.decoded = length / 16 + random() % (length / 8);
  passage.write(std::cout);
}

void score() {
  std::ifstream input(variable("THERMITE_INPUT"), std::ios::binary);
  std::ifstream output(variable("THERMITE_OUTPUT"), std::ios::binary);
  const Passage passage = Passage::read(input);
  std::vector<float> reply;
  read_all(output, reply, passage.expected.size());
  if (output.peek() != EOF) throw std::runtime_error("there are more predictions than tokens");
  std::printf("METRIC kl=%.9g\n", passage.divergence(reply));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 3 && std::string(argv[1]) == "generate")
    generate(argv[2]);
  else if (argc == 1)
    score();
  else
    throw std::runtime_error("see the top of score.cpp for its arguments");
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
