#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "collectors/common_options.h"
#include "exporter/config/config_file.h"
#include "exporter/config/yaml_file.h"

namespace hwperf {
namespace {

std::string repeat_text(std::string_view text, size_t count) {
  std::string result;
  for (size_t i = 0; i < count; ++i) result += text;
  return result;
}

// Empty if `text` is accepted.
template <auto Parse>
std::string find_parse_error(const std::string& text) {
  try {
    Parse(text, "f.yml");
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST(YamlLimits, ApplyToTheExpandedDocument) {
  std::string doubling = "- &a0 []\n";
  for (int i = 1; i < 9; ++i) {
    doubling += fmt::format("- &a{} [{}]\n", i, repeat_text(fmt::format("*a{},", i - 1), 10));
  }
  const std::pair<std::string, std::string> cases[] = {
      {"[&a " + std::string(1000, 'a') + repeat_text(",*a", 300) + "]",
       "f.yml:1: larger than 256 KiB with its aliases expanded"},
      {doubling, "f.yml:7: larger than 256 KiB with its aliases expanded"},
      {"[&a " + std::string(100'000, 'a') + ",*a," + std::string(100'000, 'b') + "]", "256 KiB"},
      {"a: 1\nb: &b [[*b]]", "f.yml:2: this alias is recursive"},
      {"&a {*a : 1}", "recursive"},
      {"[*a]", "anchor is not defined"}};
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(find_parse_error<parse_yaml>(text), testing::HasSubstr(message));
  }
}

RC_GTEST_PROP(YamlLimits, AnAliasHasTheDepthOfItsAnchor, ()) {
  const size_t anchor_depth = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, 16));
  const size_t alias_depth = *rc::gen::resize(100, rc::gen::inRange<size_t>(0, 16));
  const auto nest = [](const std::string& text, size_t depth) {
    return std::string(depth, '[') + text + std::string(depth, ']');
  };
  const std::string text =
      fmt::format("[&a {}, {}]", nest("x", anchor_depth), nest("*a", alias_depth));
  RC_ASSERT(find_parse_error<parse_yaml>(text) ==
            (1 + anchor_depth + alias_depth > 16 ? "f.yml:1: nested deeper than 16 levels" : ""));
}

TEST(YamlLimits, AliasesWithinTheLimitsWork) {
  const Settings settings =
      parse_config("workload: {include: &list [a, b], match: *list}\ncpus: &none\nlog: *none", "f");
  EXPECT_THAT(settings.get_list(options::kWorkloadMatch), testing::ElementsAre("a", "b"));
}

TEST(YamlLimits, BoundTheLengthOfAListAndTheSizeOfItsRegularExpressions) {
  const std::string pattern = repeat_text("a{1000}", 20);
  for (const std::string& start :
       {"workload.exclude: [&a '" + pattern + "'", "process: [&a 'name=" + pattern + "'"}) {
    EXPECT_EQ(find_parse_error<parse_config>(start + "]"), "");
    EXPECT_THAT(find_parse_error<parse_config>(start + repeat_text(",*a", 1000) + "]"),
                testing::HasSubstr("compile to more than 500000 instructions"));
  }
  EXPECT_THAT(find_parse_error<parse_config>("path.podman-root: [" + repeat_text("a,", 4097) + "]"),
              testing::HasSubstr("path.podman-root: more than 4096 values"));
}

}  // namespace
}  // namespace hwperf
