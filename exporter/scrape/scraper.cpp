#include "exporter/scrape/scraper.h"

#include <algorithm>
#include <thread>

#include "core/base/log.h"
#include "exporter/config/scrape_options.h"
#include "exporter/config/server_options.h"

namespace hwperf {
namespace {

bool has_process_metrics(const CollectorSet& collectors) {
  return !collectors.context().settings().is_on(options::kDisableExporterMetrics);
}

}  // namespace

Scraper::Scraper(const Settings& settings)
    : Scraper(Catalog::instance().start_collectors(settings),
              settings.get_duration(options::kMinInterval)) {}

Scraper::Scraper(RunningCollectors collectors, Duration min_interval)
    : collectors_(std::make_shared<CollectorSet>(std::move(collectors), min_interval, nullptr)) {}

std::shared_ptr<const CollectorSet> Scraper::get_collectors() {
  const std::lock_guard lock(collectors_mutex_);
  return collectors_;
}

std::shared_ptr<ResponseBody> Scraper::scrape(const ScrapeRequest& request) {
  constexpr Duration kCapacityPollInterval = std::chrono::milliseconds(10);
  const Time deadline = Clock::now() + request.timeout;
  const auto current = get_collectors();
  const Workers workers = current->select_workers(request.collect, request.exclude);
  const std::vector<bool> has_responded =
      current->run_workers(workers, current->min_interval(), request.timeout);
  // This reads procfs, so it comes before render_mutex_.
  const auto own_output = own_output_pool_.make_output();
  Metrics& own_metrics = own_output->metrics;
  write_build_info(own_metrics);
  if (has_process_metrics(*current)) own_metrics_.write(own_metrics);
  for (;; std::this_thread::sleep_for(kCapacityPollInterval)) {
    const std::lock_guard lock(render_mutex_);
    if (get_collectors() != current) break;
    if (auto body = render_body(*current, workers, has_responded, request, own_metrics))
      return body;
  }
  // After a reload, another request may have rendered later outputs than those of `workers`.
  ScrapeRequest repeated = request;
  repeated.timeout = std::max(deadline - Clock::now(), request.timeout / 4);
  return scrape(repeated);
}

std::shared_ptr<ResponseBody> Scraper::render_body(const CollectorSet& collectors,
                                                   const Workers& workers,
                                                   const std::vector<bool>& has_responded,
                                                   const ScrapeRequest& request,
                                                   Metrics& own_metrics) {
  // Taking the outputs under render_mutex_ orders them for zero_start_, and a request that waits
  // for the mutex or for a BodyPool holds none.
  std::vector<CollectorWorker::Output> outputs;
  std::vector<ZeroStart::Source> sources;
  outputs.reserve(workers.size());
  sources.reserve(collectors.workers().size());
  for (const auto& worker : collectors.workers()) {
    sources.push_back({worker->name()});
    const size_t index = outputs.size();
    if (index == workers.size() || workers[index] != worker) continue;
    const auto& output =
        outputs.emplace_back(has_responded[index] ? worker->get_latest_output() : nullptr);
    if (output && output->success) sources.back().metrics = &output->metrics;
  }

  const Time now = Clock::now();
  const auto is_same = [](const CollectorWorker::Output& output, const auto& earlier) {
    return output && output == earlier.lock();
  };
  const bool is_cached = rendered_ && !outputs.empty() && request.gzip == rendered_gzip_ &&
                         std::equal(outputs.begin(), outputs.end(), rendered_from_.begin(),
                                    rendered_from_.end(), is_same) &&
                         rendered_->restart_transfer(now);
  if (!is_cached) rendered_.reset();
  BodyPool& pool = request.gzip ? gzip_bodies_ : plain_bodies_;
  if ((!is_cached || request.client) && !pool.reclaim_capacity(now)) return nullptr;

  zero_start_.begin_scrape(sources, request.client, now);
  if (is_cached && !zero_start_.has_new_series()) return rendered_;

  // Under render_mutex_, so that a later body never has a lower value.
  if (has_process_metrics(collectors)) write_own_cpu_time(own_metrics);
  write_scrape_metrics(workers, outputs, request.timeout, own_metrics);
  const std::string_view text = zero_start_.write_scrape(own_metrics);
  auto body = pool.add_body(request.gzip ? gzip_.compress(text) : std::string(text), Clock::now());
  if (!zero_start_.has_replaced_value()) {
    rendered_ = body;
    rendered_from_.assign(outputs.begin(), outputs.end());
    rendered_gzip_ = request.gzip;
  }
  return body;
}

void Scraper::write_scrape_metrics(const Workers& workers,
                                   const std::vector<CollectorWorker::Output>& outputs,
                                   Duration timeout, Metrics& out) {
  out.declare_gauge("hwperf_config_last_reload_successful",
                    "0 if the last reload was rejected, else 1.")
      .add(reload_succeeded_ ? 1 : 0);
  out.declare_gauge("hwperf_config_last_reload_success_timestamp_seconds",
                    "Unix time at which the present configuration was loaded.")
      .add(reloaded_at_);
  auto success = out.declare_gauge("hwperf_scrape_collector_success",
                                   "1 if the collector responded in time, else 0.");
  auto duration =
      out.declare_gauge("hwperf_scrape_collector_duration_seconds", "How long the collector took.");
  for (size_t i = 0; i < workers.size(); ++i) {
    const CollectorWorker::Output& output = outputs[i];
    success.add({{"collector", workers[i]->name()}}, output && output->success ? 1 : 0);
    duration.add({{"collector", workers[i]->name()}},
                 to_seconds(output ? output->duration : timeout));
  }
}

std::vector<CollectorDiagnostics> Scraper::diagnose(Duration timeout) {
  const auto current = get_collectors();
  const Time deadline = Clock::now() + timeout;
  for (const auto& worker : current->workers()) worker->request_diagnostics();
  std::vector<CollectorDiagnostics> all;
  for (const auto& worker : current->workers()) {
    const Diagnostic timed_out{Diagnostic::kMissing, worker->name(),
                               "the collector does not respond",
                               "restart the exporter if this lasts"};
    all.push_back(
        {worker->name(), worker->await_diagnostics(deadline).value_or(std::vector{timed_out})});
  }
  // Workers that a reload has stopped meanwhile give no diagnostics.
  return get_collectors() == current ? all : diagnose(timeout);
}

void Scraper::reconfigure(const Settings& settings) {
  Context& old_context = get_collectors()->context();
  RunningCollectors collectors = Catalog::instance().start_collectors(
      settings, old_context.perf_system(), old_context.store());
  const std::optional<UnavailableReason> failure = collectors.context->find_attribution_failure();
  if (failure && old_context.is_attributing()) {
    throw Error("the new configuration would lose attribution: {}", failure->format_message());
  }
  replace_collectors(std::move(collectors), settings.get_duration(options::kMinInterval));
}

// The new counters are already open. In order: the old counters add their last deltas to the store,
// the new configuration is activated, scrapes switch to it, and the old one is closed.
void Scraper::replace_collectors(RunningCollectors collectors, Duration min_interval) {
  constexpr Duration kFlushTimeout = std::chrono::seconds(1);
  const auto old_set = get_collectors();
  // This run names the pods that have started since the last scrape; activation does no I/O.
  old_set->run_workers(old_set->workers(), Duration::zero(), kFlushTimeout);
  const auto new_set =
      std::make_shared<CollectorSet>(std::move(collectors), min_interval, old_set.get());
  // Collectors with counters of their own add their last deltas to the store in this run.
  old_set->run_workers(old_set->workers(), Duration::zero(), kFlushTimeout);
  {
    const std::lock_guard lock(collectors_mutex_);
    collectors_ = new_set;
  }
  old_set->stop_workers();
  old_set->context().counters().close();
  // Opens the events that did not fit in the descriptor budget beside the old counters.
  new_set->context().counters().read(Clock::now());
}

void Scraper::record_reload(bool success) {
  const std::lock_guard lock(render_mutex_);
  reload_succeeded_ = success;
  if (success) reloaded_at_ = get_unix_time();
  rendered_from_.clear();
}

}  // namespace hwperf
