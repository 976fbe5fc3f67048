#include "tests/fuzz/parsers.h"

#include <array>
#include <cmath>

#include "collectors/accelerator/allocation/allocation_list.h"
#include "collectors/accelerator/backends/drm/fdinfo.h"
#include "collectors/accelerator/backends/drm/firmware_counters.h"
#include "collectors/accelerator/backends/drm/ras.h"
#include "collectors/accelerator/backends/nvml/xid.h"
#include "collectors/accelerator/worker/report_codec.h"
#include "core/attribution/program_names.h"
#include "core/base/label_value.h"
#include "core/base/text.h"
#include "core/events/cadvisor_file.h"
#include "core/events/perf_tables.h"
#include "core/events/sysfs_events.h"
#include "core/events/table_events.h"
#include "core/host/unit_names.h"
#include "core/host/workload_resolver.h"
#include "core/region/c_api/report_output.h"
#include "core/sampling/maps.h"
#include "core/sampling/records.h"
#include "core/symbols/elf_file.h"
#include "core/symbols/jit_map.h"
#include "core/symbols/kernel_symbols.h"
#include "core/symbols/rust_names.h"
#include "exporter/command_line.h"
#include "exporter/commands/stat/request.h"
#include "exporter/commands/top/http_client.h"
#include "exporter/commands/top/keys.h"
#include "exporter/commands/top/output.h"
#include "exporter/config/config_file.h"
#include "exporter/http/request_head.h"
#include "exporter/security/hello_retry.h"
#include "exporter/security/web_config.h"
#include "tests/fakes/fake_machine.h"
#include "tests/fakes/fake_tree.h"
#include "tests/fakes/memory_file.h"

namespace hwperf {
namespace {

void check_invariant(bool condition) {
  if (!condition) std::abort();
}

bool is_subview(std::string_view view, std::string_view buffer) {
  return view.empty() || (view.data() >= buffer.data() &&
                          view.data() + view.size() <= buffer.data() + buffer.size());
}

// Only Error means rejection. Any other exception escapes, and fails the run.
template <auto Parse>
bool is_accepted(std::string_view input) {
  try {
    Parse(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

const Resolver& get_fuzz_resolver() {
  static const Resolver resolver(Machine::detect(get_fake_machine("sapphire_rapids").paths()));
  return resolver;
}

void check_events(const std::vector<EventGroup>& groups) {
  for (const EventGroup& group : groups) {
    for (const Event& event : group) {
      check_invariant(!event.name.empty() &&
                      event.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") ==
                          std::string::npos);
      check_invariant(event.unavailable_reason.has_value() == event.encodings.empty());
      check_invariant(std::isfinite(event.scale) && event.scale > 0);
    }
  }
}

void fuzz_event_list(std::string_view input) { check_events(get_fuzz_resolver().resolve(input)); }

void fuzz_cadvisor_file(std::string_view input) {
  check_events(parse_cadvisor_events(get_fuzz_resolver(), input));
}

// The input is a JSON file of this CPU's directory.
void fuzz_perf_table(std::string_view input) {
  static const FakeTree tree;
  tree.write("mapfile.csv", "GenuineIntel-6-8F,v1,model,core\n");
  tree.write("model/events.json", std::string(input));
  Paths paths = get_fuzz_resolver().machine().paths;
  paths.pmu_events = tree.path("");
  const Machine machine = Machine::detect(paths);
  scan_event_names(input);
  for (const std::string& name : list_table_event_names(machine)) {
    if (auto event = find_table_event(machine, name)) check_events({{std::move(*event)}});
  }
}

void fuzz_perf_mapfile(std::string_view input) {
  static const FakeTree tree;
  tree.write("mapfile.csv", std::string(input));
  PerfTables tables(tree.path(""));
  tables.has_cpu_model({Vendor::kIntel, 6, 0x8f, 1});
  tables.has_cpu_model({Vendor::kArm, 0x41, 0xd4f, 1});
}

// The input's lines are the PMU's files.
void fuzz_sysfs_format(std::string_view input) {
  static const FakeTree tree;
  const std::string directory = "sys/bus/event_source/devices/box/";
  const auto lines = split(input, '\n');
  size_t line = 0;
  for (const char* file : {"format/event", "format/umask", "events/hits", "events/hits.scale",
                           "events/hits.unit", "cpumask", "type"}) {
    tree.write(directory + file, line < lines.size() ? std::string(lines[line]) : "1");
    ++line;
  }
  const Machine machine{.paths = tree.paths(), .sysfs_pmus = std::make_shared<SysfsPmuCache>()};
  check_events(Resolver(machine).resolve("box/hits,umask=3/"));
}

bool fuzz_cgroup_path(std::string_view input) {
  const CgroupClass result = classify_cgroup(input, 2);
  check_invariant(input.starts_with(result.workload_path) &&
                  is_subview(result.container_id, input));
  const std::string folded = fold_transient_units(result.workload_path);
  check_invariant(folded.size() <= result.workload_path.size() && is_subview(result.job_id, input));
  const WorkloadResolver resolver({}, std::make_shared<PodNames>(""));
  check_invariant(resolver.resolve(input).workload.cgroup == make_label_value(folded));
  return !result.container_id.empty();
}

// "NAME TARGET"
bool fuzz_log_link(std::string_view input) {
  const size_t space = std::min(input.find(' '), input.size());
  const auto link = parse_container_link(input.substr(0, space), input.substr(space));
  check_invariant(!link ||
                  !(link->pod.empty() || link->pod_namespace.empty() || link->container.empty()));
  return link.has_value();
}

bool fuzz_engine_file(std::string_view input) {
  std::vector<ContainerLink> links = parse_podman_containers(input);
  if (const auto link = parse_docker_config(input)) links.push_back(*link);
  for (const ContainerLink& link : links)
    check_invariant(!link.id.empty() && !link.container.empty());
  return !links.empty();
}

bool fuzz_command_line(std::string_view input) {
  const std::vector<std::string_view> names = list_program_names({.arguments = input});
  for (const std::string_view name : names) {
    check_invariant(is_subview(name, input) && name.find('/') == name.npos);
  }
  return !names.empty();
}

bool fuzz_fdinfo(std::string_view input) {
  const auto client = accelerator::drm::parse_fdinfo(input);
  if (!client) return false;
  for (const double seconds : accelerator::drm::ClientMeter(true).compute_busy_time(
           *client, 1, accelerator::drm::EngineMapping::kByName)) {
    check_invariant(!(seconds < 0) && !std::isinf(seconds));
  }
  return true;
}

bool fuzz_gpu_metrics(std::string_view input) {
  const auto metrics = accelerator::drm::parse_gpu_metrics(input);
  if (!metrics) return false;
  accelerator::drm::GpuMetrics doubled = *metrics;
  for (auto& [attribute, values] : doubled.attributes) {
    for (double& value : values) value *= 2;
  }
  accelerator::drm::FirmwareCounters counters(true);
  accelerator::Reading reading{.partitions = {{"0"}, {"1"}}};
  counters.add_metrics(*metrics, 0, reading);
  counters.add_metrics(doubled, 1, reading);
  for (const accelerator::MetricValue& metric : reading.metrics) check_invariant(metric.value >= 0);
  return true;
}

bool fuzz_ras_file(std::string_view input) {
  const auto counts = accelerator::drm::parse_ras_error_counts(input);
  check_invariant(!(counts.corrected < 0) && !(counts.uncorrected < 0));
  const auto pages = accelerator::drm::parse_bad_pages(input);
  check_invariant(!pages || pages->pending_count <= pages->retired_count);
  return pages || !std::isnan(counts.uncorrected);
}

bool fuzz_xid_message(std::string_view input) {
  return accelerator::nvml::parse_xid_message(input).has_value();
}

bool fuzz_sample_record(std::string_view input) {
  record::parse(input, 1000);
  const record::Record parsed = record::parse(input, 0);
  if (const auto* map = std::get_if<record::Map>(&parsed.body))
    check_invariant(is_subview(map->path, input));
  return !std::holds_alternative<record::Malformed>(parsed.body);
}

bool fuzz_maps(std::string_view input) {
  const std::vector<CodeMapping> mappings = parse_maps(input);
  for (const CodeMapping& mapping : mappings)
    check_invariant(!get_library_name(mapping.path).empty());
  return !mappings.empty();
}

constexpr std::array<uint64_t, 6> kSampledAddresses = {0, 0x78, 0xb0, 0x1000, 0x1010, UINT64_MAX};

void fuzz_elf_file(std::string_view input) {
  const ElfFile file(make_memory_file(input));
  file.read_build_id();
  file.read_debug_link();
  check_invariant(file.find_functions(kSampledAddresses, file).size() ==
                  std::size(kSampledAddresses));
}

template <auto FindFunctions>
void fuzz_symbol_lines(std::string_view input) {
  for (const std::string& name : FindFunctions(make_memory_file(input), kSampledAddresses).names) {
    check_invariant(name.size() <= kMaxSymbolNameBytes && name.find('\n') == name.npos);
  }
}

bool fuzz_rust_name(std::string_view input) {
  check_invariant(decode_legacy_rust_name(input).size() <= input.size());
  const std::optional<std::string> name = demangle_rust_name(input);
  check_invariant(!name || name->size() <= kMaxSymbolNameBytes);
  return name.has_value();
}

void fuzz_pod_resources(std::string_view input) {
  static const FakeTree tree;
  accelerator::DeviceMatcher matcher(tree.paths());
  matcher.set_devices({{.identity = {"nvidia", "0", "", "GPU-a"}, .partitions = {{"1"}}}});
  const WorkloadResolver resolver({}, nullptr);
  for (const auto& [target, workload] : parse_allocations(input, matcher, resolver).allocations) {
    check_invariant(target.device == "0" && (target.partition.empty() || target.partition == "1"));
  }
}

// The input's lines are the arguments after `stat`.
void fuzz_stat_arguments(std::string_view input) {
  std::vector<std::string> arguments = {"stat"};
  for (const std::string_view line : split(input, '\n')) arguments.emplace_back(line);
  const Invocation invocation = parse_command_line(arguments).invocation;
  check_invariant(invocation.arguments.size() < arguments.size());
  parse_stat_request(invocation);
}

void fuzz_config(std::string_view input) { parse_config(std::string(input), "config.yml"); }

// The input is HTTP responses, separated by form feeds.
void fuzz_top_responses(std::string_view input) {
  top::OverviewBuilder builder;
  for (const std::string_view response : split(input, '\f')) {
    const auto overview = builder.add_scrape(top::extract_response_body(std::string(response)));
    const std::string text = top::format_overview_text(overview, {}, "");
    for (const std::string_view line : split(text, '\n'))
      check_invariant(escape_unprintable(line) == line);
  }
}

bool fuzz_top_keys(std::string_view input) {
  const std::vector<top::Key> keys = top::KeyDecoder().decode_input(input);
  check_invariant(keys.size() <= input.size());
  return !keys.empty();
}

void fuzz_report_path(std::string_view input) {
  const std::string path = expand_report_path(input, {});
  check_invariant(path == input || input.find('%') != std::string_view::npos);
}

bool fuzz_request_head(std::string_view input) {
  std::string remainder(input);
  std::string head;
  if (extract_request_head(remainder, head) != HeadStatus::kComplete) return false;
  check_invariant(head.size() <= kMaxRequestHeadSize + 2 && input.ends_with(remainder));
  check_invariant(head.find("\r\n\r\n") == head.size() - 4 && head.find("\n\n") == head.npos);
  return true;
}

// The input is the data of both extensions.
bool fuzz_hello_extensions(std::string_view input) {
  const std::string_view curve = select_retry_curve("X25519:P-256", input, input);
  check_invariant(curve.empty() || curve == "X25519" || curve == "P-256");
  return !curve.empty();
}

void fuzz_web_config(std::string_view input) {
  const WebConfig config = parse_web_config(std::string(input), "web.yml");
  check_invariant(config.headers.find("\r\n\r\n") == std::string::npos);
}

void fuzz_worker_report(std::string_view input) {
  while (accelerator::decode_report(input)) {
  }
}

}  // namespace

const std::map<std::string, FuzzedParser>& get_fuzzed_parsers() {
  static const std::map<std::string, FuzzedParser> parsers = {
      {"cadvisor_file", is_accepted<fuzz_cadvisor_file>},
      {"cgroup_path", fuzz_cgroup_path},
      {"command_line", fuzz_command_line},
      {"config", is_accepted<fuzz_config>},
      {"elf_file", is_accepted<fuzz_elf_file>},
      {"engine_file", fuzz_engine_file},
      {"event_list", is_accepted<fuzz_event_list>},
      {"fdinfo", fuzz_fdinfo},
      {"gpu_metrics", fuzz_gpu_metrics},
      {"hello_extensions", fuzz_hello_extensions},
      {"jit_map", is_accepted<fuzz_symbol_lines<find_jit_functions>>},
      {"kallsyms", is_accepted<fuzz_symbol_lines<find_kernel_functions>>},
      {"log_link", fuzz_log_link},
      {"maps", fuzz_maps},
      {"perf_mapfile", is_accepted<fuzz_perf_mapfile>},
      {"perf_table", is_accepted<fuzz_perf_table>},
      {"pod_resources", is_accepted<fuzz_pod_resources>},
      {"ras_file", fuzz_ras_file},
      {"report_path", is_accepted<fuzz_report_path>},
      {"request_head", fuzz_request_head},
      {"rust_name", fuzz_rust_name},
      {"sample_record", fuzz_sample_record},
      {"stat_arguments", is_accepted<fuzz_stat_arguments>},
      {"sysfs_format", is_accepted<fuzz_sysfs_format>},
      {"top_keys", fuzz_top_keys},
      {"top_responses", is_accepted<fuzz_top_responses>},
      {"web_config", is_accepted<fuzz_web_config>},
      {"worker_report", is_accepted<fuzz_worker_report>},
      {"xid_message", fuzz_xid_message},
  };
  return parsers;
}

}  // namespace hwperf
