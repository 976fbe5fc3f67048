#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/events/event.h"
#include "core/events/machine.h"

namespace hwperf {

enum class EventUse { kCounting, kSampling };

// Resolves event specs to their encodings on one machine. Opens no counter.
class Resolver {
 public:
  explicit Resolver(Machine machine) : machine_(std::move(machine)) {}

  const Machine& machine() const { return machine_; }

  // A list of [NAME=]SPEC, {groups} and named sets, separated by commas. An event that is known
  // but cannot be counted here has its unavailable_reason set; an unknown one throws Error.
  std::vector<EventGroup> resolve(std::string_view list, EventUse use = EventUse::kCounting) const;

 private:
  Machine machine_;
};

}  // namespace hwperf
