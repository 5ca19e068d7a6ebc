// write_tiny_model ARCHITECTURE FILE [TYPE SCALE], for the tests and benchmarks that are not in C++.

#include <algorithm>
#include <fstream>

#include "tiny_model.hpp"

int main(int argc, char** argv) try {
  using namespace thermite::kernels;
  std::vector<Type> types{Type::q4_0, Type::q6_k};
  if (argc == 5) {
    types.clear();
    std::ranges::copy_if(kTypes, std::back_inserter(types),
                         [&](Type type) { return info(type).name == argv[3]; });
  }
  if ((argc != 3 && argc != 5) || types.empty()) return 2;
  const testing::ModelFile model =
      testing::tiny_model(argv[1], types, false, 1, argc == 5 ? std::stoul(argv[4]) : 1);
  return std::ofstream(argv[2], std::ios::binary) << model.bytes() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
