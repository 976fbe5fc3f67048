#include "core/base/log_writer.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>

namespace hwperf::log {
namespace {

// Blocks every signal of the calling thread, and so of the threads that it starts, for its
// lifetime.
class SignalBlocker {
 public:
  SignalBlocker() {
    sigset_t all_signals;
    ::sigfillset(&all_signals);
    ::pthread_sigmask(SIG_SETMASK, &all_signals, &previous_mask_);
  }
  SignalBlocker(const SignalBlocker&) = delete;
  ~SignalBlocker() { ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr); }

 private:
  sigset_t previous_mask_{};
};

// Returns the number of bytes written, which is less than the size of `text` only after an error.
size_t write_blocking(int fd, std::string_view text) {
  size_t offset = 0;
  while (offset < text.size()) {
    const ssize_t size = TEMP_FAILURE_RETRY(::write(fd, &text[offset], text.size() - offset));
    if (size > 0) {
      offset += size;
      continue;
    }
    // Another process may have set O_NONBLOCK.
    pollfd request{fd, POLLOUT};
    if (size == 0 || errno != EAGAIN || TEMP_FAILURE_RETRY(::poll(&request, 1, -1)) < 0) break;
  }
  return offset;
}

}  // namespace

Writer::Writer(int fd, DropFormatter format_drops, Limits limits)
    : fd_(fd), format_drops_(std::move(format_drops)), limits_(limits) {
  // A write may raise SIGPIPE, SIGXFSZ or SIGTTOU, and SIGTERM is for another thread.
  const SignalBlocker blocker;
  thread_ = std::thread(&Writer::run, this);
}

Writer::~Writer() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  line_queued_.notify_one();
  thread_.join();
}

void Writer::write(std::string line) {
  std::unique_lock lock(mutex_);
  if (queued_bytes_ >= limits_.max_queued_bytes) {
    ++dropped_count_;
    return;
  }
  queued_bytes_ += line.size();
  queue_.push_back(std::move(line));
  is_idle_ = false;
  line_queued_.notify_one();
  const size_t line_number = ++accepted_count_;
  const auto is_wait_over = [&] { return has_timed_out_ || finished_count_ >= line_number; };
  if (!line_finished_.wait_for(lock, limits_.write_timeout, is_wait_over)) has_timed_out_ = true;
}

void Writer::flush() {
  const Time deadline = Clock::now() + limits_.flush_timeout;
  std::unique_lock lock(mutex_);
  while (!is_idle_ && Clock::now() < deadline) {
    const size_t initial_count = finished_count_;
    const auto has_progressed = [&] { return is_idle_ || finished_count_ != initial_count; };
    const Time idle_deadline = std::min(deadline, Clock::now() + limits_.flush_idle_timeout);
    if (!line_finished_.wait_until(lock, idle_deadline, has_progressed)) return;
  }
}

void Writer::run() {
  std::unique_lock lock(mutex_);
  for (;;) {
    line_queued_.wait(lock, [&] { return is_stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    while (!queue_.empty()) write_queued_lines(lock);
    is_idle_ = true;
    has_timed_out_ = false;
    line_finished_.notify_all();
  }
}

void Writer::write_queued_lines(std::unique_lock<std::mutex>& lock) {
  bool is_written = false;
  for (std::string& line : std::exchange(queue_, {})) {
    const size_t size = line.size();
    is_written = write_unlocked(std::move(line), lock);
    if (!is_written) ++dropped_count_;
    queued_bytes_ -= size;
    ++finished_count_;
    line_finished_.notify_all();
  }
  if (!is_written || dropped_count_ == 0) return;
  const size_t reported_count = dropped_count_;
  if (write_unlocked(format_drops_(reported_count), lock)) dropped_count_ -= reported_count;
}

bool Writer::write_unlocked(std::string line, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  if (has_partial_line_) line.insert(0, "\n");
  const size_t size = write_blocking(fd_, line);
  if (size > 0) has_partial_line_ = line[size - 1] != '\n';
  lock.lock();
  return size == line.size();
}

}  // namespace hwperf::log
