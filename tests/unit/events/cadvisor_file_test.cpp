#include "core/events/cadvisor_file.h"

#include "tests/unit/events/resolver_helpers.h"

namespace hwperf::events_test {
namespace {

std::vector<EventGroup> parse_events(std::string_view json) {
  return parse_cadvisor_events(make_resolver("sapphire_rapids"), json);
}

TEST(CadvisorFile, GroupsCustomEventsAndUncore) {
  const auto groups =
      read_cadvisor_file(make_resolver("sapphire_rapids"), HWPERF_FIXTURES "/cadvisor_events.json");
  ASSERT_EQ(format_names(groups),
            "page_faults my_switches {cycles,offcore_reads} {uncore_imc_reads,uncore_imc_writes} "
            "first_cha_ticks");
  EXPECT_EQ(groups[1][0].encodings.at(0), (Encoding{"software", 1, 3}));
  EXPECT_EQ(groups[2][1].encodings.at(0), (Encoding{"cpu", 4, 0x12a, 0x10001}));
  EXPECT_EQ(format_codes(groups[3][0]), "cf05,cf05") << "commands on every box, as in cAdvisor";
  EXPECT_THAT(
      groups[4][0].encodings,
      ElementsAre(Encoding{.pmu = "uncore_cha_0", .type = 103, .config = 1, .cpus = {0, 4}}));
}

TEST(CadvisorFile, ACustomEventOverridesANameAndCountsOnlyIfListed) {
  const auto groups = parse_events(R"({"core": {"events": ["branches"], "custom_events": [
      {"name": "branches", "type": 4, "config": ["017"]},
      {"name": "unused", "type": 4, "config": ["1"]}]}})");
  ASSERT_EQ(format_names(groups), "branches");
  EXPECT_EQ(format_codes(groups[0][0]), "f");
}

TEST(CadvisorFile, AStalePmuTypeDoesNotMatchAnotherKindOfPmu) {
  for (const int type : {1, 4, 100, 999}) {
    const auto groups = parse_events(fmt::format(
        R"({{"uncore": {{"events": ["a"], "custom_events": [{{"name": "a", "type": {}, "config": ["0"]}}]}}}})",
        type));
    EXPECT_EQ(format_codes(groups.at(0).at(0)), "no_pmu") << type;
  }
}

TEST(CadvisorFile, AcceptsBomCrlfAndAnyKeyCase) {
  EXPECT_EQ(
      format_names(parse_events("\xef\xbb\xbf\r\n{\"Core\": {\"EVENTS\": [\" Cycles \"],\r\n"
                                "\"custom_events\": null, \"note\": 1}, \"uncore\": {}}\r\n")),
      "cycles");
}

TEST(CadvisorFile, InvalidInputGivesASpecificError) {
  const auto core = [](const std::string& members) { return R"({"core": {)" + members + "}}"; };
  const auto custom = [&](const std::string& members) {
    return core(R"("events": ["a"], "custom_events": [{"name": "a", )" + members + "}]");
  };
  std::string many = R"("cs")";
  for (int i = 0; i < 512; ++i) many += R"(,"cs")";
  const std::pair<std::string, std::string> cases[] = {
      {"", "not JSON"},
      {"{\n\"core\": {,}}", "line 2"},
      {"[]", "names no events"},
      {core(R"("events": [])"), "names no events"},
      {core(R"("events": "cycles")"), "must be a list"},
      {core(R"("events": [1])"), "needs a name"},
      {core(R"("events": ["cyles"])"), "Did you mean cycles"},
      {core(R"("events": [)" + many + "]"), "the limit is 512"},
      {core(R"("events": )" + std::string(20000, '[') + std::string(20000, ']')), "nested deeper"},
      {custom(R"("config": [])"), "one to three config values"},
      {custom(R"("config": ["81d0"])"), "has '81d0' where an integer"},
      {custom(R"("config": ["1"], "type": -1)"), "has '-1' where"},
      {R"({"uncore": {"events": ["a"], "custom_events": [{"name": "a", "config": ["1"]}]}})",
       "needs a type, or a prefix"}};
  for (const auto& test_case : cases) {
    EXPECT_THAT(catch_error_message([&] { parse_events(test_case.first); }),
                HasSubstr(test_case.second));
  }
  const auto read = [](const char* path) {
    return catch_error_message([&] { read_cadvisor_file(make_resolver("virtual"), path); });
  };
  EXPECT_THAT(read("/dev/zero"), HasSubstr("larger than 256 KiB"));
  EXPECT_THAT(read("/no/such.json"), HasSubstr("cannot read /no/such.json"));
}

}  // namespace
}  // namespace hwperf::events_test
