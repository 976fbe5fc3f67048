#include "exporter/scrape/zero_start.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "collectors/metrics.h"
#include "core/base/text.h"

namespace hwperf {
namespace {

using namespace std::chrono_literals;

constexpr const char* kWorkloadFamily = "hwperf_workload_x_total";
constexpr const char* kCpuFamily = "hwperf_cpu_x_total";
constexpr const char* kDeviceFamily = "hwperf_accelerator_busy_seconds_total";
constexpr const char* kDeviceWorkloadFamily = "hwperf_accelerator_workload_busy_seconds_total";

using SeriesValues = std::map<std::string, double>;  // By the value of the label `id`.

struct FakeClient {
  uint64_t key = 0;
  std::shared_ptr<const void> connection = std::make_shared<char>();

  void reconnect() { connection = std::make_shared<char>(); }
};

// One collector behind a ZeroStart, with a simulated clock. Ids are unique across families.
struct FakeTarget {
  std::map<std::string, SeriesValues> families;
  std::string collector = "collector";
  bool is_reported = true;
  Time now = Time() + 24h;
  ZeroStart zero_start;

  // A null `client` is curl.
  SeriesValues scrape_values(const FakeClient* client) {
    Metrics metrics;
    for (const auto& [name, values] : families) {
      auto family = metrics.declare_counter(name, "");
      for (const auto& [id, value] : values) family.add({{"id", id}}, value);
    }
    const ZeroStart::Source sources[] = {{collector, is_reported ? &metrics : nullptr}};
    std::optional<ScrapeClient> scrape_client;
    if (client != nullptr) scrape_client = ScrapeClient{client->key, client->connection};
    zero_start.begin_scrape(sources, scrape_client, now += 1s);
    const std::string_view text = zero_start.write_scrape({});
    SeriesValues served;
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with('#')) continue;
      served[std::string(split(line, '"')[1])] = *parse_number<double>(split(line, ' ')[1]);
    }
    return served;
  }
};

// `client_` has scraped the series "old" and "cpu0" twice on one connection.
class ZeroStartTest : public testing::Test {
 protected:
  ZeroStartTest() {
    target_.families = {{kWorkloadFamily, {{"old", 1000}}}, {kCpuFamily, {{"cpu0", 2000}}}};
    target_.scrape_values(&client_);
    target_.scrape_values(&client_);
  }

  double scrape_value(const std::string& id) { return scrape_value(id, client_); }
  double scrape_value(const std::string& id, const FakeClient& client) {
    return target_.scrape_values(&client).at(id);
  }
  SeriesValues& get_workloads() { return target_.families[kWorkloadFamily]; }

  FakeTarget target_;
  FakeClient client_;
};

TEST_F(ZeroStartTest, ServesANewSeriesAtZeroOnceAndCurlAtItsTrueValue) {
  get_workloads()["new"] = 5;
  EXPECT_EQ(target_.scrape_values(nullptr).at("new"), 5);
  EXPECT_EQ(target_.scrape_values(&client_),
            (SeriesValues{{"cpu0", 2000}, {"new", 0}, {"old", 1000}}));
  EXPECT_EQ(scrape_value("new"), 5);
}

TEST_F(ZeroStartTest, ServesTrueValuesInAClientsFirstScrape) {
  get_workloads()["new"] = 5;
  EXPECT_EQ(scrape_value("new", {.key = 1}), 5);
  EXPECT_EQ(scrape_value("new"), 0);
}

TEST_F(ZeroStartTest, ServesTrueValuesIfTheClientsFirstScrapeLackedTheCollector) {
  const FakeClient second{.key = 1};
  get_workloads()["new"] = 5;
  target_.is_reported = false;
  target_.scrape_values(&second);
  target_.is_reported = true;
  EXPECT_EQ(scrape_value("new", second), 5);
}

TEST_F(ZeroStartTest, StartsANewFamilyAndANewCollectorAtZero) {
  target_.families["hwperf_library_x_total"]["libc"] = 5;
  EXPECT_EQ(scrape_value("libc"), 0);
  target_.collector = "enabled by a reload";
  target_.families["hwperf_process_x_total"]["sshd"] = 5;
  EXPECT_EQ(target_.scrape_values(&client_),
            (SeriesValues{{"cpu0", 2000}, {"libc", 5}, {"old", 1000}, {"sshd", 0}}));
}

TEST_F(ZeroStartTest, ServesTrueValuesOfAWorkloadFamilyThatAppearsLate) {
  target_.families["hwperf_workload_late_total"] = {{"other", 1e9}};
  EXPECT_EQ(scrape_value("other"), 1e9);
  target_.families["hwperf_workload_late_total"]["new"] = 5;
  EXPECT_EQ(scrape_value("new"), 0);
}

TEST_F(ZeroStartTest, ServesADriversTotalAtItsTrueValue) {
  target_.families["hwperf_accelerator_ecc_errors_total"]["ecc"] = 3;
  target_.families["hwperf_accelerator_xid_errors_total"]["xid"] = 1;
  EXPECT_EQ(target_.scrape_values(&client_),
            (SeriesValues{{"cpu0", 2000}, {"ecc", 3}, {"old", 1000}, {"xid", 0}}));
}

TEST_F(ZeroStartTest, RestartsAnExpiredWorkloadEvenAboveItsLastValue) {
  get_workloads().erase("old");
  target_.scrape_values(nullptr);
  get_workloads()["old"] = 3000;
  EXPECT_EQ(scrape_value("old"), 0);
  EXPECT_EQ(scrape_value("old"), 3000);
}

TEST_F(ZeroStartTest, RestartsASeriesWhoseResetOnlyAnotherClientSaw) {
  get_workloads()["old"] = 10;
  target_.scrape_values(nullptr);
  get_workloads()["old"] = 3000;
  EXPECT_EQ(scrape_value("old"), 0);
}

TEST_F(ZeroStartTest, ContinuesSeriesAfterAReadError) {
  const auto readable = std::exchange(target_.families, {{kCpuFamily, {}}});
  target_.scrape_values(&client_);
  target_.families = readable;
  EXPECT_EQ(target_.scrape_values(&client_), (SeriesValues{{"cpu0", 2000}, {"old", 1000}}));
}

TEST_F(ZeroStartTest, KeepsAPendingStartWhileTheCollectorMissesTheDeadline) {
  get_workloads()["new"] = 5;
  target_.scrape_values(nullptr);
  target_.is_reported = false;
  target_.scrape_values(&client_);
  target_.scrape_values(&client_);
  target_.is_reported = true;
  EXPECT_EQ(target_.scrape_values(&client_),
            (SeriesValues{{"cpu0", 2000}, {"new", 0}, {"old", 1000}}));
  EXPECT_EQ(scrape_value("new"), 5);
}

TEST_F(ZeroStartTest, RestartsALongMissingSeriesAtItsLastValue) {
  target_.families[kCpuFamily].clear();
  target_.scrape_values(&client_);
  target_.now += SeriesHistory::kMinRestartAbsence;
  target_.families[kCpuFamily]["cpu0"] = 2500;
  EXPECT_EQ(scrape_value("cpu0"), 2000);
  EXPECT_EQ(scrape_value("cpu0"), 2500);
}

TEST_F(ZeroStartTest, TellsAnAcceleratorOutageFromAnExpiry) {
  for (const bool is_outage : {true, false}) {
    target_.families = {{kDeviceFamily, {{"gpu0", 90}}}, {kDeviceWorkloadFamily, {{"job", 50}}}};
    target_.scrape_values(&client_);
    target_.families[kDeviceWorkloadFamily].clear();
    if (is_outage) target_.families[kDeviceFamily].clear();
    for (int minute = 0; minute < 20; ++minute, target_.now += 1min) {
      target_.scrape_values(&client_);
    }
    target_.families = {{kDeviceFamily, {{"gpu0", 90}}}, {kDeviceWorkloadFamily, {{"job", 50}}}};
    EXPECT_EQ(scrape_value("job"), is_outage ? 50 : 0);
  }
}

TEST_F(ZeroStartTest, ServesTrueValuesOfSeriesThatMayBeOlderThanTheMaximumAge) {
  get_workloads()["new"] = 5;
  target_.is_reported = false;
  for (const Time end = target_.now + kMaxNewSeriesAge; target_.now < end; target_.now += 1min) {
    target_.scrape_values(&client_);
  }
  target_.is_reported = true;
  EXPECT_EQ(scrape_value("new"), 5);
}

TEST_F(ZeroStartTest, RepeatsTheZeroWhileAKeepAliveClientReconnects) {
  get_workloads()["new"] = 5;
  for (int i = 0; i <= ClientHistory::kMaxRetries; ++i, client_.reconnect()) {
    EXPECT_EQ(scrape_value("new"), 0);
  }
  EXPECT_EQ(scrape_value("new"), 5);
}

TEST_F(ZeroStartTest, StopsWaitingForAnIdleReplica) {
  const FakeClient replica;
  target_.scrape_values(&replica);
  get_workloads()["new"] = 5;
  EXPECT_EQ(scrape_value("new"), 0);
  EXPECT_EQ(scrape_value("new"), 0);
  target_.now += ClientHistory::kReplicaTimeout - 2s;
  EXPECT_EQ(scrape_value("new"), 5);
}

TEST_F(ZeroStartTest, KeepsKnownClientsWhileTheTableIsFull) {
  const FakeClient excess{.key = ClientTable::kMaxClients};
  for (uint64_t key = 1; key <= excess.key; ++key) scrape_value("old", {.key = key});
  get_workloads()["new"] = 5;
  EXPECT_EQ(scrape_value("new", excess), 5);
  EXPECT_EQ(scrape_value("new"), 0);

  target_.now += kMaxNewSeriesAge;
  target_.scrape_values(&excess);
  get_workloads()["newer"] = 5;
  EXPECT_EQ(scrape_value("newer", excess), 0);
}

TEST(SeriesHistory, DiscardsTheLeastRecentlySeenMissingSeries) {
  SeriesHistory history;
  std::vector<SeriesHistory::Source> sources = {{.is_reported = true}};
  const auto observe_range = [&](uint64_t first, uint64_t end, Time now) {
    for (uint64_t hash = first; hash < end; ++hash) history.observe_series(hash, 0, 1, {{}, now});
    history.finish_observing(sources, false);
    history.update_missing(sources, std::nullopt, now);
  };
  observe_range(0, 1, Time() + 1s);
  observe_range(1, SeriesHistory::kMaxMissingSeries + 1, Time() + 2s);
  observe_range(0, 0, Time() + 3s);
  EXPECT_EQ(history.observe_series(1, 0, 1, {{}, Time() + 4s}).first_seen, Time() + 2s);
  EXPECT_EQ(history.observe_series(0, 0, 1, {{}, Time() + 4s}).first_seen, Time() + 4s);
}

// Sums the increases of the samples that it receives, as increase() does.
struct FakePrometheus {
  FakeClient client;
  SeriesValues last_values;
  double increase = 0;
  bool has_seen_decrease = false;
  int consecutive_failures = 0;

  void ingest_values(const SeriesValues& values) {
    for (const auto& [id, value] : values) {
      double& last = last_values.try_emplace(id, value).first->second;
      has_seen_decrease |= value < last;
      increase += value - std::exchange(last, value);
    }
    consecutive_failures = 0;
  }
};

RC_GTEST_PROP(ZeroStart, EveryServerSumsTheTrueIncrease, (uint32_t seed)) {
  std::mt19937 random(seed);
  FakeTarget target;
  target.families = {{kWorkloadFamily, {{"old", 1000}}}, {kCpuFamily, {{"cpu0", 2000}}}};
  // The first two are replicas behind one address. Only the third has failed scrapes.
  std::vector<FakePrometheus> servers = {{{.key = 0}}, {{.key = 0}}, {{.key = 1}}};
  const auto scrape_twice = [&] {
    for (size_t i = 0; i < 2 * servers.size(); ++i) {
      FakePrometheus& server = servers[i % servers.size()];
      server.ingest_values(target.scrape_values(&server.client));
    }
  };
  scrape_twice();

  double expected_increase = 0;
  for (int step = 0; step < 50; ++step) {
    const double delta = random() % 100;
    target.families[random() % 4 == 0 ? kCpuFamily : kWorkloadFamily].begin()->second += delta;
    target.families[kWorkloadFamily][std::to_string(random() % 30)] += delta;
    expected_increase += 2 * delta;

    const auto readable = target.families;
    if (random() % 8 == 0) target.families.erase(kWorkloadFamily);
    if (random() % 8 == 0) target.families[kCpuFamily].clear();
    target.is_reported = random() % 8 != 0;
    const size_t index = random() % (servers.size() + 1);
    const SeriesValues served =
        target.scrape_values(index < servers.size() ? &servers[index].client : nullptr);
    if (index == 2 && servers[2].consecutive_failures < 2 && random() % 4 == 0) {
      servers[2].client.reconnect();
      ++servers[2].consecutive_failures;
    } else if (index < servers.size()) {
      servers[index].ingest_values(served);
    } else if (target.is_reported) {
      for (const auto& [name, values] : target.families) {
        for (const auto& [id, value] : values) RC_ASSERT(served.at(id) == value);
      }
    }
    target.families = readable;
  }
  target.is_reported = true;
  scrape_twice();
  for (const FakePrometheus& server : servers) {
    RC_ASSERT(!server.has_seen_decrease);
    RC_ASSERT(server.increase == expected_increase);
  }
}

}  // namespace
}  // namespace hwperf
