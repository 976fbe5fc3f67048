#include "core/events/event_sets.h"

#include "core/base/text.h"

namespace hwperf {
namespace {

constexpr EventSet kEventSets[] = {
    {"default", "What the pmu collector counts without --event",
     "{cycles,instructions},branch_misses,clock_seconds,context_switches,migrations,page_faults"},
    {"topdown", "Where pipeline slots go: retiring, bad speculation, front end or back end",
     "{topdown_slots,topdown_core_slots,topdown_retiring_slots,topdown_bad_speculation_slots,"
     "topdown_frontend_bound_slots,topdown_backend_bound_slots,topdown_issued_slots,"
     "topdown_recovery_slots,topdown_core_recovery_slots,topdown_issued_ops,topdown_retired_ops,"
     "topdown_frontend_excess_slots},topdown_frontend_flush_slots,topdown_backend_flush_slots",
     "{topdown_retiring_slots,topdown_bad_speculation_slots,topdown_frontend_bound_slots,"
     "topdown_backend_bound_slots}"},
    {"memory", "Loads, stores, and misses in the level 1 and level 2 caches",
     "{loads,l1d_misses},{stores,l2_misses}"},
    {"tlb", "Page-table walks for data and for code", "{dtlb_misses,itlb_misses}"},
    {"branch", "Branches and mispredictions", "{branches,branch_misses}"},
    {"flops", "Floating-point operations, in as many parts as the CPU needs",
     "fp_ops,fp_ops_scalar,fp_ops_vector2,fp_ops_vector4,fp_ops_vector8,fp_ops_vector16,"
     "fp_ops_fixed,fp_ops_scalable",
     "fp_ops"},
    {"uncore", "What the uncore collector always counts",
     "{dram_read_bytes,dram_write_bytes},{uncore_llc_references,uncore_llc_misses},"
     "{package_energy_joules,dram_energy_joules}"},
};

}  // namespace

std::span<const EventSet> get_event_sets() { return kEventSets; }

const EventSet* find_event_set(std::string_view name) {
  const std::string lower_name = to_lower_case(name);
  for (const EventSet& set : kEventSets) {
    if (set.name == lower_name) return &set;
  }
  return nullptr;
}

}  // namespace hwperf
