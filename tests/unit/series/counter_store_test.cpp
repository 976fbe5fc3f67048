#include "core/series/counter_store.h"

#include <gtest/gtest.h>

namespace hwperf {
namespace {

TEST(CounterStore, ATotalContinuesFromASourceThatStartsAgain) {
  CounterStore store;
  StoredCounter old_counter = store.get_counter("a");
  old_counter.update(10);
  EXPECT_EQ(old_counter.update(110), 100);
  StoredCounter new_counter = store.get_counter("a");
  EXPECT_EQ(new_counter.update(3), 100);
  EXPECT_EQ(old_counter.update(111), 101);
  EXPECT_EQ(new_counter.update(8), 106);
}

TEST(CounterStore, ACountMayWrapAround) {
  CounterStore store;
  StoredCounter counter = store.get_counter("a");
  counter.update(UINT64_MAX - 1);
  EXPECT_EQ(counter.update(3), 5);
}

TEST(CounterStore, AnObjectLastsWhileAnythingRefersToIt) {
  CounterStore store;
  auto object = store.get_or_create<int>("a", 1);
  EXPECT_EQ(*store.get_or_create<int>("a", 2), 1);
  EXPECT_EQ(*store.get_or_create<long>("a", 3), 3);
  object.reset();
  EXPECT_EQ(*store.get_or_create<int>("a", 4), 4);
}

}  // namespace
}  // namespace hwperf
