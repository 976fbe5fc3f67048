#include <gtest/gtest.h>

#include "core/base/files.h"
#include "tests/fuzz/parsers.h"

namespace hwperf {
namespace {

// A file whose name starts with "good" must be accepted. The others are regression inputs.
TEST(FuzzCorpus, EveryInputAndItsPrefixesAreHandled) {
  for (const auto& [name, parser] : get_fuzzed_parsers()) {
    const std::string directory = HWPERF_FIXTURES "/../fuzz/corpus/" + name + "/";
    EXPECT_FALSE(list_directory(directory).empty()) << name;
    for (const std::string& file : list_directory(directory)) {
      const std::string input = read_file(directory + file).value();
      const bool is_accepted = parser(input);
      EXPECT_TRUE(is_accepted || !file.starts_with("good")) << name << "/" << file;
      for (size_t length = 0; length < input.size(); length += 1 + input.size() / 16)
        parser(input.substr(0, length));
    }
  }
}

}  // namespace
}  // namespace hwperf
