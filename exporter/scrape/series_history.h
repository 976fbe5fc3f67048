#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/base/clock.h"

namespace hwperf {

// When a series began, and at which value.
struct SeriesStart {
  Time last_absent_at;  // The latest scrape that would have had the series and did not.
  Time first_seen;
  double initial_value = 0;
};

// The start of each series of one counter family, derived from consecutive scrapes.
class SeriesHistory {
 public:
  // A series that continues its total after this long may have left the range of a rate(), so it
  // starts again, at its last value.
  static constexpr Duration kMinRestartAbsence = std::chrono::minutes(1);
  static constexpr size_t kMaxMissingSeries = 16384;

  // The output of one collector in the current scrape.
  struct Source {
    bool is_reported = false;  // False if it was filtered out, failed or missed the deadline.
    bool has_outage = false;   // Its missing series are unreadable rather than expired.
  };

  // Call once for each series of a scrape. A series that turns out to be new starts at `if_new`.
  const SeriesStart& observe_series(uint64_t label_hash, uint16_t source, double value,
                                    const SeriesStart& if_new);

  // The fast path of observe_series(), for the next series of the previous scrape if its value has
  // not decreased. Returns null, without any effect, for any other.
  const SeriesStart* continue_series(uint64_t label_hash, uint16_t source, double value) {
    if (next_index_ >= present_count_) return nullptr;
    Series& series = series_[next_index_];
    if (series.label_hash != label_hash || series.source != source || value < series.value)
      return nullptr;
    series.value = value;
    if (!hash_table_.empty()) observed_.push_back(next_index_);
    ++next_index_;
    constexpr size_t kPrefetchDistance = 8;
    if (next_index_ + kPrefetchDistance < present_count_)
      __builtin_prefetch(&series + kPrefetchDistance, 1);
    return &series.start;
  }

  // Ends the observations. Sets has_outage of each source that stopped reporting a series, unless
  // `may_expire`.
  void finish_observing(std::span<Source> sources, bool may_expire);

  // Then, once every family has finished: updates the series that the scrape did not have.
  void update_missing(std::span<const Source> sources, std::optional<Duration> expiry_delay,
                      Time now);

  // The maximum first_seen of any series so far.
  Time get_latest_start() const { return latest_start_; }

 private:
  struct Series {
    uint64_t label_hash = 0;
    double value = 0;
    SeriesStart start;
    Time missing_since;  // Time() while it is present.
    uint16_t source = 0;
    bool is_expiring = false;  // Missing, and not because of an outage.
  };

  size_t find_series(uint64_t label_hash);
  void build_hash_table();
  void reorder_series();

  // In the order of the last scrape, then the missing ones, most recently seen first. In a steady
  // scrape each lookup therefore matches at next_index_, and needs no index.
  std::vector<Series> series_;
  size_t present_count_ = 0;
  Time latest_start_;

  // During a scrape.
  size_t next_index_ = 0;
  std::vector<uint32_t> observed_;    // Positions in series_; empty while they are consecutive.
  std::vector<uint32_t> hash_table_;  // Open addressing by label_hash; holds position + 1.
};

}  // namespace hwperf
