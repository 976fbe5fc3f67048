#include "core/attribution/bpf_errors.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/resource.h>

#include <span>

namespace hwperf {
namespace {

constexpr const char* kKernelRequirements =
    "use Linux 5.10 or later, built with CONFIG_DEBUG_INFO_BTF, CONFIG_FAIR_GROUP_SCHED and "
    "CONFIG_SCHED_INFO";

Fd load_probe(std::span<const bpf_insn> instructions) {
  return Fd(bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, nullptr, "Dual BSD/GPL",
                          instructions.data(), instructions.size(), nullptr));
}

// Linux 5.10 charges BPF maps to RLIMIT_MEMLOCK, and later kernels to the memory cgroup.
bool has_memlock_accounting() {
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  // This helper came with Linux 5.11.
  return limit.rlim_cur != RLIM_INFINITY &&
         libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_get_current_task_btf,
                                 nullptr) == 0;
}

}  // namespace

AttributionUnavailable explain_bpf_failure(std::string_view operation, int error,
                                           const Privileges& privileges) {
  if (!privileges.sys_admin && !(privileges.bpf && privileges.perfmon)) {
    return AttributionUnavailable({"permission",
                                   "loading the BPF program needs CAP_BPF and CAP_PERFMON",
                                   "grant CAP_PERFMON and CAP_BPF"});
  }
  if (!path_exists("/sys/kernel/btf/vmlinux")) {
    return AttributionUnavailable(
        {"no_btf", "the kernel publishes no BTF at /sys/kernel/btf/vmlinux", kKernelRequirements});
  }
  const std::string detail = fmt::format("cannot {}: {}", operation, format_errno(error));
  if (error == EPERM && has_memlock_accounting()) {
    return AttributionUnavailable(
        {"locked_memory", detail + "; this kernel charges BPF maps to RLIMIT_MEMLOCK",
         "raise the limit (ulimit -l, LimitMEMLOCK), or grant CAP_SYS_RESOURCE"});
  }
  switch (error) {
    case EPERM:
      return AttributionUnavailable(
          {privileges.seccomp ? ReasonCode("seccomp") : ReasonCode("permission"), detail,
           "allow bpf() in the seccomp profile, and run in the host's user namespace"});
    case EMFILE:
      return AttributionUnavailable(
          {"descriptors", detail, "raise the limit (ulimit -n, LimitNOFILE)"});
    case ENOMEM:
      return AttributionUnavailable({"bpf", detail, "raise the exporter's memory limit"});
    default:
      return AttributionUnavailable(
          {"bpf", detail,
           fmt::format("{}; --log.level=debug shows the verifier's log", kKernelRequirements)});
  }
}

void check_bpf_access(const Privileges& privileges) {
  const Fd map(bpf_map_create(BPF_MAP_TYPE_ARRAY, nullptr, 4, 4, 1, nullptr));
  if (!map) throw explain_bpf_failure("create a BPF map", errno, privileges);

  // bpf_probe_read_kernel(r10 - 8, 8, NULL); return 0;
  constexpr bpf_insn kInstructions[] = {
      {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
      {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
      {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8},
      {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3},
      {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel},
      {.code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_0},
      {.code = BPF_JMP | BPF_EXIT}};
  const Fd empty_program = load_probe(std::span(kInstructions).last(2));
  if (!empty_program) throw explain_bpf_failure("load a BPF program", errno, privileges);
  if (load_probe(kInstructions)) return;
  // Every kernel that knows CAP_BPF has the helper. Lockdown makes the verifier deny knowing it.
  const int error = errno;
  if (error != EINVAL || !privileges.bpf) {
    throw explain_bpf_failure("load a BPF program", error, privileges);
  }
  throw AttributionUnavailable(
      {"lockdown", "kernel lockdown (confidentiality mode) keeps BPF from reading kernel memory",
       "boot with lockdown=integrity"});
}

}  // namespace hwperf
