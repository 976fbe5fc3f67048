#include "exporter/http/connection_table.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace hwperf {

void ConnectionTable::insert(ConnectionPointer connection) {
  const uint64_t id = connection->id;
  connections_.emplace(id, std::move(connection));
}

ConnectionPointer ConnectionTable::extract(uint64_t id) {
  const auto node = connections_.extract(id);
  return node ? std::move(node.mapped()) : nullptr;
}

std::vector<ConnectionPointer> ConnectionTable::extract_expired(Time now) {
  std::vector<ConnectionPointer> expired;
  for (const auto& [id, connection] : connections_) {
    if (connection->deadline <= now) expired.push_back(connection);
  }
  for (const ConnectionPointer& connection : expired) connections_.erase(connection->id);
  return expired;
}

ConnectionPointer ConnectionTable::extract_victim(Candidates candidates) {
  struct Group {
    size_t size = 0;
    const Connection* earliest = nullptr;
  };
  std::map<std::pair<Connection::State, std::string_view>, Group> groups;
  Group largest;
  for (const auto& [id, connection] : connections_) {
    if (connection->state == Connection::State::kIdle && candidates == Candidates::kNotIdle)
      continue;
    Group& group = groups[{connection->state, connection->peer_address}];
    if (++group.size == 1 || connection->deadline < group.earliest->deadline) {
      group.earliest = connection.get();
    }
    if (largest.earliest == nullptr || group.size > largest.size ||
        (group.size == largest.size && group.earliest->deadline < largest.earliest->deadline)) {
      largest = group;
    }
  }
  return largest.earliest == nullptr ? nullptr : extract(largest.earliest->id);
}

Time ConnectionTable::get_earliest_deadline() const {
  Time earliest = Time::max();
  for (const auto& [id, connection] : connections_) {
    earliest = std::min(earliest, connection->deadline);
  }
  return earliest;
}

}  // namespace hwperf
