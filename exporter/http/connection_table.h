#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "exporter/http/connection.h"

namespace hwperf {

// The connections that wait, for their socket or in a WorkQueue. Not thread-safe.
class ConnectionTable {
 public:
  size_t get_size() const { return connections_.size(); }

  void insert(ConnectionPointer connection);

  // Null if the connection has expired or has been evicted.
  ConnectionPointer extract(uint64_t id);

  std::vector<ConnectionPointer> extract_expired(Time now);

  enum class Candidates { kAll, kNotIdle };

  // The connection to evict, or null: the one with the earliest deadline in the largest group of
  // one peer address and state. So a flood displaces only connections of its own address, and of
  // those only the ones in the state in which it stalls.
  ConnectionPointer extract_victim(Candidates candidates);

  // Time::max() if there is none.
  Time get_earliest_deadline() const;

 private:
  std::map<uint64_t, ConnectionPointer> connections_;
};

}  // namespace hwperf
