#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/clock.h"

namespace hwperf {

// The text of a response, shared by the threads that send it. It can be freed while they are
// blocked on their sockets. Thread-safe.
class ResponseBody {
 public:
  // The limits after which discard_if_stalled() frees the text.
  static constexpr Duration kMaxIdleTime = std::chrono::milliseconds(500);
  static constexpr Duration kMaxTransferTime = std::chrono::seconds(5);

  explicit ResponseBody(std::string text, Time now = Clock::now());

  size_t get_size() const { return size_; }

  // Null once discarded. Counts as progress. Do not hold the result across a blocking call.
  std::shared_ptr<const std::string> read_text(Time now = Clock::now());

  // Restarts both limits for another response. False if the text was discarded.
  bool restart_transfer(Time now);

  // Returns whether the text is discarded.
  bool discard_if_stalled(Time now);

 private:
  const size_t size_;
  std::mutex mutex_;
  std::shared_ptr<const std::string> text_;
  Time transfer_started_;
  Time last_read_;
};

// Bounds the memory of the bodies that are being sent. Not thread-safe.
class BodyPool {
 public:
  // Another body is admitted while the pool is below either limit.
  static constexpr size_t kMaxBytes = 4 << 20;
  static constexpr size_t kMinBodyCount = 2;

  // Discards stalled bodies, oldest first, until another is admitted. False if none is yet.
  bool reclaim_capacity(Time now);

  std::shared_ptr<ResponseBody> add_body(std::string text, Time now);

 private:
  struct Entry {
    std::weak_ptr<ResponseBody> body;
    size_t size;
  };

  bool has_capacity() const;

  std::vector<Entry> entries_;
};

}  // namespace hwperf
