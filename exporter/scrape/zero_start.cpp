#include "exporter/scrape/zero_start.h"

#include <algorithm>
#include <utility>

namespace hwperf {

void ZeroStart::begin_scrape(std::span<const Source> sources,
                             const std::optional<ScrapeClient>& client, Time now) {
  // Times identify scrapes, so they must be distinct.
  const Time previous_scrape = std::exchange(now_, std::max(now, now_ + Duration(1)));
  ClientHistory* const history = client ? clients_.record_scrape(*client, now_) : nullptr;
  min_start_ = history == nullptr ? Time::max()
                                  : std::max(history->get_first_scrape(), now_ - kMaxNewSeriesAge);
  outputs_.clear();
  collector_indexes_.clear();
  for (const Source& source : sources) {
    const uint16_t index = find_or_add_collector(source.collector, previous_scrape);
    if (source.metrics == nullptr) continue;
    outputs_.push_back(source.metrics);
    collector_indexes_.push_back(index);
    collectors_[index].previous_report = std::exchange(collectors_[index].last_report, now_);
    const bool is_first_report = !std::exchange(collectors_[index].has_reported, true);
    for (const MetricFamily& family : source.metrics->families()) {
      if (family.type != MetricFamily::kCounter) continue;
      declare_family(family, is_first_report, history);
    }
  }
}

uint16_t ZeroStart::find_or_add_collector(std::string_view name, Time previous_scrape) {
  for (size_t index = 0; index < collectors_.size(); ++index) {
    if (collectors_[index].name == name) return index;
  }
  // It was not enabled at previous_scrape, which is equivalent to a report without series.
  collectors_.push_back({.name = std::string(name), .last_report = previous_scrape});
  return collectors_.size() - 1;
}

void ZeroStart::declare_family(const MetricFamily& declared, bool is_first_report,
                               ClientHistory* client) {
  const auto [entry, is_new] = families_.try_emplace(declared.name_hash);
  Family& family = entry->second;
  if (is_new) {
    family.policy = get_family_policy(declared.name);
    // Its series may then be of any age, which Time() stands for.
    if (family.policy.counts_while_undeclared && !is_first_report) family.last_scrape = Time();
  }
  if (family.last_scrape == now_) return;
  family.previous_scrape = std::exchange(family.last_scrape, now_);
  family.watermark = client == nullptr ? Time::max() : client->record_family(declared.name_hash);
}

bool ZeroStart::has_new_series() const {
  return std::any_of(families_.begin(), families_.end(), [&](const auto& entry) {
    const Family& family = entry.second;
    return family.last_scrape == now_ && family.history.get_latest_start() > family.watermark;
  });
}

std::string_view ZeroStart::write_scrape(const Metrics& unfiltered) {
  has_replaced_value_ = false;
  outputs_.push_back(&unfiltered);
  std::string_view text;
  try {
    text = serializer_.serialize_metrics(outputs_, this);
  } catch (...) {
    // Series that were not reached would count as expired. Without history, all values are true.
    *this = {};
    throw;
  }
  update_histories();
  return text;
}

void ZeroStart::begin_family(uint64_t name_hash) {
  const auto entry = families_.find(name_hash);
  family_ = entry != families_.end() ? &entry->second : nullptr;
}

double ZeroStart::filter_value(size_t source, uint64_t label_hash, double value) {
  // The last source is `unfiltered`.
  if (family_ == nullptr || source == collector_indexes_.size()) return value;
  const uint16_t collector = collector_indexes_[source];
  const SeriesStart* start = family_->history.continue_series(label_hash, collector, value);
  if (start == nullptr) {
    const Time last_absent_at =
        std::min(family_->previous_scrape, collectors_[collector].previous_report);
    start = &family_->history.observe_series(label_hash, collector, value, {last_absent_at, now_});
  }
  const bool is_acknowledged = start->first_seen <= family_->watermark;
  const bool may_predate_client = start->last_absent_at < min_start_;
  if (is_acknowledged || may_predate_client || family_->policy.predates_exporter) return value;
  has_replaced_value_ = true;
  return start->initial_value;
}

void ZeroStart::update_histories() {
  std::vector<SeriesHistory::Source> sources(collectors_.size());
  for (const uint16_t index : collector_indexes_) sources[index].is_reported = true;
  // A collector declares a family whose series have all expired, but not one that it cannot read.
  for (auto& [name_hash, family] : families_) {
    family.history.finish_observing(sources,
                                    family.policy.expiry_delay && family.last_scrape == now_);
  }
  for (auto& [name_hash, family] : families_) {
    const bool is_declared = family.last_scrape == now_;
    family.history.update_missing(sources, is_declared ? family.policy.expiry_delay : std::nullopt,
                                  now_);
  }
  while (families_.size() > kMaxFamilies) {
    families_.erase(std::min_element(
        families_.begin(), families_.end(),
        [](const auto& a, const auto& b) { return a.second.last_scrape < b.second.last_scrape; }));
  }
}

}  // namespace hwperf
