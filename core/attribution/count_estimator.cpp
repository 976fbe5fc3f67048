#include "core/attribution/count_estimator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace hwperf {
namespace {

constexpr Duration kHistoryHalfLife = std::chrono::minutes(5);
constexpr size_t kMaxHistoryCount = 16384;
constexpr double kWeightOne = WEIGHT_ONE;
// Sampling error is not the only error: an estimate's standard deviation is at least this fraction
// of it, and it may be raised by kMaxBias of itself and kMaxDeviations standard deviations.
constexpr double kMinRelativeDeviation = 0.01;
constexpr double kMaxBias = 0.25;
constexpr double kMaxDeviations = 5;
// The calibration runs with warmer caches than the switches that it models.
constexpr double kOverheadRelativeDeviation = 0.1;
// The standard deviation of the hidden overhead, before any sample.
constexpr double kHiddenOverheadPriorNs = 500;
// Added to a mean slice length, so that a key with very short slices has a finite precision.
constexpr double kMinSliceDeviationNs = 1000;

enum UsageIndex : size_t { kUnknownIndex, kRootIndex, kFirstRowIndex };

double divide(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : 0;
}

double get_square(double value) { return value * value; }

double get_decay(Duration age) {
  return std::exp2(-to_seconds(age) / to_seconds(kHistoryHalfLife));
}

// The floor guards against an overhead_ns that is itself an overestimate.
double get_net_time_ns(const slice_sums& slices) {
  const auto time_ns = static_cast<double>(slices.time_ns);
  return std::max(time_ns - static_cast<double>(slices.overhead_ns), time_ns / 16);
}

// Fits count = a + b * time to the weighted slices, by least squares with variance proportional to
// time, and returns a / mean(count). That is 0 for cycles, and near 1 for an event that each
// wake-up causes once, however long interrupts make the slice. The normal equations give
//   (mean(count / time) * mean(time) / mean(count) - 1) / (mean(1 / time) * mean(time) - 1).
double get_per_slice_ratio(const row_header& header, const event_sums& sums) {
  const auto get_mean = [&](uint64_t sum, int fraction_bits = 0) {
    return divide(static_cast<double>(sum), static_cast<double>(header.weighted.slice_count)) /
           (1 << fraction_bits);
  };
  const double mean_ns = get_mean(header.weighted.time_ns);
  const double mean_rate = get_mean(sums.weighted_rate, INVERSE_TIME_BITS);
  const double mean_inverse_time = get_mean(header.weighted_inverse_time, INVERSE_TIME_BITS);
  return std::clamp(divide(divide(mean_rate * mean_ns, get_mean(sums.weighted_count)) - 1,
                           mean_inverse_time * mean_ns - 1),
                    0.0, 1.0);
}

Estimate make_estimate(double value, double variance) {
  variance += get_square(kMinRelativeDeviation * value);
  return {value, variance, value * (1 + kMaxBias) + kMaxDeviations * std::sqrt(variance)};
}

}  // namespace

double CountEstimator::EventHistory::get_rate() const { return divide(count, time_ns); }

double CountEstimator::EventHistory::get_rate_variance() const {
  return std::max(0.0, divide(square_sum, time_ns) - get_square(get_rate()));
}

CountEstimator::CountEstimator(size_t sampled_event_count, std::vector<ExactEvent> exact_events)
    : sampled_event_count_(sampled_event_count), exact_events_(std::move(exact_events)) {}

std::span<const Usage> CountEstimator::attribute_interval(std::span<const Row> rows,
                                                          std::span<const uint64_t> node_counts,
                                                          Time now) {
  evict_histories(now);
  update_hidden_overhead(rows, now);
  list_usages(rows, now);
  counts_.resize(usages_.size() * node_counts.size());
  for (size_t i = 0; i < usages_.size(); ++i) {
    usages_[i].counts = std::span(counts_).subspan(i * node_counts.size(), node_counts.size());
  }
  for (size_t i = 0; i < node_counts.size(); ++i) {
    values_.assign(usages_.size(), 0);
    if (i < sampled_event_count_) {
      attribute_sampled_event(i, node_counts[i]);
    } else {
      attribute_exact_event(i, node_counts[i]);
    }
  }
  return usages_;
}

CountEstimator::History* CountEstimator::get_history(attribution_key key, Time now) {
  History& history = histories_[key];
  history.events.resize(sampled_event_count_);
  const double decay = get_decay(now - std::exchange(history.updated_at, now));
  for (EventHistory& event : history.events) {
    event = {event.count * decay, event.time_ns * decay, event.square_sum * decay};
  }
  return &history;
}

// Runs whenever the table has doubled, so its cost per key is constant.
void CountEstimator::evict_histories(Time now) {
  if (histories_.size() < next_eviction_size_) return;
  const Time oldest =
      histories_.size() >= kMaxHistoryCount ? attributed_at_ : now - 3 * kHistoryHalfLife;
  std::erase_if(histories_, [&](const auto& entry) { return entry.second.updated_at < oldest; });
  next_eviction_size_ = std::clamp<size_t>(2 * histories_.size(), 256, kMaxHistoryCount);
}

// A key's sampled slices are a random sample of its unsampled ones, so any difference in their mean
// net time is overhead that the BPF program could not time, such as the cache misses that follow a
// read. Each key's difference has a variance of about mean_ns^2 / sample count.
void CountEstimator::update_hidden_overhead(std::span<const Row> rows, Time now) {
  const double decay = get_decay(now - std::exchange(attributed_at_, now));
  hidden_overhead_sum_ *= decay;
  hidden_overhead_precision_ *= decay;
  const auto get_mean_ns = [](const slice_sums& slices) {
    return divide(get_net_time_ns(slices), static_cast<double>(slices.slice_count));
  };
  for (const Row& row : rows) {
    const row_header& header = *row.header;
    if (header.weighted_sample_count == 0) continue;
    const double mean_ns = get_mean_ns(header.unmeasured);
    const uint64_t sample_count =
        std::min(header.weighted_sample_count, header.unmeasured.slice_count);
    const double precision =
        divide(static_cast<double>(sample_count), get_square(mean_ns + kMinSliceDeviationNs));
    hidden_overhead_sum_ += precision * (get_mean_ns(header.weighted) - mean_ns);
    hidden_overhead_precision_ += precision;
  }
}

// The weighted sums of `header`, with the hidden overhead added to overhead_ns.
slice_sums CountEstimator::get_weighted_slices(const row_header& header) const {
  const double hidden_ns =
      hidden_overhead_sum_ / (hidden_overhead_precision_ + 1 / get_square(kHiddenOverheadPriorNs));
  slice_sums slices = header.weighted;
  // Clamped to overhead_ns, to bound the effect of an outlier.
  const auto overhead_ns = static_cast<double>(slices.overhead_ns);
  slices.overhead_ns += static_cast<uint64_t>(
      std::clamp(hidden_ns * static_cast<double>(slices.slice_count), 0.0, overhead_ns));
  return slices;
}

void CountEstimator::list_usages(std::span<const Row> rows, Time now) {
  usages_ = {{.key = {CGROUP_ID_UNKNOWN}}, {.key = {CGROUP_ID_ROOT}}};
  sources_.assign(kFirstRowIndex, {});
  calibration_row_ = nullptr;
  calibration_ = get_history({CGROUP_ID_CALIBRATION}, now);
  const auto add_usage = [&](const Row& row, const Usage& usage) {
    usages_.push_back(usage);
    sources_.push_back({&row, get_history(usage.key, now)});
  };
  for (const Row& row : rows) {
    const row_header& header = *row.header;
    if (row.key.cgroup_id == CGROUP_ID_CALIBRATION) {
      calibration_row_ = &row;
    } else if (!row.is_shared()) {
      add_usage(row, {.key = row.key,
                      .time_ns = header.measured.time_ns + header.unmeasured.time_ns,
                      .switch_count = header.switch_count,
                      .wait_ns = header.wait_ns,
                      .caused_wait_ns = header.caused_wait_ns});
    }
  }
  // These come last, since they need histories that include the rows above.
  for (const Row& row : rows) {
    if (!row.is_shared()) continue;
    const uint64_t previous_key_ns = row.header->previous_key_ns;
    add_usage(row, {.key = row.previous_key, .time_ns = previous_key_ns});
    add_usage(row, {.key = row.key, .time_ns = row.header->measured.time_ns - previous_key_ns});
  }
}

CountEstimator::Sample CountEstimator::subtract_overhead(const slice_sums& slices, uint64_t count,
                                                         uint64_t stopped_ns,
                                                         double overhead_rate) {
  const double running_ratio = stopped_ns == 0 ? 1
                                               : 1 - divide(static_cast<double>(stopped_ns),
                                                            static_cast<double>(slices.time_ns));
  const double overhead_count =
      std::min(static_cast<double>(count),
               overhead_rate * static_cast<double>(slices.overhead_ns) * running_ratio);
  return {static_cast<double>(count) - overhead_count, get_net_time_ns(slices) * running_ratio,
          overhead_count};
}

void CountEstimator::attribute_sampled_event(size_t event_index, uint64_t node_count) {
  estimates_.assign(usages_.size(), {});
  EventHistory& overhead = calibration_->events[event_index];
  if (const Row* row = calibration_row_) {
    const event_sums& sums = row->events[event_index];
    values_[kRootIndex] = static_cast<double>(sums.count);
    overhead.count += static_cast<double>(sums.count);
    overhead.time_ns += static_cast<double>(row->header->measured.time_ns - sums.stopped_ns);
  }

  for (size_t i = kFirstRowIndex; i < usages_.size(); ++i) {
    if (sources_[i].row->is_shared()) {
      estimate_shared_row(i, event_index);
      ++i;  // It has done both of the row's usages.
    } else {
      estimate_own_row(i, event_index);
    }
  }
  const double overhead_count = estimates_[kRootIndex].value;
  estimates_[kRootIndex] =
      make_estimate(overhead_count, get_square(kOverheadRelativeDeviation * overhead_count));
  estimates_[kUnknownIndex] = estimate_unknown_keys(event_index, node_count);

  auto remainder = static_cast<double>(node_count);
  for (const double value : values_) remainder -= value;
  fit_estimates(estimates_, std::max(0.0, remainder));
  for (size_t i = 0; i < usages_.size(); ++i) values_[i] += estimates_[i].value;
  store_counts(event_index, node_count, kUnknownIndex);
}

// A key that has never been measured has no rate and gets no estimate. CGROUP_ID_UNKNOWN takes its
// uncertainty, about the node's mean rate times its time, so that its counts raise no other key's.
Estimate CountEstimator::estimate_unknown_keys(size_t event_index, uint64_t node_count) const {
  double busy_ns = 0;
  double unknown_ns = 0;
  for (size_t i = kFirstRowIndex; i < usages_.size(); ++i) {
    if (usages_[i].key.cgroup_id == CGROUP_ID_IDLE) continue;
    const auto time_ns = static_cast<double>(usages_[i].time_ns);
    busy_ns += time_ns;
    if (!sources_[i].row->is_shared() && sources_[i].history->events[event_index].time_ns == 0) {
      unknown_ns += time_ns;
    }
  }
  const auto count = static_cast<double>(node_count);
  return {0, get_square(count * divide(unknown_ns, busy_ns)), count};
}

void CountEstimator::estimate_own_row(size_t usage_index, size_t event_index) {
  const row_header& header = *sources_[usage_index].row->header;
  const event_sums& sums = sources_[usage_index].row->events[event_index];
  const double overhead_rate = calibration_->events[event_index].get_rate();
  const Sample measured =
      subtract_overhead(header.measured, sums.count, sums.stopped_ns, overhead_rate);
  const Sample weighted = header.weighted_sample_count == 0
                              ? Sample()
                              : subtract_overhead(get_weighted_slices(header), sums.weighted_count,
                                                  sums.weighted_stopped_ns, overhead_rate);
  values_[usage_index] = measured.count;
  values_[kRootIndex] += measured.overhead_count;
  EventHistory& history = sources_[usage_index].history->events[event_index];
  history.count += measured.count + weighted.count / kWeightOne;
  history.time_ns += measured.time_ns + weighted.time_ns / kWeightOne;
  history.square_sum += static_cast<double>(sums.square_sum) / (1 << SQUARE_SUM_BITS);

  const uint64_t estimated_ns = header.unmeasured.time_ns + sums.stopped_ns;
  if (estimated_ns == 0) return;
  usages_[usage_index].estimated_ns = std::max(usages_[usage_index].estimated_ns, estimated_ns);
  const double unsampled_ns = get_net_time_ns(header.unmeasured);
  const double stopped_ns = get_net_time_ns(header.measured) - measured.time_ns;
  const double unmeasured_ns = unsampled_ns + stopped_ns;
  // The BPF program's own counts during estimated_ns.
  estimates_[kRootIndex].value +=
      overhead_rate * std::max(0.0, static_cast<double>(estimated_ns) - unmeasured_ns);

  // Each kind of unmeasured time takes the rate of the slices that are a sample of it.
  const auto get_rate = [&](const Sample& sample) {
    return sample.time_ns > 0 ? sample.count / sample.time_ns : history.get_rate();
  };
  const auto unsampled_slices = static_cast<double>(header.unmeasured.slice_count);
  const double count_per_slice =
      divide(weighted.count,
             static_cast<double>(header.weighted.slice_count - sums.weighted_stopped_slices));
  const double count =
      std::lerp(get_rate(weighted) * unsampled_ns, count_per_slice * unsampled_slices,
                get_per_slice_ratio(header, sums)) +
      get_rate(measured) * stopped_ns;

  const double stopped_ratio = divide(stopped_ns, stopped_ns + measured.time_ns);
  const auto measured_slices = static_cast<double>(header.measured.slice_count);
  const double sample_count =
      std::max(1.0, (1 - stopped_ratio) * (header.weighted_sample_count > 0
                                               ? static_cast<double>(header.weighted_sample_count)
                                               : measured_slices));
  const double slice_count = std::max(1.0, unsampled_slices + measured_slices * stopped_ratio);
  // Predicting n slices from a sample of m, each with variance v, has variance n * v * (1 + n/m).
  // square_sum cannot resolve a rare event, hence the floor of a Poisson distribution's variance.
  const double variance =
      std::max({history.get_rate_variance() * get_square(unmeasured_ns) / slice_count,
                history.get_rate() * unmeasured_ns, count});
  estimates_[usage_index] = make_estimate(count, variance * (1 + slice_count / sample_count));
}

// The row's count is known to belong to usage_index and usage_index + 1, so it is fitted to those
// two alone. A key with little history may have had any rate.
void CountEstimator::estimate_shared_row(size_t usage_index, size_t event_index) {
  const Row& row = *sources_[usage_index].row;
  const auto count = static_cast<double>(row.events[event_index].count);
  const auto row_ns = static_cast<double>(row.header->measured.time_ns);
  const double stopped_ratio =
      divide(static_cast<double>(row.events[event_index].stopped_ns), row_ns);
  Estimate parts[2];
  for (size_t i = 0; i < 2; ++i) {
    Usage& usage = usages_[usage_index + i];
    usage.estimated_ns = usage.time_ns;
    const EventHistory& history = sources_[usage_index + i].history->events[event_index];
    const double time_ns = static_cast<double>(usage.time_ns) * (1 - stopped_ratio);
    const double unknown_ratio = divide(time_ns, time_ns + history.time_ns);
    parts[i] = {history.get_rate() * time_ns,
                (history.get_rate_variance() + get_square(divide(count, row_ns) * unknown_ratio) +
                 get_square(kMinRelativeDeviation * history.get_rate())) *
                    get_square(time_ns),
                std::numeric_limits<double>::max()};
  }
  fit_estimates(parts, count);
  for (size_t i = 0; i < 2; ++i) {
    values_[usage_index + i] = parts[i].value;
    const auto time_ns = static_cast<double>(usages_[usage_index + i].time_ns);
    const double rate = stopped_ratio < 1
                            ? divide(parts[i].value, time_ns * (1 - stopped_ratio))
                            : sources_[usage_index + i].history->events[event_index].get_rate();
    estimates_[usage_index + i] = make_estimate(rate * time_ns * stopped_ratio, 0);
  }
}

void CountEstimator::attribute_exact_event(size_t event_index, uint64_t node_count) {
  const bool is_clock = exact_events_[event_index - sampled_event_count_] == ExactEvent::kClock;
  double excess = -static_cast<double>(node_count);
  for (size_t i = 0; i < usages_.size(); ++i) {
    values_[i] = static_cast<double>(is_clock ? usages_[i].time_ns : usages_[i].switch_count);
    excess += values_[i];
  }
  // The scheduler counts the time that a CPU was offline as idle. The node's clock event does not.
  for (size_t i = 0; i < usages_.size() && excess > 0; ++i) {
    if (usages_[i].key.cgroup_id != CGROUP_ID_IDLE) continue;
    const double removed = std::min(excess, values_[i]);
    values_[i] -= removed;
    excess -= removed;
  }
  // The time that the scheduler gives to no task is steal time and accounted IRQ time.
  const bool has_rows = usages_.size() > kFirstRowIndex;
  store_counts(event_index, node_count, is_clock && has_rows ? kRootIndex : kUnknownIndex);
  for (size_t i = kFirstRowIndex; is_clock && i < usages_.size(); ++i) {
    usages_[i].time_ns = usages_[i].counts[event_index];
    usages_[i].estimated_ns = std::min(usages_[i].estimated_ns, usages_[i].time_ns);
  }
}

void CountEstimator::store_counts(size_t event_index, uint64_t node_count, size_t remainder_index) {
  rounded_.resize(usages_.size());
  const uint64_t remainder = round_to_counts(values_, node_count, rounded_);
  rounded_[remainder_index] += remainder;
  for (size_t i = 0; i < usages_.size(); ++i) usages_[i].counts[event_index] = rounded_[i];
}

}  // namespace hwperf
