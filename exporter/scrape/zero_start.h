#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "exporter/scrape/client_table.h"
#include "exporter/scrape/family_policy.h"
#include "exporter/scrape/series_history.h"
#include "exporter/scrape/text_serializer.h"

namespace hwperf {

// rate() and increase() ignore the first sample of a series. This filter serves each client a new
// counter series at 0 until the client has received that sample, and at its true value afterwards.
// A request without Prometheus' timeout header, such as curl's, is no client and gets true values.
// It must see each collector's outputs in chronological order. Not thread-safe.
class ZeroStart final : public CounterFilter {
 public:
  static constexpr size_t kMaxFamilies = 1024;

  struct Source {
    std::string_view collector;
    // Null if the collector was filtered out, failed or missed the deadline.
    const Metrics* metrics = nullptr;
  };

  // `sources` has every enabled collector. Without a `client`, no value is replaced.
  void begin_scrape(std::span<const Source> sources, const std::optional<ScrapeClient>& client,
                    Time now);

  // Whether this scrape may replace a value of a series that an earlier scrape had.
  bool has_new_series() const;

  // Returns the scrape's text, with `unfiltered` added, which is valid until the next call. May be
  // omitted if the sources' outputs are those of the previous call.
  std::string_view write_scrape(const Metrics& unfiltered);

  // In the last write_scrape().
  bool has_replaced_value() const { return has_replaced_value_; }

 private:
  struct Family {
    FamilyPolicy policy;
    SeriesHistory history;
    // The scrapes in which a collector declared the family, with or without series; Time::max()
    // if there is none.
    Time previous_scrape = Time::max();
    Time last_scrape = Time::max();
    // The latest scrape with this family that the current client has acknowledged.
    Time watermark;
  };
  struct CollectorState {
    std::string name;
    Time previous_report;
    Time last_report;
    bool has_reported = false;
  };

  uint16_t find_or_add_collector(std::string_view name, Time previous_scrape);
  void declare_family(const MetricFamily& declared, bool is_first_report, ClientHistory* client);
  void update_histories();

  void begin_family(uint64_t name_hash) override;
  double filter_value(size_t source, uint64_t label_hash, double value) override;

  ClientTable clients_;
  TextSerializer serializer_;
  std::unordered_map<uint64_t, Family> families_;  // By name_hash.
  std::vector<CollectorState> collectors_;

  // The current scrape.
  Time now_;
  Time min_start_;  // A series that may have begun before this is served at its true value.
  std::vector<const Metrics*> outputs_;
  std::vector<uint16_t> collector_indexes_;  // For each of outputs_.
  Family* family_ = nullptr;
  bool has_replaced_value_ = false;
};

}  // namespace hwperf
