#include "exporter/commands/top/scrape_pair.h"

#include <fmt/core.h>

#include <cmath>

namespace hwperf::top {

ScrapePair::ScrapePair(std::string_view collector)
    : collector_label_text_(fmt::format("collector=\"{}\"", collector)) {}

void ScrapePair::add_scrape(std::shared_ptr<const Scrape> scrape) {
  const bool had_succeeded = latest_ && get_success() == 1;
  latest_.swap(scrape);
  const auto is_unchanged = [&](std::string_view family, std::string_view label_text) {
    return scrape->get_value(family, label_text) == latest_->get_value(family, label_text);
  };
  // --web.disable-exporter-metrics omits the start time. A restart changes the reload time too.
  const bool has_start_time = !std::isnan(latest_->get_value("process_start_time_seconds", ""));
  const std::string_view start_family = has_start_time
                                            ? "process_start_time_seconds"
                                            : "hwperf_config_last_reload_success_timestamp_seconds";
  if (!had_succeeded || get_success() != 1 || !is_unchanged(start_family, "")) {
    previous_.reset();
    return;
  }
  // Within --collect.min-interval a scrape repeats the last run, with its duration to the
  // nanosecond.
  if (!is_unchanged("hwperf_scrape_collector_duration_seconds", collector_label_text_)) {
    previous_ = std::move(scrape);
  }
}

double ScrapePair::get_success() const {
  return latest_->get_value("hwperf_scrape_collector_success", collector_label_text_);
}

bool ScrapePair::is_collector_enabled() const { return !std::isnan(get_success()); }

bool ScrapePair::has_collector_failed() const { return get_success() == 0; }

bool ScrapePair::is_measuring() const { return get_success() == 1 && !previous_; }

double ScrapePair::get_increase(std::string_view family, std::string_view label_text) const {
  if (!previous_) return NAN;
  const double increase =
      latest_->get_value(family, label_text) - previous_->get_value(family, label_text);
  return increase >= 0 ? increase : NAN;
}

double ScrapePair::get_sum_change(std::string_view family) const {
  if (!previous_) return NAN;
  double change = 0;
  for (const auto& [label_text, value] : latest_->get_family(family)) change += value;
  for (const auto& [label_text, value] : previous_->get_family(family)) change -= value;
  return change;
}

double divide_or_nan(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : NAN;
}

}  // namespace hwperf::top
