#include "exporter/security/hello_retry.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>

namespace hwperf {
namespace {

using namespace std::string_literals;

// X25519MLKEM768, X25519, P-256 and P-384, and key shares for the first two, as Go sends them.
const std::string kSupportedGroups = "\0\x08\x11\xec\0\x1d\0\x17\0\x18"s;
const std::string kKeyShares = "\0\x0d\x11\xec\0\x04\0\x17\0\0\0\x1d\0\x01z"s;

TEST(HelloRetry, SelectsAnAllowedCurveWithoutAKeyShare) {
  EXPECT_EQ(select_retry_curve("", kSupportedGroups, kKeyShares), "P-256");
  EXPECT_EQ(select_retry_curve("X25519:P-521:P-384", kSupportedGroups, kKeyShares), "P-384");
}

TEST(HelloRetry, SelectsNoCurveWhereARetryIsImpossible) {
  EXPECT_EQ(select_retry_curve("X25519:P-521", kSupportedGroups, kKeyShares), "");
  EXPECT_EQ(select_retry_curve("", "\0\x02\0\x1d"s, kKeyShares), "");
  EXPECT_EQ(select_retry_curve("", kSupportedGroups, ""), "");
}

RC_GTEST_PROP(HelloRetry, SelectsOnlyAnAllowedCurveForAnyInput,
              (const std::string& further_groups, const std::string& key_share)) {
  const auto curve = select_retry_curve("P-384", kSupportedGroups + further_groups, key_share);
  RC_ASSERT(curve.empty() || curve == "P-384");
}

}  // namespace
}  // namespace hwperf
