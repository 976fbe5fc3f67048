#include "tests/fakes/accelerator/driver_state.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <sstream>

namespace fake {
namespace {

std::mutex state_mutex;
DriverState state;
bool clock_is_manual = false;

double read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

// The Unix time at simulated time 0.
double get_epoch() {
  static const double real = read_clock(CLOCK_REALTIME) - read_clock(CLOCK_MONOTONIC);
  return clock_is_manual ? 1e9 : real;
}

double* map_cpu_time_file() {
  const char* path = std::getenv("HWPERF_FAKE_CPU_TIME_FILE");
  if (path == nullptr) return nullptr;
  return static_cast<double*>(
      ::mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED, ::open(path, O_RDWR), 0));
}
double* const cpu_seconds = map_cpu_time_file();

void parse_scenario_line(const std::string& line) {
  std::istringstream words(line);
  std::string kind;
  words >> kind;
  std::map<std::string, std::string> values;
  for (std::string word; words >> word;) {
    values[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  const auto get_number = [&](const char* key, double default_value) {
    return values.contains(key) ? std::stod(values[key]) : default_value;
  };
  const auto get_integer = [&](const char* key, int default_value) {
    return static_cast<int>(get_number(key, default_value));
  };
  const auto get_device = [&]() -> DeviceState& {
    return state.devices.at(get_integer("device", 0));
  };
  if (kind == "devices") {
    state.devices.resize(get_integer("count", 1));
  } else if (kind == "load") {
    const std::map<std::string, Engine> engines = {{"", kCompute},      {"compute", kCompute},
                                                   {"decode", kDecode}, {"encode", kEncode},
                                                   {"jpeg", kJpeg},     {"memory", kMemory}};
    state.loads.push_back({get_integer("device", 0), get_integer("pid", 0),
                           get_integer("partition", 0), engines.at(values["engine"]),
                           get_number("percent", 100), get_number("period", 1),
                           get_number("duty", 1), get_number("phase", 0), get_number("mib", 0),
                           get_number("from", 0), get_number("until", kNever)});
  } else if (kind == "partitions") {
    get_device().partitions = get_integer("count", 2);
    get_device().partition_kind = values.contains("kind") ? values["kind"] : "mig";
  } else if (kind == "throttle") {
    get_device().throttle_bits = get_integer("bits", 4);
  } else if (kind == "field") {
    state.fields.push_back({get_integer("device", 0), get_integer("id", 0),
                            static_cast<uint32_t>(get_integer("scope", 0)), get_number("value", 0),
                            get_number("rate", 0), get_integer("type", 3),
                            get_integer("result", 0)});
  } else if (kind == "xid") {
    state.xid_events.push_back(
        {get_integer("device", 0), get_integer("code", 79), get_number("at", 0)});
  } else if (kind == "mps") {
    state.mps_clients.push_back(get_integer("pid", 0));
  } else if (kind == "lost") {
    get_device().lost = true;
  } else if (kind == "fail" || kind == "hang" || kind == "crash") {
    state.faults.push_back({kind, values["call"], get_integer("device", kAny),
                            get_integer("code", 3), get_number("times", kNever)});
  } else if (kind == "timing") {
    state.call_seconds = get_number("call", 0);
    state.window = get_number("window", 0);
  } else if (kind == "quirk") {
    state.quirks.push_back(values["name"]);
  } else if (!kind.empty() && kind[0] != '#') {
    throw std::invalid_argument("unknown scenario line '" + line + "'");
  }
}

void load_scenario(std::istream&& text) {
  state.devices.assign(1, {});
  state.loads.clear();
  state.faults.clear();
  state.quirks.clear();
  state.fields.clear();
  state.xid_events.clear();
  state.mps_clients.clear();
  state.call_seconds = state.window = 0;
  for (std::string line; std::getline(text, line);) parse_scenario_line(line);
  std::stable_sort(state.loads.begin(), state.loads.end(), [](const Load& a, const Load& b) {
    return std::pair(a.device, a.pid) < std::pair(b.device, b.pid);
  });
}

void reload_scenario_file() {
  static double last_check_time = -1;
  static timespec last_ctime{};
  static ino_t inode = 0;
  if (state.now - last_check_time < 0.05) return;
  last_check_time = state.now;
  const char* path = std::getenv("HWPERF_FAKE_SCENARIO");
  struct stat status {};
  if (path == nullptr && state.devices.empty()) {
    const std::string parent_load = "load pid=" + std::to_string(::getppid());
    load_scenario(std::istringstream("devices count=2\n" + parent_load +
                                     " period=7 duty=0.6 percent=90 mib=9000\n" + parent_load +
                                     " engine=decode percent=20\nload percent=5\n" + parent_load +
                                     " device=1 percent=35 mib=2000\n"));
  } else if (path != nullptr && ::stat(path, &status) == 0 &&
             (status.st_ino != inode || status.st_ctim.tv_nsec != last_ctime.tv_nsec)) {
    inode = status.st_ino;
    last_ctime = status.st_ctim;
    load_scenario(std::ifstream(path));
    if (const char* text = std::getenv("HWPERF_FAKE_STDERR")) std::fputs(text, stderr);
  }
}

Fault* find_fault(std::string_view symbol, int device) {
  for (Fault& fault : state.faults) {
    if ((fault.call == symbol || fault.call == "any") && fault.times > 0 &&
        (fault.device == kAny || fault.device == device)) {
      return &fault;
    }
  }
  return nullptr;
}

template <typename Visit>
void for_each_load(int device, int partition, const Visit& visit) {
  auto load = std::partition_point(state.loads.begin(), state.loads.end(),
                                   [&](const Load& each) { return each.device < device; });
  for (; load != state.loads.end() && load->device == device; ++load) {
    if (partition == kAny || load->partition == partition) visit(*load);
  }
}

}  // namespace

double Load::get_mean_percent(double start, double end) const {
  if (end <= start) start = end - 1e-6;
  const auto get_busy_time_until = [&](double time) {
    time = std::clamp(time, from, until) - phase;
    if (duty >= 1) return time;
    const double periods = std::floor(time / period);
    return periods * period * duty + std::min(time - periods * period, period * duty);
  };
  return percent * (get_busy_time_until(end) - get_busy_time_until(start)) / (end - start);
}

bool DriverState::has_quirk(std::string_view quirk) const {
  return std::find(quirks.begin(), quirks.end(), quirk) != quirks.end();
}

double DriverState::get_percent(int device, Engine engine, double start, double end,
                                int partition) const {
  double sum = 0;
  for_each_load(device, partition, [&](const Load& load) {
    if (load.engine == engine) sum += load.get_mean_percent(start, end);
  });
  return std::clamp(sum, 0.0, 100.0);
}

double DriverState::get_mib(int device, int partition) const {
  double sum = 0;
  for_each_load(device, partition, [&](const Load& load) {
    if (load.from <= now && now < load.until) sum += load.mib;
  });
  return sum;
}

std::vector<Process> DriverState::list_processes(int device, double start, double end) const {
  std::vector<Process> found;
  found.reserve(64);
  for_each_load(device, kAny, [&](const Load& load) {
    if (load.pid == 0 || load.from > end || load.until <= start) return;
    const auto pid = static_cast<uint32_t>(load.pid);
    if (found.empty() || found.back().pid != pid) found.push_back({pid, load.partition});
    found.back().mib += load.mib;
    found.back().percent[load.engine] += round_percent(load.get_mean_percent(start, end));
  });
  for (uint32_t i = 0; i < 200U * list_growth_count; ++i) found.push_back({1'000'000 + i, 0, 1});
  return found;
}

bool DriverState::check_capacity(size_t required_count, uint32_t* count) {
  if (has_quirk("always_too_small")) required_count = *count + 1;
  const bool is_large_enough = required_count <= *count;
  *count = required_count;
  if (!is_large_enough && has_quirk("growing_list") && list_growth_count < 3) ++list_growth_count;
  return is_large_enough;
}

uint64_t DriverState::to_timestamp(double time) const {
  return std::llround((get_epoch() + time) * 1e6);
}

double DriverState::from_timestamp(uint64_t timestamp) const {
  return static_cast<double>(timestamp) / 1e6 - get_epoch();
}

Call::Call(const char* symbol, int device, int code_if_lost) : lock_(state_mutex) {
  if (cpu_seconds != nullptr) cpu_at_start_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
  const auto advance_clock = [&](double seconds) {
    if (clock_is_manual) {
      state.now += seconds;
      return;
    }
    if (seconds > 0) {
      lock_.unlock();
      ::usleep(static_cast<useconds_t>(seconds * 1e6));
      lock_.lock();
    }
    state.now = read_clock(CLOCK_MONOTONIC);
    reload_scenario_file();
  };
  advance_clock(state.call_seconds);
  if (clock_is_manual) ++state.calls[symbol];
  Fault* fault = nullptr;
  while ((fault = find_fault(symbol, device)) != nullptr && fault->kind == "hang")
    advance_clock(0.05);
  if (fault != nullptr && fault->kind == "crash") {
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would report it.
    std::raise(SIGSEGV);
  }
  if (fault != nullptr) {
    --fault->times;
    failure_ = fault->code;
  } else if (device != kAny &&
             (device >= std::ssize(state.devices) || state.devices[device].lost)) {
    failure_ = code_if_lost;
  }
}

Call::~Call() {
  if (cpu_seconds != nullptr) *cpu_seconds += read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_at_start_;
}

DriverState* Call::operator->() const { return &state; }

}  // namespace fake

void fake_reset(const char* scenario) {
  fake::state = {};
  fake::clock_is_manual = true;
  fake_set_scenario(scenario);
}

void fake_set_scenario(const char* scenario) { fake::load_scenario(std::istringstream(scenario)); }

double fake_advance_clock(double seconds) { return fake::state.now += seconds; }

int fake_get_call_count(const char* symbol) { return fake::state.calls[symbol]; }
