#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "exporter/http/connection_table.h"
#include "exporter/http/listener.h"
#include "exporter/http/work_queue.h"

namespace hwperf {

struct ConnectionLimits {
  size_t max_connections = 1024;
  // For a handshake and a request's head together, and for each step of sending a response.
  Duration request_timeout = std::chrono::seconds(30);
  Duration idle_timeout = std::chrono::seconds(75);  // Above a scrape interval of one minute.
  Duration drain_timeout = std::chrono::seconds(2);
};

// All I/O with clients, none of which blocks: a connection that waits holds no thread. The loop has
// no thread of its own, and runs on those that call wait_for_request(). Thread-safe.
class EventLoop {
 public:
  // The steps of a WorkQueue::Job for one connection. Only `run` may block.
  struct Task {
    std::function<void(Connection&)> run;
    std::function<void(ConnectionPointer)> finish;
    std::function<void(ConnectionPointer)> reject;
    bool is_separate = false;  // Queues apart from the other tasks of its peer address.
  };
  // With kPoller, the caller is one of at least two threads that call wait_for_request(), and may
  // run the task itself while no other one does so.
  enum class Caller { kPoller, kOther };

  // `tls_context` is null for plain HTTP. Throws Error.
  EventLoop(std::vector<Listener> listeners, std::shared_ptr<SSL_CTX> tls_context,
            ConnectionLimits limits);

  const std::vector<Listener>& get_listeners() const { return listeners_; }

  // Returns a connection that has received a request, or null after stop(). Its request_head is
  // empty if the request is invalid.
  ConnectionPointer wait_for_request();

  // While the task is queued, its connection can expire or be evicted, which cancels the task.
  void submit_task(WorkQueue& queue, ConnectionPointer connection, Task task, Caller caller);

  void send_message(ConnectionPointer connection, OutgoingMessage message);

  void stop();

 private:
  ConnectionPointer handle_event(uint64_t id);
  ConnectionPointer accept_connections(size_t listener_index);
  void handle_accept_error(size_t listener_index, int error);
  void handle_timer();

  ConnectionPointer continue_connection(ConnectionPointer connection);
  void continue_handshake(ConnectionPointer connection);
  ConnectionPointer continue_reading(ConnectionPointer connection);
  void continue_writing(ConnectionPointer connection);
  void continue_draining(ConnectionPointer connection);

  void suspend_connection(ConnectionPointer connection, IoStatus status);
  ConnectionPointer resume_connection(uint64_t id);
  bool watch_descriptor(int operation, int descriptor, uint32_t events, uint64_t id);
  void watch_listener(int operation, size_t index);
  void schedule_timer(Time time);

  const std::vector<Listener> listeners_;
  const std::shared_ptr<SSL_CTX> tls_context_;
  const ConnectionLimits limits_;
  const Fd epoll_;
  const Fd timer_;
  const Fd stop_event_;
  std::atomic<uint64_t> next_id_;
  std::mutex poller_permit_;  // Held by the poller that runs a task.

  std::mutex mutex_;
  ConnectionTable table_;
  Time timer_expiry_ = Time::max();
  std::vector<size_t> paused_listeners_;

  Time overload_end_;  // Only the running job of handshakes_ uses it.
  WorkQueue handshakes_;
};

}  // namespace hwperf
