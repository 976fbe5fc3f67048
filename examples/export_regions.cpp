// Exports regions with prometheus-cpp. A server would give the collectable to its Exposer.
#include <hwperf/region_collectable.h>
#include <prometheus/text_serializer.h>

#include <iostream>
#include <memory>
#include <vector>

static void handle_request() {
  static const hwperf::region::Region region("request", "cycles,cpu-clock,page-faults");
  const hwperf::region::Scope scope(region);
  const std::vector<char> response(1 << 20, 'x');
  hwperf::region::keep(response.data());
}

int main() {
  const auto regions = std::make_shared<hwperf::region::Collectable>();
  for (int i = 0; i < 3; ++i) handle_request();
  prometheus::TextSerializer().Serialize(std::cout, regions->Collect());
}
