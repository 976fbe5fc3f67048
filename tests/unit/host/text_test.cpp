#include "core/base/text.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace hwperf {
namespace {

TEST(Text, EscapesOnlyControlCharactersAndInvalidUtf8) {
  EXPECT_EQ(escape_unprintable("naïve 日本"), "naïve 日本");
  EXPECT_EQ(escape_unprintable("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  // A C1 control, an overlong slash, and a surrogate.
  EXPECT_EQ(escape_unprintable("\xc2\x9b \xc0\xaf \xed\xa0\x80"),
            "\\xc2\\x9b \\xc0\\xaf \\xed\\xa0\\x80");
}

TEST(Text, Utf8LengthIsThatOfTheFirstCodePoint) {
  EXPECT_EQ(get_utf8_length("é\xff"), 2U);
  EXPECT_EQ(get_utf8_length("日本"), 3U);
  EXPECT_EQ(get_utf8_length("\xf4\x8f\xbf\xbfx"), 4U);
  // Truncated, a continuation byte, and past U+10FFFF.
  for (const char* invalid : {"\xe6\x97", "\x80x", "\xf4\x90\x80\x80"}) {
    EXPECT_EQ(get_utf8_length(invalid), 0U);
  }
}

RC_GTEST_PROP(Text, EscapingIsIdempotent, (const std::string& bytes)) {
  RC_ASSERT(escape_unprintable(escape_unprintable(bytes)) == escape_unprintable(bytes));
}

TEST(Text, SuggestsTheClosestWords) {
  EXPECT_EQ(format_suggestions("CYCELS", {"cycles", "branches"}), " Did you mean cycles?");
  EXPECT_EQ(format_suggestions("xyzzy", {"cycles", "branches"}), "");
}

TEST(Text, ParsesOnlyCompleteIntegersInRange) {
  EXPECT_EQ(parse_c_integer("0x81"), 129);
  EXPECT_EQ(parse_c_integer("0201"), 129);
  for (const char* invalid : {"", "0x", "12a", "-1", "18446744073709551616"})
    EXPECT_FALSE(parse_c_integer(invalid)) << invalid;
}

}  // namespace
}  // namespace hwperf
