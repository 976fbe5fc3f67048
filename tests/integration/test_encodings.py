"""Compares the x86 event tables with libpfm4's on fixture machines. tests/guest covers Arm."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from support.events import parse_listed_codes
from support.exporter import BINARY, BUILD, ROOT, Exporter, run_binary
from support.loads import run_load
from support.machines import write_fake_machine
from support.workloads import scrape_and_check_sums

INTEL = {
    "llc_references": "LONGEST_LAT_CACHE:REFERENCE",
    "llc_misses": "LONGEST_LAT_CACHE:MISS",
    "loads": "MEM_INST_RETIRED:ALL_LOADS",
    "stores": "MEM_INST_RETIRED:ALL_STORES",
    "l1d_misses": "L1D:REPLACEMENT",
    "dtlb_misses": "DTLB_LOAD_MISSES:WALK_COMPLETED",
    "itlb_misses": "ITLB_MISSES:WALK_COMPLETED",
    "fp_ops_scalar": "FP_ARITH_INST_RETIRED:SCALAR_DOUBLE:SCALAR_SINGLE",
    "fp_ops_vector2": "FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE",
    "fp_ops_vector4": "FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE:256B_PACKED_DOUBLE",
    "topdown_frontend_bound_slots": "IDQ_UOPS_NOT_DELIVERED:CORE",
}
INTEL_SERVER = INTEL | {
    "cycles": "CPU_CLK_UNHALTED:THREAD_P",
    "instructions": "INST_RETIRED:ANY_P",
    "branches": "BR_INST_RETIRED:ALL_BRANCHES",
    "branch_misses": "BR_MISP_RETIRED:ALL_BRANCHES",
    "fp_ops_vector8": "FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE:512B_PACKED_DOUBLE",
    "fp_ops_vector16": "FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE",
}
SKYLAKE = INTEL_SERVER | {
    "l2_misses": "L2_RQSTS:MISS",
    "topdown_core_slots": "CPU_CLK_THREAD_UNHALTED:THREAD_P:t=1",
    "topdown_core_recovery_slots": "INT_MISC:RECOVERY_CYCLES_ANY",
    "topdown_issued_slots": "UOPS_ISSUED:ANY",
    "topdown_retiring_slots": "UOPS_RETIRED:RETIRE_SLOTS",
}
GOLDEN_COVE = {
    "fp_ops_scalar": "FP_ARITH_INST_RETIRED:SCALAR",
    "fp_ops_vector4": "FP_ARITH_INST_RETIRED:4_FLOPS",
    "topdown_retiring_slots": "UOPS_RETIRED:SLOTS",
    "topdown_frontend_excess_slots": "INT_MISC:UOP_DROPPING",
}
SAPPHIRE_RAPIDS = INTEL_SERVER | GOLDEN_COVE
SAPPHIRE_RAPIDS |= {
    "cycles": "CPU_CLK_UNHALTED:THREAD",
    "fp_ops_vector8": "FP_ARITH_INST_RETIRED:8_FLOPS",
    "instructions": "INST_RETIRED:ANY",
    "topdown_bad_speculation_slots": "TOPDOWN:BAD_SPEC_SLOTS",
    "topdown_backend_bound_slots": "TOPDOWN:BACKEND_BOUND_SLOTS",
}
GRACEMONT = {
    name: INTEL[name] for name in ("llc_references", "llc_misses", "dtlb_misses", "itlb_misses")
} | {
    "loads": "MEM_UOPS_RETIRED:ALL_LOADS",
    "stores": "MEM_UOPS_RETIRED:ALL_STORES",
    "topdown_retiring_slots": "TOPDOWN_RETIRING:ALL",
    "topdown_bad_speculation_slots": "TOPDOWN_BAD_SPECULATION:ALL",
    "topdown_frontend_bound_slots": "TOPDOWN_FE_BOUND:ALL",
    "topdown_backend_bound_slots": "TOPDOWN_BE_BOUND:ALL",
}


def make_zen_names(fills, own_l2, own_l3, beyond, **more):
    return {
        "cycles": "CYCLES_NOT_IN_HALT",
        "instructions": "RETIRED_INSTRUCTIONS",
        "branches": "RETIRED_BRANCH_INSTRUCTIONS",
        "branch_misses": "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED",
        "l1d_misses": f"{fills}:{own_l2}:{own_l3}:{beyond}",
        "llc_references": f"{fills}:{own_l3}:{beyond}",
        "llc_misses": f"{fills}:{beyond}",
        "loads": "LS_DISPATCH:LD_DISPATCH",
        "stores": "LS_DISPATCH:STORE_DISPATCH",
        "l2_misses": "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:IC_FILL_MISS:LS_RD_BLK_C",
        "dtlb_misses": "L1_DTLB_MISS:TLB_RELOAD_4K_L2_MISS:TLB_RELOAD_COALESCED_PAGE_MISS"
        ":TLB_RELOAD_2M_L2_MISS:TLB_RELOAD_1G_L2_MISS",
        "itlb_misses": "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G:COALESCED4K",
        "fp_ops": "RETIRED_SSE_AVX_FLOPS:ANY",
    } | more


FILLS = "ANY_DATA_CACHE_FILLS_FROM_SYSTEM"
DRAM = "DRAM_IO_NEAR:DRAM_IO_FAR:ALT_MEM_NEAR_FAR"
ZEN2 = make_zen_names(
    "DATA_CACHE_REFILLS_FROM_SYSTEM",
    "MABRESP_LCL_L2",
    "LS_MABRESP_LCL_CACHE",
    "LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_CACHE:LS_MABRESP_RMT_DRAM",
    l1d_misses="REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:CHANGE_TO_X",
    itlb_misses="L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G",
)
ZEN3 = make_zen_names(
    FILLS, "LCL_L2", "INT_CACHE", "EXT_CACHE_LCL:EXT_CACHE_RMT:MEM_IO_LCL:MEM_IO_RMT"
)
ZEN_TOPDOWN = {
    "topdown_retiring_slots": "RETIRED_OPS",
    "topdown_frontend_bound_slots": "DISPATCH_STALLS_1:FE_NO_OPS",
    "topdown_backend_bound_slots": "DISPATCH_STALLS_1:BE_STALLS",
}
ZEN4 = make_zen_names(
    FILLS, "LCL_L2", "LOCAL_CCX", f"NEAR_CACHE_NEAR_FAR:FAR_CACHE_NEAR_FAR:{DRAM}"
)
ZEN4["topdown_issued_slots"] = "OPS_SOURCE_DISPATCHED_FROM_DECODER:DECODER:OPCACHE:LOOP_BUFFER"
ZEN5 = make_zen_names(
    FILLS,
    "LCL_L2",
    "LOCAL_CCX",
    f"NEAR_FAR_CACHE_NEAR:NEAR_FAR_CACHE_FAR:{DRAM}",
    # libpfm4 gives this event another's unit masks, so only its number is compared.
    llc_references="L2_FILL_RESPONSE_SRC:0xde",
    llc_misses="L2_FILL_RESPONSE_SRC:0xdc",
)

x86_tables = pytest.mark.requires("x86_64")  # For libpfm4's x86 tables.


def list_with_pfm_table(table, *arguments):
    """Without LIBPFM_FORCE_PMU, libpfm4 selects its table by the real CPU."""
    return run_binary("list", "--json", *arguments, env={**os.environ, "LIBPFM_FORCE_PMU": table})


@x86_tables
@pytest.mark.parametrize(
    "machine, table, pmu, names",
    [
        ("skylake", "skx", "cpu", SKYLAKE),
        ("sapphire_rapids", "spr", "cpu", SAPPHIRE_RAPIDS),
        ("alder_lake", "adl_glc", "cpu_core", INTEL | GOLDEN_COVE | {"l2_misses": "L2_RQSTS:MISS"}),
        ("alder_lake", "adl_grt", "cpu_atom", GRACEMONT),
        ("zen2", "amd64_fam17h_zen2", "cpu", ZEN2),
        ("zen3", "amd64_fam19h_zen3", "cpu", ZEN3),
        ("zen4", "amd64_fam19h_zen4", "cpu", ZEN4 | ZEN_TOPDOWN),
        ("zen5", "amd64_fam1ah_zen5", "cpu", ZEN5 | ZEN_TOPDOWN),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.single_threaded
def test_codes_agree_with_libpfm4(machine, table, pmu, names, tmp_path):
    result = list_with_pfm_table(
        table, *write_fake_machine(machine, tmp_path), ",".join([*names, *names.values()])
    )
    assert result.returncode == 0, result.stderr
    codes = parse_listed_codes(result.stdout, pmu)
    assert dict(zip(names, codes)) == dict(zip(names, codes[len(names) :]))


@x86_tables
@pytest.mark.parametrize(
    "machine, masks",
    [
        ("zen3", "L2_HW_PREFETCHER"),
        ("zen4", "L2_STREAM:L2_NEXT_LINE:L2_UP_DOWN:L2_BURST:L2_STRIDE"),
    ],
)
@pytest.mark.single_threaded
def test_the_added_llc_terms_are_the_l2_prefetchers(machine, masks, tmp_path):
    names = f"L2_PREFETCH_HIT_L3:{masks},L2_PREFETCH_MISS_L3:{masks},llc_references,llc_misses"
    flags = write_fake_machine(machine, tmp_path)
    result = list_with_pfm_table(f"amd64_fam19h_{machine}", *flags, names)
    hits, misses, *_ = parse_listed_codes(result.stdout)
    references_entry, misses_entry = json.loads(result.stdout)["events"][2:]
    assert references_entry["encoding"].endswith(f"44+{hits}+{misses}/")
    assert misses_entry["encoding"].endswith(f"44+{misses}/")


@pytest.mark.release_only  # LD_PRELOAD would precede the sanitizer's runtime.
def test_a_sum_is_attributed_with_all_its_terms(cgroups, tmp_path):
    """On a fake Zen 4 whose every counter counts page faults."""
    _, sysfs = write_fake_machine("zen4", tmp_path)
    shutil.copy("/sys/devices/system/cpu/online", tmp_path / "sys/devices/system/cpu")
    script = 'mount --bind "$0/proc/cpuinfo" /proc/cpuinfo && exec env "$@"'
    preload = f"LD_PRELOAD={BUILD}/tests/fakes/fault_pmu/libfault_pmu.so"
    prefix = ["unshare", "--mount", "sh", "-c", script, tmp_path, preload]
    flags = [sysfs, "--event={llc_references,llc_misses},page-faults", "--workload.cost-budget=off"]
    with Exporter(*flags, prefix=prefix) as exporter:
        run_load("join", cgroups.make_child("load"), "faults", 20000)
        scrape = scrape_and_check_sums(exporter)
    faults, misses, references = (
        scrape.value(f"hwperf_workload_{event}_total", cgroup=cgroups.get_label("load"))
        for event in ("page_faults", "llc_misses", "llc_references")
    )
    assert faults > 10000
    assert (misses, references) == pytest.approx((2 * faults, 3 * faults), rel=0.01)


@x86_tables
def test_native_names_in_each_form(tmp_path):
    flags = write_fake_machine("skylake", tmp_path)
    names = (
        "mem_inst_retired.all_loads:u,skx::MEM_LOAD_RETIRED:k=1:u=0:L3_MISS,"
        "cpu/uops_issued.any/,UOPS_ISSUED:ANY:c=1:i=1,LS_DISPATCH:LD_DISPATCH"
    )
    events = json.loads(list_with_pfm_table("skx", *flags, names).stdout)["events"]
    assert [(event["name"], event["encoding"]) for event in events] == [
        ("loads_user", "cpu/type=4,config=0x81d0/u"),
        ("mem_load_retired_l3_miss_kernel", "cpu/type=4,config=0x20d1/k"),
        ("uops_issued_any", "cpu/type=4,config=0x10e/"),
        ("uops_issued_any_c_1_i_1", "cpu/type=4,config=0x180010e/"),
        ("ls_dispatch_ld_dispatch", ""),
    ]
    assert "on other CPUs" in events[-1]["detail"]
    misspelt = list_with_pfm_table("skx", *flags, "MEM_LOAD_RETIRED:L3_MISSS")
    assert "Did you mean MEM_LOAD_RETIRED:L3_MISS" in misspelt.stderr
    # Sapphire Rapids has this name, and Skylake has L2_RQSTS:PF_MISS.
    variant = list_with_pfm_table("skx", *flags, "l2_rqsts.hwpf_miss")
    assert json.loads(variant.stdout)["events"][0]["reason"] == "unsupported"


@x86_tables
def test_the_fixed_counters_have_their_general_codes(tmp_path):
    names = "INST_RETIRED.ANY,CPU_CLK_UNHALTED:THREAD:u,CPU_CLK_UNHALTED.REF_TSC"
    result = list_with_pfm_table("adl_glc", *write_fake_machine("alder_lake", tmp_path), names)
    assert parse_listed_codes(result.stdout) == ["0xc0", "0x3c", "0x300"]


@x86_tables
def test_a_native_uncore_name_counts_on_every_box_or_on_the_one_named(root, tmp_path):
    flags = write_fake_machine("skylake", tmp_path)
    # libpfm4 looks for the PMU in /sys, regardless of --path.sysfs.
    pmus = "/sys/bus/event_source/devices"
    script = f'mount --bind {tmp_path}{pmus} {pmus} && LIBPFM_FORCE_PMU=skx_unc_imc0 exec "$@"'
    names = "uncore_imc/unc_m_cas_count:rd/,UNC_M_ACT_COUNT:RD,uncore_imc_1/UNC_M_CAS_COUNT:RD/"
    command = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        script,
        "-",
        BINARY,
        "list",
        "--json",
        *flags,
        names,
    ]
    events = json.loads(subprocess.check_output(command))["events"]
    assert [(event["name"], event["encoding"], event["scale"]) for event in events] == [
        ("dram_read_bytes", "uncore_imc_*/config=0x304/", 64),
        ("uncm_act_count_rd", "uncore_imc_*/config=0x101/", 1),
        ("uncore_imc_1_uncm_cas_count_rd", "uncore_imc_1/type=102,config=0x304/", 1),
    ]


@pytest.mark.release_only  # Rules do not depend on the build.
def test_the_rules_are_tested_on_the_terms_that_each_machine_exports(tmp_path):
    fleet = yaml.safe_load((ROOT / "tests/rules/topdown.yml").read_text())["tests"][0]
    tested = {}
    for row in fleet["input_series"]:
        if found := re.match(r'hwperf_cpu_(\w+)_total\{instance="(\w+)"', row["series"]):
            tested.setdefault(found[2], set()).add(found[1])
    assert len(tested) == 8
    for machine, terms in tested.items():
        listed = run_binary(
            "list", "--json", *write_fake_machine(machine, tmp_path / machine), "topdown"
        )
        assert set(json.loads(listed.stdout)["events"][0]["members"]) == terms, machine
