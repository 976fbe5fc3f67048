#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/commands/command.h"
#include "exporter/commands/top/http_client.h"
#include "exporter/commands/top/live_view.h"
#include "exporter/commands/top/options.h"
#include "exporter/commands/top/output.h"
#include "exporter/commands/top/terminal.h"
#include "exporter/config/catalog.h"

namespace hwperf {
namespace top {
namespace {

// It uses exclude[], because the exporter rejects a collect[] whose collector is off.
std::string format_collector_query() {
  std::vector<std::string> parameters;
  for (const CollectorSpec& collector : Catalog::instance().collectors()) {
    if (!OverviewBuilder::uses_collector(collector.name)) {
      parameters.push_back(fmt::format("exclude%5B%5D={}", collector.name));
    }
  }
  return fmt::format("{}", fmt::join(parameters, "&"));
}

OverviewSource make_overview_source(const Endpoint& endpoint) {
  return
      [endpoint, query = format_collector_query(), builder = std::make_shared<OverviewBuilder>()] {
        try {
          return builder->add_scrape(fetch_body(endpoint, query));
        } catch (const Error& error) {
          throw Error("{}: {}", endpoint.format_url(), error.what());
        }
      };
}

// An `interval` below the exporter's --collect.min-interval takes more than one further scrape.
Overview wait_for_rates(Overview overview, const OverviewSource& fetch_overview,
                        Duration interval) {
  constexpr std::chrono::seconds kTimeout(60);
  const Time deadline = Clock::now() + interval + kTimeout;
  while (overview.is_measuring) {
    if (Clock::now() > deadline) {
      throw Error("the exporter gave no second reading in {} s; check its --collect.min-interval",
                  kTimeout.count());
    }
    std::this_thread::sleep_for(interval);
    overview = fetch_overview();
  }
  return overview;
}

int run_top(const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  Endpoint endpoint = resolve_endpoint(settings);
  if (!endpoint.user.empty()) endpoint.password = read_password(settings, endpoint.user);
  const SortOrder order{to_lower_case(settings.get_text(kSortOption)),
                        settings.is_on(kReverseOption)};
  const std::string filter = settings.get_text(kFilterOption);
  const Duration interval = settings.get_duration(kIntervalOption);

  std::signal(SIGPIPE, SIG_IGN);
  const OverviewSource fetch_overview = make_overview_source(endpoint);
  Overview overview = fetch_overview();
  if (!invocation.json && !settings.is_on(kOnceOption) && has_interactive_terminal()) {
    return run_live_view(Screen(endpoint.format_url(), order, filter), std::move(overview),
                         fetch_overview, interval);
  }
  overview = wait_for_rates(std::move(overview), fetch_overview, interval);
  std::signal(SIGPIPE, SIG_DFL);  // For `top | head`.
  fmt::print("{}", invocation.json ? format_overview_json(overview, order, filter)
                                   : format_overview_text(overview, order, filter));
  const auto is_absent = [](const Table& table) { return table.columns.empty(); };
  return std::ranges::all_of(overview.tables, is_absent) ? 1 : 0;
}

}  // namespace

void check_sort_key(std::string_view key) {
  const std::vector<std::string> keys = list_column_keys();
  if (std::ranges::count(keys, to_lower_case(key)) == 0) {
    throw Error("'{}' is not one of {}", key, fmt::join(keys, ", "));
  }
}

}  // namespace top

CommandSpec make_top_command() {
  using namespace top;
  return {.name = "top",
          .summary = "Show a running exporter's workloads and accelerator processes, live",
          .options = {&kIntervalOption, &kSortOption, &kReverseOption, &kFilterOption, &kOnceOption,
                      &kUrlOption, &kUserOption, &kPasswordFileOption, &kCaFileOption,
                      &kCertFileOption, &kKeyFileOption},
          .examples = {{"", "Show the exporter on this machine"},
                       {"--url=node1 --sort=wait --filter=shop/",
                        "Show the pods of a namespace on another node, by run-queue wait"},
                       {"--once --json", "Print one table for a script"}},
          .run = run_top};
}

}  // namespace hwperf
