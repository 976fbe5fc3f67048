#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "core/base/clock.h"

namespace hwperf {

// A series older than this is never served at its initial value, so that rate() cannot attribute
// more than this much history to one scrape interval. It is twice Prometheus's lookback delta.
constexpr Duration kMaxNewSeriesAge = std::chrono::minutes(10);

// A client that stores samples, such as a Prometheus server.
struct ScrapeClient {
  uint64_t key = 0;                      // Replicas behind one address may share it.
  std::weak_ptr<const void> connection;  // Expires when the TCP connection closes.
};

// The scrapes of one client key. For each family it yields a watermark: the time of the latest
// scrape that included the family and that every replica is known to have received. A watermark
// never decreases, so a series that was served at its true value never returns to its initial one.
class ClientHistory {
 public:
  // An open connection without a scrape for this long is no longer taken for a replica.
  static constexpr Duration kReplicaTimeout = std::chrono::minutes(2);
  // How many consecutive scrapes of a keep-alive client may fail without its missing a start.
  static constexpr int kMaxRetries = 3;

  explicit ClientHistory(Time now) : first_scrape_(now), last_scrape_(now) {}

  void record_scrape(const std::weak_ptr<const void>& connection, Time now);

  // Records that the last scrape includes a family, and returns the family's watermark.
  Time record_family(uint64_t name_hash);

  Time get_first_scrape() const { return first_scrape_; }
  Time get_last_scrape() const { return last_scrape_; }

 private:
  struct Connection {
    std::weak_ptr<const void> handle;
    Time last_scrape;
    std::unordered_map<uint64_t, Time> last_included;  // By the family's name_hash.
  };
  struct FamilyCursor {
    Time watermark;
    Time last_included;  // On any connection.
  };

  void erase_stale_families();

  Time first_scrape_;
  Time last_scrape_;
  // Positive for a client that is known to use keep-alive: how many more new connections count as
  // retries of a failed scrape.
  int remaining_retries_ = 0;
  std::vector<Connection> connections_;                  // The last scrape's is at the back.
  std::unordered_map<uint64_t, FamilyCursor> families_;  // By name_hash.
};

// The histories of at most kMaxClients keys. A key expires kMaxNewSeriesAge after its last scrape.
class ClientTable {
 public:
  static constexpr size_t kMaxClients = 64;

  // Returns null if the table is full: evicting would make every client lose its history in turn.
  ClientHistory* record_scrape(const ScrapeClient& client, Time now);

 private:
  std::map<uint64_t, ClientHistory> histories_;
};

}  // namespace hwperf
