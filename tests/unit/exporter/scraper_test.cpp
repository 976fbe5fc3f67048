#include "exporter/scrape/scraper.h"

#include <gmock/gmock.h>

#include <atomic>
#include <functional>
#include <future>
#include <thread>

namespace hwperf {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class ScriptedCollector final : public Collector {
 public:
  explicit ScriptedCollector(std::function<void(Metrics&)> script) : script_(std::move(script)) {}
  void collect(Time, Metrics& out) override { script_(out); }
  std::vector<Diagnostic> diagnose() override { return {}; }

 private:
  std::function<void(Metrics&)> script_;
};

RunningCollectors make_collectors(
    const std::map<std::string, std::function<void(Metrics&)>>& scripts) {
  RunningCollectors running{std::make_shared<Context>(Settings())};
  for (const auto& [name, script] : scripts)
    running.entries.push_back({name, std::make_unique<ScriptedCollector>(script)});
  return running;
}

void write_good(Metrics& out) { out.declare_gauge("good", "").add(1); }

auto has_success(const std::string& collector, int success) {
  return HasSubstr(fmt::format("collector_success{{collector=\"{}\"}} {}\n", collector, success));
}

TEST(Scraper, ACollectorThatThrowsFailsOnlyItsOwnOutput) {
  const auto throwing = [](Metrics& out) {
    out.declare_gauge("half_done", "").add(1);
    throw Error("broken");
  };
  Scraper scraper(make_collectors({{"bad", throwing}, {"good", write_good}}), 0s);
  EXPECT_THAT(*scraper.scrape({})->read_text(),
              AllOf(has_success("bad", 0), has_success("good", 1), HasSubstr("\ngood 1\n"),
                    Not(HasSubstr("half_done"))));
}

TEST(Scraper, ACollectorThatHangsFailsOnlyItsOwnOutputAndIsNotStartedAgain) {
  std::promise<void> release;
  const auto runs = std::make_shared<std::atomic<int>>(0);
  const auto hanging = [runs, released = release.get_future().share()](Metrics& out) {
    if (++*runs == 2) released.wait();
    out.declare_gauge("slow", "").add(*runs);
  };
  Scraper scraper(make_collectors({{"bad", hanging}, {"good", write_good}}), 0s);
  EXPECT_THAT(*scraper.scrape({})->read_text(), HasSubstr("\nslow 1\n"));
  for (int i = 0; i < 3; ++i) {
    EXPECT_THAT(*scraper.scrape({.timeout = 500ms})->read_text(),
                AllOf(has_success("bad", 0), has_success("good", 1), Not(HasSubstr("\nslow "))));
  }
  EXPECT_EQ(*runs, 2);
  EXPECT_EQ(scraper.diagnose(10ms).front().diagnostics.at(0).state, Diagnostic::kMissing);
  release.set_value();
  EXPECT_THAT(*scraper.scrape({})->read_text(), has_success("bad", 1));
}

TEST(Scraper, LogsACollectorsFailureEachTimeItBegins) {
  const auto is_failing = std::make_shared<std::atomic<bool>>(false);
  const auto collect = [is_failing](Metrics&) {
    if (*is_failing) throw Error("recurring fault");
  };
  Scraper scraper(make_collectors({{"intermittent", collect}}), 0s);
  std::vector<bool> was_logged;
  for (const bool fails : {true, true, false, true}) {
    *is_failing = fails;
    testing::internal::CaptureStderr();
    scraper.scrape({});
    was_logged.push_back(testing::internal::GetCapturedStderr().find("recurring fault") !=
                         std::string::npos);
  }
  EXPECT_THAT(was_logged, testing::ElementsAre(true, false, false, true));
}

std::string scrape_text(Scraper& scraper, const ScrapeRequest& request) {
  return *scraper.scrape(request)->read_text();
}

// Reports a_total{id="0"} to a_total{id="*series_count - 1"}, each with the value 7.
RunningCollectors make_growing_collector(const std::shared_ptr<std::atomic<int>>& series_count) {
  return make_collectors({{"one", [=](Metrics& out) {
                             auto family = out.declare_counter("a_total", "");
                             for (int id = 0; id < *series_count; ++id) {
                               family.add({{"id", std::to_string(id)}}, 7);
                             }
                           }}});
}

TEST(Scraper, SharesACachedBodyOnlyIfAllItsValuesAreTrueForTheClient) {
  const auto series_count = std::make_shared<std::atomic<int>>(1);
  Scraper scraper(make_growing_collector(series_count), 1h);
  const ScrapeRequest first{.client = ScrapeClient{1}};
  const ScrapeRequest second{.client = ScrapeClient{2}};
  const auto shared_body = scraper.scrape(first);
  EXPECT_EQ(scraper.scrape(second), shared_body);

  // Only a reload causes another reading within the minimum interval.
  scraper.replace_collectors(make_growing_collector(series_count), 1h);
  *series_count = 2;
  const auto has_value = [](int value) {
    return HasSubstr(fmt::format("{{id=\"0\"}} 7\na_total{{id=\"1\"}} {}\n", value));
  };
  EXPECT_THAT(scrape_text(scraper, first), has_value(0));
  EXPECT_THAT(scrape_text(scraper, {}), has_value(7));
  EXPECT_THAT(scrape_text(scraper, second), has_value(0));
  EXPECT_THAT(scrape_text(scraper, second), has_value(7));
  EXPECT_EQ(scraper.scrape(first), scraper.scrape({}));
}

TEST(Scraper, ConcurrentScrapesAndReloadsNeverDecreaseACounter) {
  const auto total = std::make_shared<std::atomic<int>>(0);
  const auto make_collector = [total] {
    return make_collectors(
        {{"one", [=](Metrics& out) { out.declare_counter("a_total", "").add(++*total); }}});
  };
  Scraper scraper(make_collector(), 0s);
  const auto scrape_repeatedly = [&](uint64_t key) {
    double previous = 1;
    for (int i = 0; i < 200; ++i) {
      const std::string text = scrape_text(scraper, {.client = ScrapeClient{key}});
      const double value = std::stod(text.substr(text.find("\na_total ") + 9));
      ASSERT_GE(value, previous);
      previous = value;
    }
  };
  std::vector<std::jthread> clients;
  clients.reserve(4);
  for (uint64_t key = 0; key < 4; ++key) clients.emplace_back(scrape_repeatedly, key);
  for (int i = 0; i < 10; ++i) scraper.replace_collectors(make_collector(), 0s);
}

}  // namespace
}  // namespace hwperf
