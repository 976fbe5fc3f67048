#pragma once

#include <fcntl.h>

#include <functional>
#include <map>

#include "core/counters/perf_event.h"

namespace hwperf::events_test {

// Records the opened events. `get_delta` gives each counter's increase between two reads.
class ScriptedPmu final : public PerfSystem {
 public:
  struct Opened {
    perf_event_attr attr;
    int cpu;
    uint64_t count = 0;
  };

  std::function<uint64_t(const Opened&)> get_delta = [](const Opened&) { return 0; };
  std::function<int(const Opened&)> get_open_errno = [](const Opened&) { return 0; };
  uint64_t running_ns = kSecond;  // Of each second.
  std::vector<Opened> opened;

  Fd open(const perf_event_attr& attr, PerfTarget target, int leader_fd) override {
    errno = get_open_errno({attr, target.cpu});
    if (errno != 0) return {};
    Fd fd(::open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (leader_fd < 0) groups_[fd.get()] = {};
    groups_[leader_fd < 0 ? fd.get() : leader_fd].members.push_back(opened.size());
    opened.push_back({attr, target.cpu});
    return fd;
  }

  int read(int fd, std::span<uint64_t> words) override {
    Group& group = groups_.at(fd);
    size_t length = 0;
    words[length++] = group.members.size();
    words[length++] = group.enabled_ns += kSecond;
    words[length++] = group.running_ns += running_ns;
    for (const size_t i : group.members) words[length++] = opened[i].count += get_delta(opened[i]);
    return static_cast<int>(length);
  }

  bool enable(int) override { return true; }
  bool disable(int) override { return true; }

 private:
  static constexpr uint64_t kSecond = 1'000'000'000;

  struct Group {
    std::vector<size_t> members;
    uint64_t enabled_ns = 0;
    uint64_t running_ns = 0;
  };

  std::map<int, Group> groups_;
};

}  // namespace hwperf::events_test
