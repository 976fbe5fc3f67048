#include "collectors/accelerator/worker/sampler.h"

#include <gmock/gmock.h>

namespace hwperf::accelerator {
namespace {

class CallbackDevice : public Device {
 public:
  CallbackDevice(const std::string& label, std::function<void()> on_read)
      : on_read_(std::move(on_read)) {
    identity_.device = label;
  }
  void attach() override {}
  void poll(double, Reading&) override {}
  void read_metrics(double, Reading&) override { on_read_(); }
  bool needs_polling() const override { return false; }

 private:
  std::function<void()> on_read_;
};

TEST(AcceleratorSampler, ReplacementThreadResumesAtTheNextDevice) {
  Time now;
  std::optional<Sampler> sampler;
  unsigned generation = 0;
  const auto block_until_replaced = [&] {
    now += std::chrono::seconds(5);
    generation = sampler->replace_stuck_thread().value();
  };
  Backend backend;
  backend.devices.push_back(std::make_unique<CallbackDevice>("0", block_until_replaced));
  backend.devices.push_back(std::make_unique<CallbackDevice>("1", block_until_replaced));
  backend.devices.push_back(std::make_unique<CallbackDevice>("2", [] {}));
  sampler.emplace(std::move(backend), BackendConfig{.clock = [&] { return now; }}, Timing(), 1);
  for (int cycle = 0; cycle < 2; ++cycle) {
    ASSERT_FALSE(sampler->run_cycle(generation));
    ASSERT_FALSE(sampler->run_cycle(generation));
    const auto result = sampler->run_cycle(generation);
    ASSERT_TRUE(result && result->report);
    std::vector<std::string> labels;
    for (const Reading& reading : result->report->readings) {
      labels.push_back(reading.identity.device);
    }
    EXPECT_THAT(labels, testing::ElementsAre("0", "1", "2"));
  }
}

}  // namespace
}  // namespace hwperf::accelerator
