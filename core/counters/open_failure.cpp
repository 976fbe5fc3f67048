#include "core/counters/open_failure.h"

#include <linux/capability.h>

#include <cerrno>

#include "core/base/text.h"

namespace hwperf {
namespace {

// `version` is as in `uname -v`: "#1 SMP Debian 6.1.4-1 (2023-01-07)", or for Ubuntu
// "#100-Ubuntu SMP Tue Jan 13 16:40:06 UTC 2026". Ubuntu's patch accepts CAP_PERFMON since 2026.
bool detect_paranoid_patch(std::string_view version) {
  if (version.find("Ubuntu") == version.npos) return version.find("Debian") != version.npos;
  return parse_number<int>(version.substr(version.rfind(' ') + 1)).value_or(0) < 2026;
}

UnavailableReason explain_access_denial(int error, PerfTarget target,
                                        const Privileges& privileges) {
  const int paranoid = privileges.paranoid.value_or(2);
  if (error == EPERM && privileges.seccomp) {
    return {"seccomp", "a seccomp filter denies perf_event_open",
            "add CAP_PERFMON to the container (older Podman and CRI-O also need CAP_SYS_ADMIN), "
            "or use a profile that allows the call"};
  }
  const bool may_need_sys_admin = paranoid >= 3 && !privileges.sys_admin;
  if (may_need_sys_admin && privileges.has_paranoid_patch) {
    return {"paranoid",
            fmt::format("kernel.perf_event_paranoid is {}, where Debian, and Ubuntu kernels before "
                        "2026, require CAP_SYS_ADMIN and CAP_PERFMON is not enough",
                        paranoid),
            "grant CAP_SYS_ADMIN (in the Helm chart: sysAdmin=true), or set "
            "kernel.perf_event_paranoid=2 and grant CAP_PERFMON"};
  }
  if (privileges.perfmon || privileges.sys_admin) {
    std::string remedy =
        "run in the host's user namespace, and check SELinux, AppArmor and kernel lockdown";
    if (may_need_sys_admin) {
      remedy += fmt::format(
          "; only a kernel derived from Debian's needs CAP_SYS_ADMIN at "
          "kernel.perf_event_paranoid={}",
          paranoid);
    }
    return {"permission", "the kernel denies access although the process has the capability",
            remedy};
  }
  if (target.pid >= 0) {
    return {
        "permission",
        fmt::format("at kernel.perf_event_paranoid={} this user may count {} {}its own processes",
                    paranoid, paranoid >= 3 ? "at most" : "only",
                    paranoid >= 2 ? "the user space of " : ""),
        "run as root or with CAP_PERFMON"};
  }
  const std::string detail =
      fmt::format("counting per CPU needs CAP_PERFMON at kernel.perf_event_paranoid={}", paranoid);
  if (!privileges.root && privileges.perfmon_in_bounding_set) {
    return {"permission",
            detail + ", and a user other than root gets it only from file or ambient capabilities",
            "run as root, or `setcap cap_perfmon,cap_bpf+ep` on the binary"};
  }
  return {"permission", detail, "grant CAP_PERFMON and CAP_BPF"};
}

}  // namespace

Privileges Privileges::detect(const Paths& paths) {
  const std::string status = read_file(paths.procfs + "/self/status").value_or("");
  const auto has_capability = [&](std::string_view set, int capability) {
    const auto bits = parse_number<uint64_t>(find_field(status, set).value_or(""), 16);
    return (bits.value_or(0) >> capability & 1) != 0;
  };
  return {
      .paranoid = parse_number<int>(
          read_value(paths.procfs + "/sys/kernel/perf_event_paranoid").value_or("")),
      .root = ::geteuid() == 0,
      .perfmon = has_capability("CapEff", CAP_PERFMON),
      .bpf = has_capability("CapEff", CAP_BPF),
      .sys_admin = has_capability("CapEff", CAP_SYS_ADMIN),
      .perfmon_in_bounding_set = has_capability("CapBnd", CAP_PERFMON),
      .seccomp = find_field(status, "Seccomp").value_or("0") != "0",
      .has_paranoid_patch =
          detect_paranoid_patch(read_value(paths.procfs + "/sys/kernel/version").value_or("")),
      .sys_ptrace = has_capability("CapEff", CAP_SYS_PTRACE),
      .dac_read_search = has_capability("CapEff", CAP_DAC_READ_SEARCH),
      // The initial namespace maps every user id.
      .is_in_user_namespace = !read_value(paths.procfs + "/self/uid_map")
                                   .value_or("4294967295")
                                   .ends_with("4294967295"),
  };
}

UnavailableReason explain_open_failure(int error, const Event& event, PerfTarget target,
                                       const Privileges& privileges) {
  switch (error) {
    case EACCES:
    case EPERM:
      return explain_access_denial(error, target, privileges);
    case ENOSYS:
      if (privileges.seccomp) return explain_access_denial(EPERM, target, privileges);
      return {"no_perf", "the kernel or sandbox has no perf events",
              "use a kernel built with CONFIG_PERF_EVENTS"};
    case EMFILE:
    case ENFILE:
      return {"descriptors", "out of file descriptors",
              "raise the limit (ulimit -n, LimitNOFILE), or choose fewer events or CPUs"};
    case EBUSY:
      return {"busy", "another program has exclusive use of the PMU", "stop that program"};
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
      return {"unsupported",
              event.kind == EventKind::kSoftware ? "this kernel does not have the event"
                                                 : "this CPU's PMU does not have the event",
              "`hwperf_exporter list` shows the events that work here"};
    default:
      return {"rejected", "the kernel rejects the encoding: " + format_errno(error),
              "check the event's terms; only core and software events take :u and :k"};
  }
}

UnavailableReason explain_starvation() {
  return {"starved", "the event opens but is never given a counter",
          "stop whatever pins the counters (another profiler, or the NMI watchdog)"};
}

}  // namespace hwperf
