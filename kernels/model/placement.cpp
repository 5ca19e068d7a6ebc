// Decides which device holds which layers. Memory is predicted by setting the model up and running its steps
// on a device that only counts, so that the prediction cannot drift from the code.

#include "model/placement.hpp"

#include <algorithm>
#include <utility>

#include "cuda/sizes.hpp"
#include "model/network.hpp"

namespace thermite::kernels {
namespace {

using std::size_t;
using std::uint64_t;

// A GPU's driver gets this part of its memory, for its context and our code and graphs: 407 MiB of a P100.
constexpr uint64_t kDriverShare = 40;
constexpr unsigned kMultiprocessors = 56;  // A P100's. More of them take a few MiB more for attention.
constexpr double kBalancingPrecision = 0.002;

struct Room {
  uint64_t bytes;
  const Device* device;  // Or null, for a GPU that is not here.
};

// Scratch memory is counted as a GPU needs it. The CPU's is of a like size.
class Tally final : public Device {
 public:
  explicit Tally(const Device* device) : device_(device) {}

  uint64_t bytes() const { return allocated_ + general_ + experts_ + 2 * handed_over_; }

  DeviceInfo describe() const override { return {}; }
  uint64_t free_bytes() const override { return UINT64_MAX; }
  Buffer allocate(size_t bytes) override {
    allocated_ += bytes;
    return {&nowhere_, [](void*) {}};
  }
  std::unique_ptr<Matrix> load(const Tensor& tensor) override {
    allocated_ += device_ != nullptr ? device_->matrix_bytes(tensor) : gpu_sizes::matrix_bytes(tensor);
    return std::make_unique<Matrix>(tensor);
  }
  size_t cache_bytes(const CacheShape& shape) const override {
    return device_ != nullptr ? device_->cache_bytes(shape) : gpu_sizes::cache_bytes(shape);
  }

  void upload(void*, const void*, size_t) override {}
  void download(void*, const void*, size_t) override {}
  void clear(void*, size_t) override {}
  void wait() override {}
  void stream(const void*, size_t) override {}

  void run(const RmsNorm&) override {}
  void run(const Rope&) override {}
  void run(const Sample&) override {}
  void run(const Multiply& op) override {
    const gpu_sizes::MultiplyScratch scratch(op);
    general_ = std::max(general_, scratch.steps + scratch.floats);
    if (op.columns <= kSmallBatch) handed_over_ = std::max(handed_over_, scratch.steps);
  }
  void run(const Attention& op) override {
    general_ = std::max(general_, gpu_sizes::AttentionPlan(op, kMultiprocessors).scratch_bytes);
  }
  void run(const DeltaRule& op) override { general_ = std::max(general_, gpu_sizes::scratch_bytes(op)); }
  void run(const Experts& op) override {
    experts_ = std::max(experts_, gpu_sizes::ExpertsScratch(op).bytes);
    run(Multiply{op.values, op.columns, op.norm, {{op.routed.router}, {op.routed.gate}}});
  }

 private:
  const Device* device_;
  alignas(64) std::byte nowhere_{};
  uint64_t allocated_ = 0;
  size_t general_ = 0;
  size_t experts_ = 0;
  size_t handed_over_ = 0;
};

class Planner {
 public:
  Planner(const Gguf& file, const Architecture& model, std::vector<Room> rooms, const SessionOptions& planned)
      : file_(file), model_(model), rooms_(std::move(rooms)), planned_(planned) {
    if (rooms_.empty()) throw Error("there is no device to hold it");
    if (planned.context != 0) check_context(planned.context);
    planned_.drafts = planned.drafts && model.has_draft_block;
    check_tensors(file, model, planned_.drafts);
  }

  // Fills the devices to the same share of their room, as nearly as whole layers allow. If the model does not
  // fit, that share is above 1.
  std::vector<Share> balance() const {
    if (rooms_.size() == 1) return {rest_from(0)};
    double low = 0;
    double high = 1;
    std::vector<Share> best;
    while ((best = fill(high)).empty()) low = std::exchange(high, 2 * high);
    while (high - low > kBalancingPrecision * high) {
      const double middle = (low + high) / 2;
      std::vector<Share> shares = fill(middle);
      (shares.empty() ? low : high) = middle;
      if (!shares.empty()) best = std::move(shares);
    }
    return best;
  }

  Fit assess(const std::vector<Share>& shares) const {
    Fit fit{.fits = true};
    for (size_t i = 0; i < rooms_.size(); ++i) {
      const Fit::Part part{shares[i].end_layer - shares[i].first_layer, bytes_of(shares[i], rooms_[i]),
                           rooms_[i].bytes};
      fit.fits = fit.fits && part.bytes <= part.room;
      fit.bytes += part.bytes;
      fit.devices.push_back(part);
    }
    return fit;
  }

 private:
  Share rest_from(size_t layer) const { return {layer, model_.layers, true, planned_.drafts}; }

  uint64_t bytes_of(const Share& share, const Room& room) const {
    if (share.is_empty()) return 0;
    Tally tally(room.device);
    const Weights weights = outline_weights(file_, model_, share, tally);
    if (planned_.context == 0) return tally.bytes();
    Network network(model_, weights, tally, planned_);
    for (const size_t columns : {network.batch(), std::min(network.batch(), kSmallBatch)}) {
      network.run(columns <= kSmallBatch ? Step::try_out : Step::advance, columns);
      network.run(Step::read_all, columns);
      if (share.has_drafts) network.run(Step::draft, columns);
    }
    return tally.bytes();
  }

  // Each device in turn takes what fits this share of its room. Empty if something is left over.
  std::vector<Share> fill(double filling) const {
    std::vector<Share> shares;
    size_t first = 0;
    for (const Room& room : rooms_) {
      const auto fits = [&](const Share& share) {
        return static_cast<double>(bytes_of(share, room)) <=
               filling * static_cast<double>(std::max<uint64_t>(room.bytes, 1));
      };
      if (fits(rest_from(first))) {
        shares.push_back(rest_from(first));
        shares.resize(rooms_.size());
        return shares;
      }
      size_t end = first;
      for (size_t too_far = model_.layers + 1; too_far - end > 1;) {
        const size_t middle = (end + too_far) / 2;
        (fits({first, middle}) ? end : too_far) = middle;
      }
      shares.push_back({first, end});
      first = end;
    }
    return {};
  }

  const Gguf& file_;
  const Architecture& model_;
  std::vector<Room> rooms_;
  SessionOptions planned_;
};

Error too_large(const std::vector<Device*>& devices, const Fit& fit, size_t context) {
  std::string names;
  std::string needed;
  std::string free;
  for (size_t i = 0; i < devices.size(); ++i) {
    names += (i == 0 ? "" : " and ") + devices[i]->describe().id;
    needed += (i == 0 ? "" : " + ") + std::to_string((fit.devices[i].bytes + (1 << 20) - 1) >> 20);
    free += (i == 0 ? "" : " + ") + std::to_string(fit.devices[i].room >> 20);
  }
  return Error{(context == 0 ? "" : "with a context of " + std::to_string(context) + " tokens, ") +
               "it is too large for " + names + ": it needs " + needed + " MiB, and " + free +
               " MiB are free"};
}

}  // namespace

std::vector<Share> share_out(const Gguf& file, const Architecture& model, const std::vector<Device*>& devices,
                             const SessionOptions& planned) {
  std::vector<Room> rooms;
  for (const Device* device : devices) {
    if (std::ranges::count(devices, device) > 1) throw Error(device->describe().id + " is given twice");
    rooms.push_back({device->free_bytes(), device});
  }
  const Planner planner(file, model, rooms, planned);
  std::vector<Share> shares = planner.balance();
  const Fit fit = planner.assess(shares);
  if (!fit.fits) throw too_large(devices, fit, planned.context);
  if (devices.size() == 1 || planned.drafts || !model.has_draft_block) return shares;
  try {
    // Unlike devices round differently, so drafts would change the text if they moved a layer.
    std::vector<Share> same =
        share_out(file, model, devices, {planned.context, planned.cache, true, planned.texts});
    for (Share& share : same) share.has_drafts = false;
    return same;
  } catch (const Error&) {
    return shares;
  }
}

Fit fit(const std::filesystem::path& file, std::span<const uint64_t> device_bytes,
        const SessionOptions& planned) try {
  check_context(planned.context);
  const Gguf header(file, Gguf::Extent::header);
  const Architecture model = read_architecture(header);
  std::vector<Room> rooms;
  for (const uint64_t bytes : device_bytes) rooms.push_back({bytes - bytes / kDriverShare, nullptr});
  const Planner planner(header, model, rooms, planned);
  require_trained_for(model, planned.context);
  return planner.assess(planner.balance());
} catch (const Error& cause) {
  throw Error("cannot tell whether " + file.native() + " fits: " + cause.what());
}

}  // namespace thermite::kernels
