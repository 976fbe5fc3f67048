#include "core/attribution/bpf_program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <cgroup_counters.skel.h>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/attribution/cgroup_index.h"
#include "core/attribution/program_names.h"
#include "core/base/descriptor_limit.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace hwperf {
namespace {

static_assert(sizeof(cache_entry) == 64 && sizeof(counter_state) == 64 &&
              MAX_CPU_COUNT == kMaxCpus);

constexpr size_t kRingbufBytes = 256 << 10;
constexpr size_t kMaxProcessCount = 65536;
// A cgroup past this count is a workload of its own, for caused_wait_ns only.
constexpr size_t kMaxCgroupCount = 8192;

// For memory that the BPF program writes too.
template <typename Word>
Word read_once(const Word& word) {
  return __atomic_load_n(&word, __ATOMIC_RELAXED);
}

template <typename Word>
void write_once(Word& word, uint64_t value) {
  __atomic_store_n(&word, static_cast<Word>(value), __ATOMIC_RELAXED);
}

int log_libbpf(libbpf_print_level level, const char* format, va_list arguments) {
  if (level == LIBBPF_DEBUG) return 0;
  std::string text(64 << 10, '\0');
  std::vsnprintf(text.data(), text.size(), format, arguments);
  for (const std::string_view line : split(text.c_str(), '\n')) {
    log::debug("libbpf", {{"message", line}});
  }
  return 0;
}

// Each CPU may pass the limit by one row, and the row of CGROUP_ID_UNKNOWN must still fit.
size_t get_row_capacity(const BpfProgramConfig& config) {
  return MAX_ROW_COUNT + config.cpus.size() + 1;
}

name_prefix make_name_prefix(std::string_view name) {
  name_prefix prefix{};
  const size_t size = std::min(name.size(), sizeof prefix.bytes);
  std::memcpy(&prefix.bytes, name.data(), size);
  std::memset(&prefix.mask, 0xff, size);
  return prefix;
}

}  // namespace

size_t BpfProgramConfig::get_counters_per_cpu() const {
  return term_counts.empty() ? 1 : term_counts.size() * std::ranges::max(term_counts);
}

size_t BpfProgramConfig::get_row_bytes() const {
  return sizeof(row_header) + sampled_event_count * sizeof(event_sums);
}

size_t BpfProgramConfig::get_cpu_state_bytes() const {
  return offsetof(cpu_state, counters) + is_software_event.size() * sizeof(counter_state);
}

size_t BpfProgramConfig::get_memory_bytes() const {
  // The kernel's element header and up to two buckets.
  constexpr size_t kHashEntryBytes = 48 + 2 * 16;
  return cpus.size() *
             (get_cpu_state_bytes() + sizeof(entry_cache) +
              (tracks_processes ? sizeof(program_event) : 0) + 8 * get_counters_per_cpu()) +
         kMaxCgroupCount * (kHashEntryBytes + 16) +
         2 * get_row_capacity(*this) * (kHashEntryBytes + sizeof(row_key) + get_row_bytes()) +
         (tracks_processes
              ? (kMaxProcessCount + BpfProgram::kMatchCacheSize) * (kHashEntryBytes + 16)
              : 0) +
         TASK_WAIT_ENTRY_COUNT * sizeof(task_wait) + kRingbufBytes;
}

void BpfProgram::Unmap::operator()(std::byte* states) const { ::munmap(states, bytes); }

BpfProgram::BpfProgram(BpfProgramConfig config, const Privileges& privileges, EventHandler handler)
    : config_(std::move(config)),
      privileges_(privileges),
      handler_(std::move(handler)),
      skeleton_(nullptr, cgroup_counters_bpf__destroy),
      ringbuf_(nullptr, ring_buffer__free),
      cpu_states_(nullptr, Unmap{0}) {
  if (config_.get_memory_bytes() > BpfProgramConfig::kMaxMemoryBytes) {
    throw Error(
        "attributing {} events on {} CPUs takes {} MiB of BPF maps, and the limit is {} MiB; "
        "select fewer with --event or --cpus",
        config_.is_software_event.size(), config_.cpus.size(),
        (config_.get_memory_bytes() >> 20) + 1, BpfProgramConfig::kMaxMemoryBytes >> 20);
  }
  libbpf_set_print(log_libbpf);
  // Linux 5.10 charges maps to this limit. libbpf lifts it only with CAP_SYS_RESOURCE.
  raise_soft_limit(RLIMIT_MEMLOCK);
  check_bpf_access(privileges_);
  load();

  const size_t bytes = config_.cpus.size() * config_.get_cpu_state_bytes();
  void* mapped = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED,
                        bpf_map__fd(skeleton_->maps.cpu_states), 0);
  if (mapped == MAP_FAILED) throw explain_bpf_failure("map cpu_states", errno, privileges_);
  cpu_states_ = {static_cast<std::byte*>(mapped), Unmap{bytes}};

  const auto deliver_event = [](void* program, void* data, size_t size) {
    ringbuf_event event{};
    std::memcpy(&event, data, std::min(size, sizeof event));
    auto& self = *static_cast<BpfProgram*>(program);
    if (event.type == EVENT_CGROUP_CREATED || event.type == EVENT_CGROUP_REMOVED) {
      for (__u64* id : {&event.id, &event.parent})
        *id = make_unique_cgroup_id(*id, self.config_.hierarchy_id);
    }
    self.handler_(event, std::string_view(static_cast<const char*>(data), size)
                             .substr(std::min(size, sizeof event)));
    return 0;
  };
  ringbuf_.reset(ring_buffer__new(get_ringbuf_fd(), deliver_event, this, nullptr));
  if (!ringbuf_) throw explain_bpf_failure("map the BPF ring buffer", errno, privileges_);
  if (const int error = cgroup_counters_bpf__attach(skeleton_.get())) {
    throw explain_bpf_failure("attach to the scheduler's tracepoints", -error, privileges_);
  }
}

BpfProgram::~BpfProgram() = default;

void BpfProgram::load() {
  skeleton_.reset(cgroup_counters_bpf__open());
  if (!skeleton_) throw explain_bpf_failure("open the BPF program", errno, privileges_);
  const size_t event_count = config_.is_software_event.size();
  auto& constants = *skeleton_->rodata;
  constants.event_count = event_count;
  constants.sampled_event_count = config_.sampled_event_count;
  std::ranges::copy(config_.is_software_event, constants.is_software_event);
  std::ranges::copy(config_.term_counts, constants.term_counts);
  constants.counters_per_cpu = config_.get_counters_per_cpu();
  constants.hierarchy_id = config_.hierarchy_id;
  constants.watched_hierarchy_id = config_.watched_hierarchy_id;
  constants.tracks_processes = config_.tracks_processes;
  const std::vector<std::string_view> interpreters = list_interpreters();
  constants.interpreter_count = interpreters.size();
  std::ranges::transform(interpreters, constants.interpreters, make_name_prefix);
  constants.inverse_budget =
      config_.budget_ratio < 1 ? std::llround(double{WEIGHT_ONE} / config_.budget_ratio) : 0;
  for (size_t i = 0; i < config_.cpus.size(); ++i)
    constants.cpu_indexes_plus_one[config_.cpus[i]] = i + 1;

  const auto& maps = skeleton_->maps;
  bpf_map__set_max_entries(maps.counters, config_.cpus.size() * config_.get_counters_per_cpu());
  bpf_map__set_max_entries(maps.cpu_states, config_.cpus.size());
  bpf_map__set_value_size(maps.cpu_states, config_.get_cpu_state_bytes());
  bpf_map__set_max_entries(maps.entry_caches, config_.cpus.size());
  for (bpf_map* rows : {maps.rows_0, maps.rows_1}) {
    bpf_map__set_max_entries(rows, get_row_capacity(config_));
    bpf_map__set_value_size(rows, config_.get_row_bytes());
  }
  bpf_map__set_max_entries(maps.rule_masks, config_.tracks_processes ? kMaxProcessCount : 1);
  bpf_map__set_max_entries(maps.match_cache, config_.tracks_processes ? kMatchCacheSize : 1);
  bpf_map__set_max_entries(maps.workload_ids, kMaxCgroupCount);
  bpf_map__set_autocreate(maps.program_events, config_.tracks_processes);
  bpf_map__set_max_entries(maps.ringbuf, kRingbufBytes);
  const auto& programs = skeleton_->progs;
  for (bpf_program* program :
       {programs.on_fork, programs.on_exec, programs.on_rename, programs.on_task_freed}) {
    bpf_program__set_autoload(program, config_.tracks_processes);
  }
  if (const int error = cgroup_counters_bpf__load(skeleton_.get())) {
    throw explain_bpf_failure("load the BPF program", -error, privileges_);
  }
}

size_t BpfProgram::get_cpu_index(int cpu) const {
  return std::ranges::lower_bound(config_.cpus, cpu) - config_.cpus.begin();
}

cpu_state& BpfProgram::get_state(int cpu) const {
  const size_t offset = get_cpu_index(cpu) * config_.get_cpu_state_bytes();
  return *reinterpret_cast<cpu_state*>(&cpu_states_[offset]);
}

void BpfProgram::enable_cpu(int cpu, std::span<const std::vector<int>> fds_by_event) {
  disable_cpu(cpu);
  for (size_t i = 0; i < fds_by_event.size(); ++i) {
    auto key = static_cast<uint32_t>(get_cpu_index(cpu) * config_.get_counters_per_cpu() + i);
    for (const int fd : fds_by_event[i]) {
      if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.counters), &key, &fd, BPF_ANY) != 0) {
        throw explain_bpf_failure("pass a counter to the BPF program", errno, privileges_);
      }
      key += fds_by_event.size();
    }
  }
  if (!run_command(cpu, COMMAND_ENABLE, active_map_index_) && errno != ENXIO) {
    throw explain_bpf_failure(fmt::format("run the BPF program on CPU {}", cpu), errno,
                              privileges_);
  }
}

void BpfProgram::disable_cpu(int cpu) {
  if (is_enabled(cpu)) run_command(cpu, COMMAND_DISABLE, active_map_index_);
  write_once(get_state(cpu).is_enabled, 0);
  const size_t counter_count = config_.get_counters_per_cpu();
  for (size_t i = 0; i < counter_count; ++i) {
    const auto key = static_cast<uint32_t>(get_cpu_index(cpu) * counter_count + i);
    bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.counters), &key);
  }
}

bool BpfProgram::is_enabled(int cpu) const {
  return has_cpu(config_.cpus, cpu) && read_once(get_state(cpu).is_enabled) != 0;
}

// On failure errno is ENXIO if the CPU is offline, and EBUSY if its state stays locked.
bool BpfProgram::run_command(int cpu, cpu_command command, uint32_t map_index) {
  constexpr int kMaxAttemptCount = 100;
  uint64_t arguments[] = {command, map_index};
  bpf_test_run_opts options{};
  options.sz = sizeof options;
  options.ctx_in = arguments;
  options.ctx_size_in = sizeof arguments;
  options.flags = BPF_F_TEST_RUN_ON_CPU;
  options.cpu = cpu;
  for (int attempt = 0; attempt < kMaxAttemptCount; ++attempt) {
    if (bpf_prog_test_run_opts(bpf_program__fd(skeleton_->progs.on_command), &options) != 0) break;
    if (options.retval == 0) return true;
    ::sched_yield();
    errno = EBUSY;
  }
  write_once(get_state(cpu).map_index, map_index);
  return false;
}

void BpfProgram::flush(int cpu) {
  if (is_enabled(cpu)) run_command(cpu, COMMAND_FLUSH, read_once(get_state(cpu).map_index));
}

std::span<const counter_state> BpfProgram::flush_and_swap_maps(int cpu) {
  if (!is_enabled(cpu) || !run_command(cpu, COMMAND_FLUSH, active_map_index_ ^ 1)) return {};
  return {get_state(cpu).counters, config_.is_software_event.size()};
}

std::span<Row> BpfProgram::drain_rows() {
  const bpf_map* map = active_map_index_ == 0 ? skeleton_->maps.rows_0 : skeleton_->maps.rows_1;
  auto& row_count = skeleton_->bss->row_counts[active_map_index_];
  active_map_index_ ^= 1;
  const size_t stride = config_.get_row_bytes() / sizeof(uint64_t);
  auto count = static_cast<uint32_t>(read_once(row_count) + 1);
  if (keys_.size() < count) {
    keys_.resize(count);
    values_.resize(count * stride);
  }
  uint64_t position = 0;
  if (bpf_map_lookup_and_delete_batch(bpf_map__fd(map), nullptr, &position, keys_.data(),
                                      values_.data(), &count, nullptr) != 0 &&
      errno != ENOENT) {
    count = 0;  // The rows stay until this map is drained again.
  } else {
    write_once(row_count, 0);
  }
  write_once(skeleton_->bss->has_reported_watermark, 0);

  rows_.clear();
  for (size_t i = 0; i < count; ++i) {
    for (attribution_key* key : {&keys_[i].key, &keys_[i].previous_key}) {
      key->cgroup_id = make_unique_cgroup_id(key->cgroup_id, config_.hierarchy_id);
    }
    const auto* header = reinterpret_cast<const row_header*>(&values_[i * stride]);
    rows_.push_back(
        {keys_[i].key,
         keys_[i].previous_key,
         header,
         {reinterpret_cast<const event_sums*>(header + 1), config_.sampled_event_count}});
  }
  return rows_;
}

cpu_statistics BpfProgram::get_statistics(int cpu) const {
  const cpu_statistics& shared = get_state(cpu).statistics;
  return {read_once(shared.measured_ns),  read_once(shared.unmeasured_ns),
          read_once(shared.cost_ns),      read_once(shared.switch_cost_ns),
          read_once(shared.read_cost_ns), read_once(shared.missed_switch_count)};
}

uint64_t BpfProgram::get_row_overflow_count() const {
  return read_once(skeleton_->bss->row_overflow_count);
}

int BpfProgram::get_ringbuf_fd() const { return bpf_map__fd(skeleton_->maps.ringbuf); }

bool BpfProgram::consume_events() { return ring_buffer__consume(ringbuf_.get()) > 0; }

uint64_t BpfProgram::get_lost_event_count() const {
  return read_once(skeleton_->bss->lost_event_count);
}

void BpfProgram::rearm_cgroup_wakeup() { write_once(skeleton_->bss->has_reported_cgroup, 0); }

// make_unique_cgroup_id() is its own inverse, so it gives the kernel's id.
void BpfProgram::set_workload_id(uint64_t cgroup_id, uint32_t workload_id) {
  const uint64_t key = make_unique_cgroup_id(cgroup_id, config_.hierarchy_id);
  bpf_map_update_elem(bpf_map__fd(skeleton_->maps.workload_ids), &key, &workload_id, BPF_ANY);
}

void BpfProgram::erase_workload_id(uint64_t cgroup_id) {
  const uint64_t key = make_unique_cgroup_id(cgroup_id, config_.hierarchy_id);
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.workload_ids), &key);
}

std::map<int, uint64_t> BpfProgram::read_rule_masks() const {
  // Unlike bpf_map_get_next_key(), a batch does not restart when a process exits meanwhile.
  const uint32_t capacity = bpf_map__max_entries(skeleton_->maps.rule_masks);
  std::vector<int> pids(capacity);
  std::vector<uint64_t> rule_masks(capacity);
  uint32_t count = capacity;
  uint32_t next_batch = 0;
  bpf_map_lookup_batch(bpf_map__fd(skeleton_->maps.rule_masks), nullptr, &next_batch, pids.data(),
                       rule_masks.data(), &count, nullptr);
  std::map<int, uint64_t> masks_by_pid;
  for (size_t i = 0; i < count; ++i) masks_by_pid[pids[i]] = rule_masks[i];
  return masks_by_pid;
}

uint64_t BpfProgram::get_rule_mask(int pid) const {
  uint64_t rule_mask = 0;
  bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.rule_masks), &pid, &rule_mask);
  return rule_mask;
}

void BpfProgram::set_rule_mask(int pid, uint64_t rule_mask) {
  bpf_map_update_elem(bpf_map__fd(skeleton_->maps.rule_masks), &pid, &rule_mask, BPF_ANY);
}

void BpfProgram::cache_match(uint64_t pending_mask, uint64_t rule_mask) {
  bpf_map_update_elem(bpf_map__fd(skeleton_->maps.match_cache), &pending_mask, &rule_mask, BPF_ANY);
}

void BpfProgram::evict_match(uint64_t pending_mask) {
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.match_cache), &pending_mask);
}

}  // namespace hwperf
