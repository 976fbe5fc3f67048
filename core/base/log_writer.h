#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/base/clock.h"

namespace hwperf::log {

// Writes lines to a descriptor on its own thread, so that a descriptor that blocks or fails does
// not stop the callers. It leaves the descriptor's flags alone, because other processes share them.
// Thread-safe.
class Writer {
 public:
  struct Limits {
    size_t max_queued_bytes = size_t{1} << 20;
    Duration write_timeout = std::chrono::milliseconds(100);
    Duration flush_idle_timeout = std::chrono::seconds(1);
    Duration flush_timeout = std::chrono::seconds(5);
  };
  // Returns the line that reports `line_count` dropped lines.
  using DropFormatter = std::function<std::string(size_t line_count)>;

  Writer(int fd, DropFormatter format_drops, Limits limits);
  Writer(const Writer&) = delete;
  // Blocks until every queued line is written or has failed.
  ~Writer();

  // Waits until `line` is written, so that a crash does not lose it. After one wait has reached
  // write_timeout, no call waits until the queue is empty again. A line that does not fit in the
  // queue, or whose write fails, is dropped, and reported after the next successful write.
  void write(std::string line);

  // Waits until the queue is empty. Gives up after flush_idle_timeout without a finished line, or
  // after flush_timeout.
  void flush();

 private:
  void run();
  void write_queued_lines(std::unique_lock<std::mutex>& lock);
  bool write_unlocked(std::string line, std::unique_lock<std::mutex>& lock);

  const int fd_;
  const DropFormatter format_drops_;
  const Limits limits_;
  bool has_partial_line_ = false;  // Only thread_ uses it.

  std::mutex mutex_;
  std::condition_variable line_queued_;
  std::condition_variable line_finished_;
  std::vector<std::string> queue_;
  size_t queued_bytes_ = 0;  // Includes the lines that thread_ has taken and not finished.
  size_t accepted_count_ = 0;
  size_t finished_count_ = 0;
  size_t dropped_count_ = 0;
  bool is_idle_ = true;
  bool has_timed_out_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace hwperf::log
