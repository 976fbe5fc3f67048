#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/context.h"
#include "collectors/metrics.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/config/settings.h"
#include "core/diagnostics/diagnostic.h"

namespace hwperf {

// A collector's functions never run at the same time, though not always on the same thread.
// One that throws or hangs loses its own output and nothing else.
class Collector {
 public:
  virtual ~Collector() = default;

  // Collectors that share a CounterSnapshot take one that is no older than `scrape_started`.
  virtual void collect(Time scrape_started, Metrics& out) = 0;

  // A scrape may have to wait for it.
  virtual std::vector<Diagnostic> diagnose() = 0;

  // Whether it is too early for diagnose() to be complete.
  virtual bool is_starting() const { return false; }

  // Called once, before collect(), when the configuration has been accepted. Only from then on may
  // the collector change anything in the CounterStore. It must neither block nor read the
  // NodeCounters.
  virtual void activate() {}
};

struct CollectorSpec {
  std::string_view name;  // Gives --[no-]collector.NAME and the `collector` label.
  std::string_view summary;
  bool on_by_default = false;
  const Option* turned_on_by = nullptr;
  // True if nothing else would count a selected event.
  bool (*is_needed)(const Context& context) = nullptr;
  std::vector<const Option*> options;  // Its own; the common ones are always there.
  // Throws Error for bad settings only. What the machine lacks is a Diagnostic.
  std::unique_ptr<Collector> (*create)(Context& context) = nullptr;
};

// The specs that all.cpp lists.
std::vector<CollectorSpec> list_collectors();

}  // namespace hwperf
