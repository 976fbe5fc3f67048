#pragma once

#include <hwperf/cycle_timer.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// Counts hardware and software events for a piece of code, from inside the program.
namespace hwperf::region {

// An unknown event, misuse, or a value that was not counted.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline constexpr std::size_t kMaxEvents = 32;

namespace detail {

struct Definition;
struct Access;

// Take the start and the stop snapshot. They have no arguments, so that the compiler emits the same
// instructions around the measured code as around an empty calibration iteration.
void resume() noexcept;
void mark() noexcept;

}  // namespace detail

// One event of a measurement. The string_views are valid until the program exits.
struct Count {
  std::string_view event;       // Its name in metrics, such as "page_faults".
  std::optional<double> value;  // In the event's base unit. Absent if it was not counted.
  double counted_share = 0;     // time_running / time_enabled; below 1, `value` is scaled.
  std::string_view reason;      // Why `value` is absent: a code such as "no_pmu".
  std::string_view advice;      // The reason as a message, with the remedy.
};

// The counts and time of a region, less the measurement overhead.
class Measurement {
 public:
  // The number of stop() and lap() calls that it sums.
  std::uint64_t calls() const { return calls_; }

  // Elapsed time, whether or not the thread was running.
  std::uint64_t ticks() const { return ticks_; }
  double seconds() const { return CycleTimer::seconds(ticks_); }

  // An event's value, by the spec passed to Region or by its name. Throws Error, with the reason,
  // if it was not counted.
  double operator[](std::string_view event) const;

  std::vector<Count> counts() const;

  // One line of NAME=VALUE fields.
  std::string to_string() const;

 private:
  friend struct detail::Access;

  struct Amount {
    std::uint64_t count = 0;
    double counted = 0;  // The sum of each call's counted_share.
  };

  const detail::Definition* definition_ = nullptr;
  std::uint64_t calls_ = 0;
  std::uint64_t ticks_ = 0;
  Amount amounts_[kMaxEvents];
};

// A handle on a named region. Handles with the same name are the same region, in any file, and it
// lasts as long as the program. Any thread may use it; each counts only its own work.
class Region {
 public:
  // `events` is a list as hwperf_exporter's --event takes it; an empty one measures only time.
  // Throws Error for an unknown event, or if the name is in use with other events. An event that
  // this machine cannot count is no error here: it is absent from the measurements.
  explicit Region(std::string_view name, std::string_view events = "default");

  // Throws Error if the region is running in this thread already.
  [[gnu::always_inline]] void start() const { begin(Kind::kStart); }

  // Both return the delta since start() or lap(), and add it to total(). They throw Error if the
  // region is not running in this thread.
  [[gnu::always_inline]] Measurement stop() const {
    detail::mark();
    return finish(false);
  }
  [[gnu::always_inline]] Measurement lap() const {
    detail::mark();
    Measurement measurement = finish(true);
    detail::resume();
    return measurement;
  }

  // The sum over all threads, including exited ones. Calls during which an event was multiplexed
  // out are estimated from the preceding calls.
  Measurement total() const;

  // The overhead that is subtracted from each of this thread's measurements.
  Measurement overhead() const {
    while (prepare(Kind::kCalibrate)) empty_round();
    return calibration();
  }

  std::string_view name() const;

  // Whether this user's privileges restrict counting to user space.
  bool counts_user_space_only() const;

  // Whether this thread's last reading of the region's events needed no system call.
  bool reads_in_user_space() const;

  // Every region of the program, by name.
  static std::vector<Region> all();

 private:
  friend class Scope;
  friend struct detail::Access;

  enum class Kind { kStart, kScope, kCalibrate };

  explicit Region(detail::Definition* definition) : definition_(definition) {}

  [[gnu::always_inline]] static void empty_round() {
    detail::resume();
    detail::mark();
  }
  [[gnu::always_inline]] void begin(Kind kind) const {
    while (prepare(kind)) empty_round();
    detail::resume();
  }

  // Returns true while this thread's counters need another calibration iteration.
  bool prepare(Kind kind) const;
  Measurement finish(bool goes_on) const;
  void leave_scope() const noexcept;
  Measurement calibration() const;

  detail::Definition* definition_;
};

// Measures from its construction to its destruction. Inside a running measurement of the same
// region, as in recursion, it adds nothing.
class Scope {
 public:
  [[gnu::always_inline]] explicit Scope(const Region& region) : region_(region) {
    region_.begin(Region::Kind::kScope);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  [[gnu::always_inline]] ~Scope() {
    detail::mark();
    region_.leave_scope();
  }

 private:
  Region region_;
};

// Evicts this core's caches, by reading a buffer of twice the size of the largest.
void flush_caches();

// Flushes the cache lines of `bytes` bytes at `data` from every cache.
void flush_caches(const void* data, std::size_t bytes);

enum class Cache { kWarm, kCold };

// Measures `work` `times` times. kWarm runs it once unmeasured first; kCold flushes before each.
template <typename Work>
std::vector<Measurement> repeat(const Region& region, std::size_t times, Cache cache, Work&& work) {
  std::vector<Measurement> runs;
  runs.reserve(times);
  if (cache == Cache::kWarm) work();
  while (runs.size() < times) {
    if (cache == Cache::kCold) flush_caches();
    region.start();
    try {
      work();
    } catch (...) {
      region.stop();
      throw;
    }
    runs.push_back(region.stop());
  }
  return runs;
}

// The median of each value independently. Throws Error unless `runs` are calls of one region.
Measurement median(const std::vector<Measurement>& runs);

}  // namespace hwperf::region
