#include "core/base/label_value.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace hwperf {
namespace {

TEST(LabelValue, AShortValidNameIsUnchanged) {
  for (const std::string& name :
       {std::string("/a\\x2db/é"), std::string(kMaxLabelValueBytes, 'x')}) {
    EXPECT_EQ(make_label_value(name), name);
  }
}

RC_GTEST_PROP(LabelValue, LongNamesThatDifferInTheMiddleStayDistinctAndValid,
              (const std::string& prefix, const std::string& suffix)) {
  std::string padding;
  while (padding.size() < kMaxLabelValueBytes) padding += "€";
  const std::string first = make_label_value(prefix + padding + "1" + padding + suffix);
  RC_ASSERT(first != make_label_value(prefix + padding + "2" + padding + suffix));
  RC_ASSERT(first.size() <= kMaxLabelValueBytes);
  RC_ASSERT(first == escape_invalid_utf8(first));
}

}  // namespace
}  // namespace hwperf
