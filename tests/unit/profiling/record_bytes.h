#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <string>

// Records as the kernel lays them out.
namespace hwperf::record_bytes {

template <typename... Fields>
std::string pack_fields(Fields... fields) {
  return (std::string(reinterpret_cast<const char*>(&fields), sizeof fields) + ...);
}

inline std::string add_header(uint32_t type, uint16_t misc, const std::string& body) {
  return pack_fields(type, misc, static_cast<uint16_t>(sizeof(perf_event_header) + body.size())) +
         body;
}

// Of an event with a fixed period.
inline std::string make_sample(uint64_t time, int32_t pid, uint64_t address) {
  return add_header(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER,
                    pack_fields(address, pid, pid, time));
}

inline std::string make_mmap(uint64_t time, int32_t pid, uint64_t start, uint64_t length,
                             std::string path) {
  path.resize(path.size() / 8 * 8 + 8);
  return add_header(PERF_RECORD_MMAP, 0,
                    pack_fields(pid, pid, start, length, uint64_t{0}) + path + pack_fields(time));
}

inline std::string make_exec(uint64_t time, int32_t pid) {
  return add_header(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC,
                    pack_fields(pid, pid, uint64_t{'x'}, time));
}

inline std::string make_lost(uint64_t count) {
  return add_header(PERF_RECORD_LOST, 0, pack_fields(uint64_t{1}, count));
}

inline std::string make_throttle() {
  return add_header(PERF_RECORD_THROTTLE, 0, pack_fields(uint64_t{1}, uint64_t{1}, uint64_t{1}));
}

}  // namespace hwperf::record_bytes
