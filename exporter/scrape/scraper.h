#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "exporter/config/catalog.h"
#include "exporter/scrape/collector_set.h"
#include "exporter/scrape/gzip.h"
#include "exporter/scrape/own_metrics.h"
#include "exporter/scrape/response_body.h"
#include "exporter/scrape/zero_start.h"

namespace hwperf {

struct ScrapeRequest {
  std::vector<std::string> collect;  // Only these collectors, if any are named.
  std::vector<std::string> exclude;
  Duration timeout = std::chrono::milliseconds(9500);
  bool gzip = false;
  std::optional<ScrapeClient> client;  // If set, new counter series are served at 0 first.
};

struct CollectorDiagnostics {
  std::string collector;
  std::vector<Diagnostic> diagnostics;
};

// Turns the running collectors into the text of a scrape. Thread-safe.
class Scraper {
 public:
  explicit Scraper(const Settings& settings);
  Scraper(RunningCollectors collectors, Duration min_interval);

  // Throws Error if CollectorSet::select_workers() rejects the request's filters.
  std::shared_ptr<ResponseBody> scrape(const ScrapeRequest& request);

  std::vector<CollectorDiagnostics> diagnose(Duration timeout);

  // Swaps the collectors for new ones, which continue the totals. If it throws, nothing has
  // changed.
  void reconfigure(const Settings& settings);
  void replace_collectors(RunningCollectors collectors, Duration min_interval);

  void record_reload(bool success);

 private:
  using Workers = CollectorSet::Workers;

  std::shared_ptr<const CollectorSet> get_collectors();
  // These need render_mutex_. render_body() returns null if the request's BodyPool is full.
  std::shared_ptr<ResponseBody> render_body(const CollectorSet& collectors, const Workers& workers,
                                            const std::vector<bool>& has_responded,
                                            const ScrapeRequest& request, Metrics& own_metrics);
  void write_scrape_metrics(const Workers& workers,
                            const std::vector<CollectorWorker::Output>& outputs, Duration timeout,
                            Metrics& out);

  const OwnMetrics own_metrics_;
  CollectorOutputPool own_output_pool_;

  std::mutex collectors_mutex_;
  std::shared_ptr<const CollectorSet> collectors_;

  std::mutex render_mutex_;
  bool reload_succeeded_ = true;
  double reloaded_at_ = get_unix_time();
  Gzip gzip_;
  ZeroStart zero_start_;
  // Separate, so that stalled downloads of plain text never delay Prometheus, which accepts gzip.
  BodyPool plain_bodies_;
  BodyPool gzip_bodies_;
  // The last body if all its values are true, for scrapes that share its reading.
  std::vector<std::weak_ptr<const CollectorOutput>> rendered_from_;
  bool rendered_gzip_ = false;
  std::shared_ptr<ResponseBody> rendered_;
};

}  // namespace hwperf
