#include "exporter/http/connection_table.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

namespace hwperf {
namespace {

using Candidates = ConnectionTable::Candidates;

// The deadline is `id` seconds.
void insert_connection(ConnectionTable& table, uint64_t id, const std::string& address,
                       Connection::State state = Connection::State::kReading) {
  table.insert(std::make_shared<Connection>(
      Connection{id, Stream(Fd()), address, state, Time(std::chrono::seconds(id))}));
}

TEST(ConnectionTable, ExpiresConnectionsAtTheirDeadlines) {
  ConnectionTable table;
  EXPECT_EQ(table.get_earliest_deadline(), Time::max());
  for (const uint64_t id : {3, 1, 2}) insert_connection(table, id, "a");
  EXPECT_EQ(table.extract_expired(Time(std::chrono::seconds(2))).size(), 2);
  EXPECT_EQ(table.get_earliest_deadline(), Time(std::chrono::seconds(3)));
  EXPECT_EQ(table.extract(2), nullptr);
  EXPECT_EQ(table.extract(3)->id, 3);
}

TEST(ConnectionTable, AFloodDisplacesOnlyConnectionsInItsOwnState) {
  using enum Connection::State;
  for (const auto& [single, flood] :
       {std::pair(kIdle, kReading), std::pair(kReading, kIdle), std::pair(kHandshake, kAccepted)}) {
    ConnectionTable table;
    insert_connection(table, 1, "a", single);
    insert_connection(table, 2, "a", flood);
    insert_connection(table, 3, "a", flood);
    EXPECT_EQ(table.extract_victim(Candidates::kAll)->id, 2);
  }
}

TEST(ConnectionTable, IdleConnectionsCanBeExcludedFromEviction) {
  ConnectionTable table;
  insert_connection(table, 1, "a", Connection::State::kIdle);
  EXPECT_EQ(table.extract_victim(Candidates::kNotIdle), nullptr);
}

RC_GTEST_PROP(ConnectionTable, TheVictimIsTheOldestOfTheAddressesWithTheMost, ()) {
  const auto addresses = *rc::gen::nonEmpty(
      rc::gen::container<std::vector<std::string>>(rc::gen::element<std::string>("a", "b", "c")));
  ConnectionTable table;
  for (size_t id = 0; id < addresses.size(); ++id) insert_connection(table, id, addresses[id]);
  const auto expected = std::ranges::max_element(addresses, {}, [&](const std::string& address) {
    return std::ranges::count(addresses, address);
  });
  RC_ASSERT(table.extract_victim(Candidates::kAll)->id ==
            static_cast<uint64_t>(expected - addresses.begin()));
}

}  // namespace
}  // namespace hwperf
