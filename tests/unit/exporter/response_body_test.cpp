#include "exporter/scrape/response_body.h"

#include <gtest/gtest.h>

namespace hwperf {
namespace {

using namespace std::chrono_literals;

class FullBodyPool : public testing::Test {
 protected:
  const Time start_ = Time() + 1h;
  BodyPool pool_;
  std::shared_ptr<ResponseBody> older_ =
      pool_.add_body(std::string(BodyPool::kMaxBytes, 'a'), start_);
  std::shared_ptr<ResponseBody> newer_ = pool_.add_body("b", start_);
};

TEST_F(FullBodyPool, AdmitsABodyOnceAnotherIsReleased) {
  EXPECT_FALSE(pool_.reclaim_capacity(start_));
  newer_.reset();
  EXPECT_TRUE(pool_.reclaim_capacity(start_));
  EXPECT_NE(older_->read_text(), nullptr);
}

TEST_F(FullBodyPool, DiscardsOnlyAsManyIdleBodiesAsNecessary) {
  EXPECT_TRUE(pool_.reclaim_capacity(start_ + ResponseBody::kMaxIdleTime));
  EXPECT_EQ(older_->read_text(), nullptr);
  EXPECT_FALSE(older_->restart_transfer(start_));
  EXPECT_NE(newer_->read_text(), nullptr);
}

TEST_F(FullBodyPool, KeepsProgressingBodiesUntilTheTransferTimeout) {
  for (Duration elapsed = 0s; elapsed <= ResponseBody::kMaxTransferTime; elapsed += 500ms) {
    ASSERT_NE(older_->read_text(start_ + elapsed), nullptr);
    ASSERT_NE(newer_->read_text(start_ + elapsed), nullptr);
    EXPECT_EQ(pool_.reclaim_capacity(start_ + elapsed), elapsed == ResponseBody::kMaxTransferTime);
  }
}

TEST(BodyPool, NeverDiscardsBelowItsLimit) {
  BodyPool pool;
  std::vector<std::shared_ptr<ResponseBody>> bodies(64);
  for (auto& body : bodies) body = pool.add_body("small", Time());
  EXPECT_TRUE(pool.reclaim_capacity(Time() + 1h));
  for (const auto& body : bodies) EXPECT_NE(body->read_text(), nullptr);
}

}  // namespace
}  // namespace hwperf
