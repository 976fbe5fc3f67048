#include "exporter/scrape/client_table.h"

#include <algorithm>

namespace hwperf {

void ClientHistory::record_scrape(const std::weak_ptr<const void>& connection, Time now) {
  std::erase_if(connections_, [&](const Connection& known) {
    return known.handle.expired() || now - known.last_scrape > kReplicaTimeout;
  });
  const auto current = std::find_if(
      connections_.begin(), connections_.end(),
      [&](const Connection& known) { return known.handle.lock() == connection.lock(); });

  // A request acknowledges the earlier responses on its connection. A keep-alive client reconnects
  // after a failed scrape, so its new connection acknowledges nothing. For any other client, all
  // earlier responses count as received.
  if (current != connections_.end()) {
    std::rotate(current, current + 1, connections_.end());
    remaining_retries_ = kMaxRetries;
  } else if (remaining_retries_ > 0) {
    connections_.push_back({connection});
    --remaining_retries_;
  } else {
    Connection& added = connections_.emplace_back(Connection{connection});
    for (const auto& [name_hash, cursor] : families_)
      added.last_included[name_hash] = cursor.last_included;
  }
  connections_.back().last_scrape = last_scrape_ = now;
}

Time ClientHistory::record_family(uint64_t name_hash) {
  const auto [entry, is_new] = families_.try_emplace(name_hash, FamilyCursor{first_scrape_});
  FamilyCursor& cursor = entry->second;
  // Each open connection may be another replica.
  Time received = Time::max();
  for (Connection& known : connections_)
    received = std::min(received, known.last_included[name_hash]);
  cursor.watermark = std::max(cursor.watermark, received);
  cursor.last_included = connections_.back().last_included[name_hash] = last_scrape_;
  if (is_new) erase_stale_families();
  return cursor.watermark;
}

void ClientHistory::erase_stale_families() {
  std::erase_if(families_, [&](const auto& entry) {
    if (last_scrape_ - entry.second.last_included <= kMaxNewSeriesAge) return false;
    for (Connection& known : connections_) known.last_included.erase(entry.first);
    return true;
  });
}

ClientHistory* ClientTable::record_scrape(const ScrapeClient& client, Time now) {
  std::erase_if(histories_, [&](const auto& entry) {
    return now - entry.second.get_last_scrape() > kMaxNewSeriesAge;
  });
  if (histories_.size() == kMaxClients && !histories_.contains(client.key)) return nullptr;
  ClientHistory& history = histories_.try_emplace(client.key, now).first->second;
  history.record_scrape(client.connection, now);
  return &history;
}

}  // namespace hwperf
