#include <gmock/gmock.h>

#include "collectors/common_options.h"
#include "exporter/command_line.h"
#include "exporter/config/catalog.h"
#include "exporter/config/config_file.h"
#include "exporter/config/server_options.h"
#include "tests/fakes/fake_tree.h"

namespace hwperf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Config, EquivalentSyntaxesGiveTheSameSettings) {
  for (const char* text : {
           "event: [cycles, cs]\ncollect:\n  min-interval: 2s\n",
           "\xef\xbb\xbf"
           "event:\r\n- cycles\r\n\r\n- cs  \r\ncollect.min_interval: 2000ms",
           "---\n# Comment.\nEvent: [' cycles', \"cs\"]\nCOLLECT: {Min_Interval: 2 S}\nlog:\n...\n",
       }) {
    const Settings settings = parse_config(text, "c.yml");
    EXPECT_THAT(settings.get_list(options::kEvent), ElementsAre("cycles", "cs")) << text;
    EXPECT_EQ(settings.get_duration(options::kMinInterval), std::chrono::seconds(2)) << text;
  }
}

TEST(Config, AnErrorHasItsLineNumber) {
  const std::pair<std::string, std::string> cases[] = {
      {"log:\n  level: info\n  fromat: json",
       "c.yml:3: unknown key 'log.fromat'. Did you mean log.format?"},
      {"cpus: 0\n\ncpus: 1", "c.yml:3: 'cpus' is given twice"},
      {"workload: {limit: 0}", "c.yml:1: workload.limit: '0' is below 1"},
      {"cpus: [0, 1]", "expected one value"},
      {"log: debug", "expected keys"},
      {"process:\n- {name: a}", "c.yml:2: process: an entry takes"},
      {"cpus: 0\n---\ncpus: 1", "only one YAML document"},
      {"event: " + std::string(100'000, '['), "c.yml:1: "},
      {"cpus: 0\nlog:\n\tlevel: info\n\tformat: json", "line 3 is indented with a tab"},
      {"cpus: 0\nevent:\u00a0cs\nlog: {level: info}", "line 2 has a no-break space"},
      {"cpus: 0\revent: cs\r", "line 1 ends in CR alone"},
      {"# Comment.\rcpus: 0\r", "one comment; line 1 ends in CR alone"},
      {"```yaml\ncpus: 0\n```", "line 1 is a Markdown fence"},
      {"log: &a {level: *a}", "c.yml:1: this alias is recursive"},
  };
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { parse_config(test_case.first, "c.yml"); },
                ThrowsMessage<Error>(HasSubstr(test_case.second)));
  }
}

TEST(Config, FlagsOverrideTheFileAndAnOversizedFileIsRejected) {
  const FakeTree tree;
  tree.write("c.yml", "event: [cycles]\ncpus: 1\n");
  const Settings flags =
      parse_command_line({"--config.file", tree.path("c.yml"), "--event=cs", "--event=faults"})
          .invocation.settings;
  const Settings settings = load_settings(flags);
  EXPECT_THAT(settings.get_list(options::kEvent), ElementsAre("cs", "faults"));
  EXPECT_EQ(settings.get_text(options::kCpus), "1");

  tree.write("c.yml", std::string(300'000, '#'));
  EXPECT_THAT([&] { load_settings(flags); },
              ThrowsMessage<Error>(HasSubstr("larger than 256 KiB")));
}

TEST(Config, EveryFlagIsAKeyAndItsDefaultIsValid) {
  for (const Option* option : Catalog::instance().options()) {
    if (option->default_value.empty()) continue;
    const std::string text = fmt::format("{}: '{}'", option->name, option->default_value);
    EXPECT_TRUE(parse_config(text, "c.yml").is_set(*option)) << text;
  }
}

}  // namespace
}  // namespace hwperf
