#include "exporter/commands/doctor/doctor.h"

#include <gmock/gmock.h>

namespace hwperf {
namespace {

TEST(Doctor, ANeededCapabilityThatIsLackingIsMissing) {
  constexpr PrivilegeNeeds kDefaults{.counts_cpus = true, .loads_bpf = true};
  struct Case {
    Privileges privileges;
    PrivilegeNeeds needs;
    std::string expected_remedy;  // Empty if nothing is missing.
  };
  const Case cases[] = {
      {{.paranoid = 2}, kDefaults, "use sudo, or grant CAP_PERFMON, CAP_BPF ("},
      {{.paranoid = 2, .root = true, .perfmon = true}, kDefaults, "grant CAP_BPF ("},
      {{.paranoid = 0, .root = true, .bpf = true}, kDefaults, "grant CAP_PERFMON ("},
      {{.paranoid = 3, .root = true, .perfmon = true, .bpf = true, .has_paranoid_patch = true},
       kDefaults,
       "grant CAP_SYS_ADMIN ("},
      {{.sys_admin = true},
       {.reads_processes = true},
       "use sudo, or grant CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH ("},
      {{.sys_admin = true, .is_in_user_namespace = true}, kDefaults, "run in the host's user"},
      {{.paranoid = 3, .perfmon = true, .bpf = true}, kDefaults, ""},
      {{.paranoid = 2, .sys_admin = true}, kDefaults, ""},
      {{.paranoid = 2, .perfmon = true}, {.counts_cpus = true}, ""},
      {{.paranoid = 0}, {.counts_cpus = true}, ""},
      {{.paranoid = 2, .is_in_user_namespace = true}, {}, ""}};
  for (const auto& [privileges, needs, expected_remedy] : cases) {
    const Diagnostic diagnostic = describe_privileges(privileges, needs)[1];
    EXPECT_EQ(diagnostic.state, expected_remedy.empty() ? Diagnostic::kOk : Diagnostic::kMissing)
        << diagnostic.detail;
    EXPECT_THAT(diagnostic.remedy, testing::StartsWith(expected_remedy));
  }
}

TEST(Doctor, TheSummarySaysWhatWorksAndWhatIsMissing) {
  constexpr auto kOk = Diagnostic::kOk;
  constexpr auto kMissing = Diagnostic::kMissing;
  const std::vector<Event> events = {{.name = "cycles", .kind = EventKind::kCore},
                                     {.name = "llc_misses", .kind = EventKind::kCore},
                                     {.name = "faults", .kind = EventKind::kSoftware}};
  EXPECT_EQ(format_doctor_summary(
                {{"collector pmu", {{kOk, "cycles"}, {kOk, "faults"}, {kMissing, "llc_misses"}}},
                 {"collector llc", {{kMissing, "llc_misses"}}},
                 {"collector workload", {{kMissing, "attribution"}, {kOk, "pod names"}}},
                 {"collector accelerator", {{kOk, "gpu0"}, {kMissing, "gpu1"}}}},
                events, true),
            "Works here: 1 of 2 hardware events, software events, accelerators (in part). "
            "Missing: counts by workload.");
  const std::vector<DoctorSection> denied = {
      {"collector pmu", {{kMissing, "faults"}}},
      {"collector accelerator", {{Diagnostic::kNote, "accelerators"}}}};
  EXPECT_EQ(format_doctor_summary(denied, events, true),
            "Works here: only `stat` on your own processes. Missing: software events.");
  EXPECT_EQ(format_doctor_summary(denied, events, false),
            "Works here: nothing. Missing: software events.");
  EXPECT_EQ(format_doctor_summary(
                {{"collector process", {{kOk, "attribution"}}}}, events, true,
                list_missing_capability_names({.root = true}, {.reads_processes = true})),
            "Works here: counts by process. Missing: CAP_SYS_PTRACE.");
  EXPECT_THAT(format_doctor_summary({{"web config", {{kMissing, "web.yml"}}}}, events, true),
              testing::HasSubstr("does not start"));
}

}  // namespace
}  // namespace hwperf
