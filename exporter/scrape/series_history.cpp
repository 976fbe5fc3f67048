#include "exporter/scrape/series_history.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace hwperf {

const SeriesStart& SeriesHistory::observe_series(uint64_t label_hash, uint16_t source, double value,
                                                 const SeriesStart& if_new) {
  const size_t series_index = find_series(label_hash);
  const bool is_new = series_index == series_.size();
  if (is_new) series_.push_back({.label_hash = label_hash});
  Series& series = series_[series_index];

  const bool was_missing = series.missing_since != Time();
  // Two collectors may report one series from different readings, so only one's values compare.
  const bool was_reset = value < series.value && (was_missing || source == series.source);
  if (is_new || was_reset ||
      (was_missing && if_new.first_seen - series.missing_since >= kMinRestartAbsence)) {
    series.start = if_new;
    series.start.initial_value = was_reset ? 0 : series.value;
    latest_start_ = if_new.first_seen;
  }
  series.value = value;
  series.source = source;
  series.missing_since = {};
  return series.start;
}

// Returns series_.size() for an unknown series.
size_t SeriesHistory::find_series(uint64_t label_hash) {
  size_t series_index = next_index_;
  if (series_index >= series_.size() || series_[series_index].label_hash != label_hash) {
    if (hash_table_.empty()) build_hash_table();
    const size_t mask = hash_table_.size() - 1;
    size_t slot = label_hash & mask;
    while (hash_table_[slot] != 0 && series_[hash_table_[slot] - 1].label_hash != label_hash) {
      slot = (slot + 1) & mask;
    }
    series_index = hash_table_[slot] == 0 ? series_.size() : hash_table_[slot] - 1;
  }
  if (!hash_table_.empty()) observed_.push_back(series_index);
  next_index_ = series_index + 1;
  return series_index;
}

void SeriesHistory::build_hash_table() {
  observed_.resize(next_index_);
  std::iota(observed_.begin(), observed_.end(), 0);
  hash_table_.resize(std::bit_ceil(2 * series_.size() + 1));
  const size_t mask = hash_table_.size() - 1;
  for (size_t series_index = next_index_; series_index < series_.size(); ++series_index) {
    size_t slot = series_[series_index].label_hash & mask;
    while (hash_table_[slot] != 0) slot = (slot + 1) & mask;
    hash_table_[slot] = series_index + 1;
  }
}

void SeriesHistory::reorder_series() {
  std::vector<Series> ordered;
  // The spare capacity takes the next scrape's new series without a reallocation.
  ordered.reserve(series_.size() + series_.size() / 16);
  std::vector<bool> is_observed(series_.size());
  for (const uint32_t series_index : std::exchange(observed_, {})) {
    ordered.push_back(series_[series_index]);
    is_observed[series_index] = true;
  }
  next_index_ = ordered.size();
  for (size_t series_index = 0; series_index < series_.size(); ++series_index) {
    if (!is_observed[series_index]) ordered.push_back(series_[series_index]);
  }
  series_ = std::move(ordered);
  hash_table_ = std::vector<uint32_t>();
}

void SeriesHistory::finish_observing(std::span<Source> sources, bool may_expire) {
  if (!hash_table_.empty()) reorder_series();
  present_count_ = std::exchange(next_index_, 0);
  if (may_expire) return;
  for (const Series& series : std::span(series_).subspan(present_count_)) {
    if (series.missing_since == Time()) sources[series.source].has_outage = true;
  }
}

void SeriesHistory::update_missing(std::span<const Source> sources,
                                   std::optional<Duration> expiry_delay, Time now) {
  for (Series& series : std::span(series_).subspan(present_count_)) {
    const Source& source = sources[series.source];
    if (!source.is_reported || series.missing_since != Time()) continue;
    series.missing_since = now;
    series.is_expiring = expiry_delay && !source.has_outage;
  }
  size_t missing_count = 0;
  const auto should_erase = [&](const Series& series) {
    if (series.missing_since == Time()) return false;
    const bool has_expired = series.is_expiring && expiry_delay &&
                             sources[series.source].is_reported &&
                             now - series.missing_since >= *expiry_delay;
    return has_expired || ++missing_count > kMaxMissingSeries;
  };
  series_.erase(std::remove_if(series_.begin() + present_count_, series_.end(), should_erase),
                series_.end());
}

}  // namespace hwperf
