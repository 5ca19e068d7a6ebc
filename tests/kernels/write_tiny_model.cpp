// Writes a model with random weights, for the tests and benchmarks that are not in C++.
//   write_tiny_model ARCHITECTURE FILE          a tiny one, with a block for drafts if the architecture has
//   that write_tiny_model 27b-layers FILE TYPE       one recurrent and one attending layer of the 27B, all in
//   this type write_tiny_model 27b-header FILE MIX        only the 27B's header, as Q4_0, UD-IQ4_XS or
//   UD-Q3_K_XL

#include <algorithm>
#include <fstream>

#include "tiny_model.hpp"

int main(int argc, char** argv) try {
  using namespace thermite::kernels;
  using namespace testing;
  const std::string kind = argc > 1 ? argv[1] : "";
  if (argc != (kind.starts_with("27b-") ? 4 : 3)) return 2;
  std::ofstream out(argv[2], std::ios::binary);
  if (kind == "27b-header") {
    random_model("qwen35", k27B, published_mix(argv[3])).write(out, ModelFile::Form::header);
  } else if (kind == "27b-layers") {
    const Type* type = std::ranges::find(kTypes, argv[3], [](Type each) { return info(each).name; });
    if (type == std::end(kTypes)) return 2;
    ModelSizes sizes = k27B;
    sizes.layers = sizes.attention_interval = 2;
    sizes.vocabulary = ModelSizes().vocabulary;
    sizes.has_drafts = false;
    random_model("qwen35", sizes, in_turn({*type})).write(out);
  } else {
    random_model(kind, {.has_drafts = kind.starts_with("qwen35")}, in_turn({Type::q4_0, Type::q6_k}))
        .write(out);
  }
  return out.flush() ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
