#include "kit/manifest_device.hpp"

#include "base/text.hpp"

namespace thermite::kit {

void read_device(const TableReader& table, Measure& measure) {
  measure.cpus = table.integer("cpus", 1, 1024, 1);
  measure.gpus = table.integer("gpus", 0, 64, 0);
  if (measure.gpus == 0) {
    for (const char* key : {"gpu_model", "gpu_memory"})
      table.refuse(key, "has no effect unless gpus is 1 or more");
  }
  measure.gpu_model = trim(table.text("gpu_model", ""));
  measure.gpu_memory_bytes = table.bytes("gpu_memory", 0);
  measure.machines = table.texts("machines");
  if (table.has("machines") && measure.machines.empty())
    table.fail("machines", R"(list the machines that may judge, such as ["lab-*"], or leave it out for all)");
  for (const std::string& pattern : measure.machines) {
    if (pattern.starts_with('!') || pattern.find('{') != std::string::npos)
      table.fail("machines", in_quotes(pattern) + ": patterns know *, ? and [a-z], but not ! or braces");
  }
}

void refuse_choice_of_gpus(const TableReader& environment, const Measure& measure) {
  if (measure.gpus == 0) return;
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"})
    environment.refuse(name,
                       "is set by the judge; choose GPUs with measure.gpu_model and measure.gpu_memory");
}

}  // namespace thermite::kit
