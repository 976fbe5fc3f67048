#include "exporter/command_line.h"

#include <gmock/gmock.h>
#include <wordexp.h>

#include "collectors/accelerator/allocation/allocation_poller.h"
#include "collectors/common_options.h"
#include "collectors/workload_naming.h"
#include "exporter/config/catalog.h"
#include "exporter/config/config_file.h"
#include "exporter/config/server_options.h"
#include "tests/fakes/fake_tree.h"

namespace hwperf {
namespace {

using Arguments = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Settings parse_flags(Arguments arguments) {
  return parse_command_line(std::move(arguments)).invocation.settings;
}

void expect_empty_value_is_none(const std::string& command, const Option& option) {
  const std::string flag = fmt::format("--{}", option.name);
  std::vector<Arguments> spellings = {{flag + "="}, {flag + "= "}};
  if (option.kind != Option::kSwitch) {
    spellings.push_back({flag, ""});
    if (!option.alias.empty()) spellings.push_back({std::string(option.alias), ""});
  }
  const Option& next = &option == &options::kCpus ? options::kWorkloadDepth : options::kCpus;
  for (Arguments arguments : spellings) {
    arguments.insert(arguments.begin(), command);
    arguments.push_back(fmt::format("--{}=1", next.name));
    SCOPED_TRACE(testing::PrintToString(arguments));
    const Settings settings = parse_flags(arguments);
    EXPECT_FALSE(settings.is_set(option));
    EXPECT_EQ(settings.get_text(option), option.empty_disables ? "" : option.default_value);
    EXPECT_EQ(settings.get_text(next), "1");
  }
}

TEST(CommandLine, AnEmptyValueIsNoneForEveryOptionAndCommand) {
  for (const Option* option : Catalog::instance().options()) {
    expect_empty_value_is_none("", *option);
  }
  for (const CommandSpec& command : list_commands()) {
    for (const Option* option : command.options) {
      expect_empty_value_is_none(std::string(command.name), *option);
    }
  }
}

TEST(CommandLine, AnEmptyValueReplacesAnEarlierOneAndTheFilesButAddsNothingToAList) {
  Settings settings = parse_config("{cpus: 1, event: [cs], log.level: warn}", "c.yml");
  settings.override_with(parse_flags({"--cpus=2", "--cpus=", "--event=", "--log.level", "",
                                      "--workload.exclude=a", "--workload.exclude="}));
  EXPECT_EQ(settings.get_text(options::kCpus), "");
  EXPECT_THAT(settings.get_list(options::kEvent), ElementsAre("default"));
  EXPECT_EQ(settings.get_text(options::kLogLevel), "info");
  EXPECT_THAT(settings.get_list(options::kWorkloadExclude), ElementsAre("a"));

  const Invocation stat =
      parse_command_line({"stat", "-x,", "-x", "", "-p", "", "ls", ""}).invocation;
  EXPECT_THAT(stat.ordered_flags, IsEmpty());
  EXPECT_THAT(stat.arguments, ElementsAre("ls", ""));
}

TEST(CommandLine, AnEmptyValueDoesNotRemoveTheWebConfigOfTheFile) {
  const FakeTree tree;
  tree.write("c.yml", "web.config.file: web.yml");
  const auto load_web_config_path = [&](const std::string& flag) {
    return load_settings(parse_flags({"--config.file=" + tree.path("c.yml"), flag}))
        .get_text(options::kWebConfigFile);
  };
  EXPECT_EQ(load_web_config_path("--cpus="), "web.yml");
  EXPECT_EQ(load_web_config_path("--web.config.file=other.yml"), "other.yml");
  EXPECT_THAT([&] { load_web_config_path("--web.config.file="); },
              testing::ThrowsMessage<Error>(HasSubstr("the TLS and passwords of web.yml")));
}

TEST(CommandLine, AListenAddressKeyWithoutAValueDoesNotOpenEveryInterface) {
  for (const char* text :
       {"web.listen-address:", "web.listen-address: ''", "web.listen-address: [~]"}) {
    EXPECT_THAT(parse_config(text, "c.yml").get_list(options::kListenAddress), IsEmpty()) << text;
  }
}

TEST(CommandLine, ASwitchTakesAValueOnlyAfterAnEqualsSign) {
  for (const auto& [flag, expected] : {std::pair("--collector.disable-defaults", true),
                                       {"--collector.disable-defaults=False", false},
                                       {"--no-collector.disable-defaults", false},
                                       {"--no-collector.disable-defaults=false", true}}) {
    const CommandLine command_line = parse_command_line({flag, "", "doctor"});
    EXPECT_EQ(command_line.invocation.settings.is_on(options::kDisableDefaults), expected) << flag;
    EXPECT_TRUE(command_line.command) << flag;
  }
}

TEST(CommandLine, NamesTheCauseOfAnError) {
  const std::pair<Arguments, std::string> cases[] = {
      {{"--web.config.file", "--cpus=1"},
       "--web.config.file needs a value, but '--cpus=1' follows"},
      {{"stat", "-o", "-a"}, "-o needs a value, but '-a' follows"},
      {{"--web.config.file=web.yml", "--web.config.file="}, "the TLS and passwords of web.yml"},
      {{"-event=cycles"}, "unknown flag '-event'. Write --event, with two dashes."},
      {{"-version"}, "Write --version"},
      {{"--cpus"}, "--cpus needs a value"},
      {{"--collector.llc=maybe"}, "--collector.llc: 'maybe' is neither true nor false"},
      {{"--no-collector.lcc"}, "Did you mean --no-collector.llc"},
      {{"--verify", "doctor"}, "must follow a command that takes it, such as `doctor`"},
      {{"--json", "doctor"}, "must follow a command that takes it"},
      {{"doctor", "list"}, "unexpected argument 'list'"},
      {{"--", "doctor"}, "unexpected argument 'doctor'"},
      {{"--path.rootfs=/nonexistent"}, "--path.rootfs: nothing is mounted at '/nonexistent'"},
      {{"--path.udev.data=/run/udev", "--no-collector.wifi", "--collector.textfile.directory", "d",
        "--collector.perf", "--collector.perf.cpus=0"},
       "node_exporter that do not apply to this exporter: --path.udev.data, --no-collector.wifi, "
       "--collector.textfile.directory, --collector.perf (use --collector.pmu), "
       "--collector.perf.cpus (use --cpus)"}};
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { parse_command_line(test_case.first); },
                testing::ThrowsMessage<Error>(HasSubstr(test_case.second)));
  }
}

TEST(CommandLine, RootfsMovesTheDefaultPathsExceptProcfsAndSysfs) {
  const FakeTree tree;
  tree.write("etc/hostname", "");
  Settings settings = parse_config("path: {docker-root: /docker}", "c.yml");
  settings.override_with(parse_flags({"--path.rootfs=" + tree.path("")}));
  const Paths paths = options::get_paths(settings);
  EXPECT_EQ(paths.procfs, "/proc");
  EXPECT_EQ(paths.sysfs, "/sys");
  EXPECT_EQ(paths.cgroupfs, tree.path("sys/fs/cgroup"));
  EXPECT_EQ(paths.container_logs, tree.path("var/log/containers"));
  EXPECT_EQ(settings.get_text(accelerator::kPodResourcesSocket),
            tree.path("var/lib/kubelet/pod-resources/kubelet.sock"));
  const auto has_directory = [](const std::string& path) {
    return testing::Field(&NameSource::directory, path);
  };
  EXPECT_THAT(
      get_engine_sources(settings),
      ElementsAre(has_directory("/docker/containers"),
                  has_directory(tree.path("var/lib/containers/storage/overlay-containers"))));
  EXPECT_THAT(get_engine_sources(parse_config("path: {docker-root: '', podman-root: []}", "c.yml")),
              IsEmpty());
}

TEST(Help, OpensWithTheCommandsAndFitsInEightyColumns) {
  const std::string text = parse_command_line({"--help-long"}).help_text;
  EXPECT_THAT(text, testing::StartsWith(parse_command_line({"-h"}).help_text));
  EXPECT_THAT(text, testing::StartsWith("hwperf_exporter is a Prometheus exporter"));
  EXPECT_LT(text.find("\n  doctor "), text.find("\n  --"));
  EXPECT_THAT(text, testing::Not(HasSubstr("accelerator-worker")));
  for (const std::string_view line : split(text, '\n')) EXPECT_LE(line.size(), 80U) << line;
  for (const Option* option : Catalog::instance().options()) {
    EXPECT_THAT(text, HasSubstr(std::string(option->name)));
  }
}

TEST(Help, EveryCommandHasExamplesThatParse) {
  for (const CommandSpec& command : list_commands()) {
    if (command.hidden) continue;
    const std::string text = parse_command_line({std::string(command.name), "--help"}).help_text;
    EXPECT_THAT(command.examples, testing::Not(IsEmpty())) << command.name;
    for (const Example& example : command.examples) {
      const std::string line(trim(fmt::format("{} {}", command.name, example.arguments)));
      EXPECT_THAT(text, HasSubstr("\n    hwperf_exporter " + line + "\n"));
      wordexp_t words{};
      ASSERT_EQ(::wordexp(line.c_str(), &words, WRDE_NOCMD), 0) << line;
      const Arguments arguments(words.we_wordv, words.we_wordv + words.we_wordc);
      ::wordfree(&words);
      EXPECT_NO_THROW(parse_command_line(arguments)) << line;
    }
  }
}

}  // namespace
}  // namespace hwperf
