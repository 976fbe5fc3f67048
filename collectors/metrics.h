#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/host/workload.h"

namespace hwperf {

// A value may have any bytes. A label with an empty value is omitted.
struct Label {
  std::string_view name;
  std::string_view value;
};
using Labels = std::initializer_list<Label>;

// Labels that Metrics::add_label_set() has escaped once, for any number of families.
struct LabelSet {
  uint32_t offset = 0;
  uint32_t length = 0;
  uint64_t hash = 0;
};

struct MetricFamily {
  enum Type { kCounter, kGauge };
  struct Series {
    LabelSet labels;
    double value = 0;
  };

  std::string name;
  uint64_t name_hash = 0;
  std::string help;
  Type type = kCounter;
  std::vector<Series> series;
};

// One collector's output for one scrape.
class Metrics {
 public:
  class Family {
   public:
    void add(LabelSet labels, double value) {
      metrics_->families_[index_].series.push_back({labels, value});
    }
    void add(Labels labels, double value) { add(metrics_->add_label_set(labels), value); }
    void add(Labels labels, const Workload& workload, double value) {
      add(metrics_->add_label_set(labels, workload), value);
    }
    void add(double value) { add(Labels(), value); }
    void reserve(size_t count) { metrics_->families_[index_].series.reserve(count); }

   private:
    friend class Metrics;
    Family(Metrics& metrics, size_t index) : metrics_(&metrics), index_(index) {}

    Metrics* metrics_;
    size_t index_;
  };

  // Declaring a name again returns the same family. A family with no series is not exposed.
  Family declare_counter(std::string_view name, std::string_view help) {
    return declare_family(name, help, MetricFamily::kCounter);
  }
  Family declare_gauge(std::string_view name, std::string_view help) {
    return declare_family(name, help, MetricFamily::kGauge);
  }

  LabelSet add_label_set(Labels labels) { return append_labels(labels, {}); }
  LabelSet add_label_set(Labels labels, const Workload& workload);

  // As in the text format, with the braces: {a="b"}, or empty.
  std::string_view get_label_text(LabelSet labels) const {
    return {label_text_.data() + labels.offset, labels.length};
  }

  std::span<const MetricFamily> families() const { return {families_.data(), family_count_}; }

  // Keeps the capacity, so that declaring the same families again allocates nothing.
  void clear();

 private:
  Family declare_family(std::string_view name, std::string_view help, MetricFamily::Type type);
  LabelSet append_labels(std::span<const Label> first, std::span<const Label> second);

  std::vector<MetricFamily> families_;  // Those from family_count_ on are spare.
  size_t family_count_ = 0;
  std::string label_text_;
};

// Appends `text` as the text format requires for HELP or, with `is_quoted`, for a label value. A
// byte that is not UTF-8 becomes the four characters \xNN.
void append_escaped(std::string& out, std::string_view text, bool is_quoted);

}  // namespace hwperf
