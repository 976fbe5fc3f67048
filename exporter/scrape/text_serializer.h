#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "collectors/metrics.h"

namespace hwperf {

// Chooses the value that is written for each counter series.
class CounterFilter {
 public:
  virtual ~CounterFilter() = default;

  virtual void begin_family(uint64_t name_hash) = 0;

  // Called once for each label set of the family. `source` indexes the serializer's sources.
  virtual double filter_value(size_t source, uint64_t label_hash, double value) = 0;
};

// Writes text format 0.0.4, in buffers that it reuses. Not thread-safe.
class TextSerializer {
 public:
  // The result is valid until the next call. Families of one name are joined, and of equal label
  // sets the first is kept: two collectors may both report an event's status.
  std::string_view serialize_metrics(std::span<const Metrics* const> sources,
                                     CounterFilter* filter = nullptr);

 private:
  // One source's part of a family.
  struct FamilyPart {
    const MetricFamily* family;
    const Metrics* metrics;
    size_t source;
  };

  char* write_family(std::span<const FamilyPart> parts, CounterFilter* filter, char* out);

  std::vector<FamilyPart> parts_;
  std::vector<uint64_t> label_hashes_;
  std::string escaped_help_;
  // Uninitialized, so that pages beyond the text are never touched.
  std::unique_ptr<char[]> text_;
  size_t text_capacity_ = 0;
};

}  // namespace hwperf
