#include "exporter/http/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/error.h"
#include "core/base/log.h"
#include "exporter/http/request_head.h"

namespace hwperf {
namespace {

using State = Connection::State;
using Disposition = OutgoingMessage::Disposition;

// The ids in epoll events. The listeners' follow, and then the connections', which are not reused.
constexpr uint64_t kStopId = 0;
constexpr uint64_t kTimerId = 1;
constexpr uint64_t kFirstListenerId = 2;

constexpr int kAcceptBatchSize = 16;
constexpr Duration kAcceptRetryDelay = std::chrono::milliseconds(100);

// With this many handshakes queued, new clients get a HelloRetryRequest for kOverloadDuration.
constexpr size_t kOverloadHandshakeCount = 8;
constexpr Duration kOverloadDuration = std::chrono::seconds(1);

Fd check_descriptor(int descriptor) {
  if (descriptor < 0) throw Error("cannot start the HTTP server: {}", format_errno(errno));
  return Fd(descriptor);
}

void abort_connection(ConnectionPointer connection) {
  if (connection->state == State::kWriting) connection->stream.enable_reset();
  connection.reset();
}

// An exception, such as std::bad_alloc, closes the connection that `step` owns.
template <typename Step>
void call_and_log_errors(const Step& step) {
  try {
    step();
  } catch (const std::exception& error) {
    log::report_once(log::Level::kError, "connection failed", {{"error", error.what()}});
  }
}

}  // namespace

EventLoop::EventLoop(std::vector<Listener> listeners, std::shared_ptr<SSL_CTX> tls_context,
                     ConnectionLimits limits)
    : listeners_(std::move(listeners)),
      tls_context_(std::move(tls_context)),
      limits_(limits),
      epoll_(check_descriptor(::epoll_create1(EPOLL_CLOEXEC))),
      timer_(check_descriptor(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC))),
      stop_event_(check_descriptor(::eventfd(0, EFD_CLOEXEC))),
      next_id_(kFirstListenerId + listeners_.size()),
      // Newest first, so that a client does not wait for a backlog from its own address.
      handshakes_({.max_jobs = limits.max_connections, .order = QueueOrder::kNewestFirst}) {
  watch_descriptor(EPOLL_CTL_ADD, stop_event_.get(), EPOLLIN, kStopId);
  watch_descriptor(EPOLL_CTL_ADD, timer_.get(), EPOLLIN | EPOLLET, kTimerId);
  for (size_t index = 0; index < listeners_.size(); ++index) watch_listener(EPOLL_CTL_ADD, index);
}

ConnectionPointer EventLoop::wait_for_request() {
  ConnectionPointer connection;
  while (!connection) {
    // One event at a time, because this thread may then block in a task.
    epoll_event event{};
    if (::epoll_wait(epoll_.get(), &event, 1, -1) != 1) continue;
    const uint64_t id = event.data.u64;
    if (id == kStopId) break;
    call_and_log_errors([&] { connection = handle_event(id); });
  }
  return connection;
}

void EventLoop::submit_task(WorkQueue& queue, ConnectionPointer connection, Task task,
                            Caller caller) {
  struct Progress {
    Task task;
    uint64_t id;
    ConnectionPointer connection;  // From the end of Task::run until Task::finish.
  };
  const auto progress = std::make_shared<Progress>(Progress{std::move(task), connection->id});
  const std::string key = connection->peer_address + (progress->task.is_separate ? "+" : "");
  const auto run = [this, progress] {
    call_and_log_errors([&] {
      ConnectionPointer resumed = resume_connection(progress->id);
      if (resumed) progress->task.run(*resumed);
      progress->connection = std::move(resumed);
    });
  };
  const auto finish = [progress] {
    call_and_log_errors([&] {
      if (progress->connection) progress->task.finish(std::move(progress->connection));
    });
  };
  const auto reject = [this, progress] {
    call_and_log_errors([&] {
      if (auto resumed = resume_connection(progress->id)) progress->task.reject(std::move(resumed));
    });
  };
  suspend_connection(std::move(connection), IoStatus::kDone);
  queue.submit(key, {run, finish, reject}, caller == Caller::kPoller ? &poller_permit_ : nullptr);
}

void EventLoop::send_message(ConnectionPointer connection, OutgoingMessage message) {
  connection->state = State::kWriting;
  connection->output = std::move(message);
  continue_writing(std::move(connection));
}

void EventLoop::stop() { ::eventfd_write(stop_event_.get(), 1); }

ConnectionPointer EventLoop::handle_event(uint64_t id) {
  if (id == kTimerId) {
    handle_timer();
    return nullptr;
  }
  const size_t index = id - kFirstListenerId;
  ConnectionPointer connection =
      index < listeners_.size() ? accept_connections(index) : resume_connection(id);
  return connection ? continue_connection(std::move(connection)) : nullptr;
}

// Returns the last plain connection, whose request has usually arrived. Passing that through epoll
// would wake another thread.
ConnectionPointer EventLoop::accept_connections(size_t listener_index) {
  struct Accepted {
    Fd socket;
    sockaddr_storage address{};
  };
  std::array<Accepted, kAcceptBatchSize> batch;
  const size_t max_count = std::clamp<size_t>(limits_.max_connections / 8, 1, batch.size());
  size_t count = 0;
  for (; count < max_count; ++count) {
    socklen_t length = sizeof(sockaddr_storage);
    const int socket = ::accept4(listeners_[listener_index].socket.get(),
                                 reinterpret_cast<sockaddr*>(&batch[count].address), &length,
                                 SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0) break;
    batch[count].socket = Fd(socket);
  }
  if (count == 0 && errno != EAGAIN && errno != ECONNABORTED) {
    handle_accept_error(listener_index, errno);
    return nullptr;
  }
  watch_listener(EPOLL_CTL_MOD, listener_index);

  for (size_t i = 0; i < count; ++i) {
    auto connection = std::make_shared<Connection>(
        Connection{.id = next_id_++,
                   .stream = Stream(std::move(batch[i].socket)),
                   .peer_address = format_ip_address(batch[i].address),
                   .deadline = Clock::now() + limits_.request_timeout});
    if (i + 1 == count && !tls_context_) return connection;
    suspend_connection(std::move(connection), IoStatus::kWaitReadable);
  }
  return nullptr;
}

// The listener stays readable, so accepting again without a freed descriptor or a delay would spin.
void EventLoop::handle_accept_error(size_t listener_index, int error) {
  std::unique_lock lock(mutex_);
  ConnectionPointer victim =
      error == EMFILE ? table_.extract_victim(ConnectionTable::Candidates::kNotIdle) : nullptr;
  if (victim) {
    abort_connection(std::move(victim));
    watch_listener(EPOLL_CTL_MOD, listener_index);
  } else {
    paused_listeners_.push_back(listener_index);
    schedule_timer(Clock::now() + kAcceptRetryDelay);
  }
  lock.unlock();
  log::report_once(log::Level::kWarn, "cannot accept a connection",
                   {{"error", format_errno(error)}});
}

void EventLoop::handle_timer() {
  std::unique_lock lock(mutex_);
  for (const size_t index : paused_listeners_) watch_listener(EPOLL_CTL_MOD, index);
  paused_listeners_.clear();
  std::vector<ConnectionPointer> expired = table_.extract_expired(Clock::now());
  timer_expiry_ = Time::max();
  schedule_timer(table_.get_earliest_deadline());
  lock.unlock();
  for (ConnectionPointer& connection : expired) abort_connection(std::move(connection));
}

ConnectionPointer EventLoop::continue_connection(ConnectionPointer connection) {
  switch (connection->state) {
    case State::kAccepted:
      if (!tls_context_) return continue_reading(std::move(connection));
      [[fallthrough]];
    case State::kHandshake:
      continue_handshake(std::move(connection));
      break;
    case State::kIdle:
      connection->state = State::kReading;
      connection->deadline = Clock::now() + limits_.request_timeout;
      [[fallthrough]];
    case State::kReading:
      return continue_reading(std::move(connection));
    case State::kWriting:
      continue_writing(std::move(connection));
      break;
    case State::kDraining:
      continue_draining(std::move(connection));
      break;
    case State::kHandling:  // It is not armed in epoll.
      break;
  }
  return nullptr;
}

// A signature takes up to milliseconds, so a burst of handshakes must not occupy every poller.
void EventLoop::continue_handshake(ConnectionPointer connection) {
  const auto status = std::make_shared<IoStatus>();
  const auto run = [this, status](Connection& resumed) {
    const Time now = Clock::now();
    if (handshakes_.get_queued_count() >= kOverloadHandshakeCount) {
      overload_end_ = now + kOverloadDuration;
    }
    *status = resumed.stream.continue_handshake(tls_context_.get(), now < overload_end_);
  };
  const auto finish = [this, status](ConnectionPointer resumed) {
    const bool is_done = *status == IoStatus::kDone;
    resumed->state = is_done ? State::kReading : State::kHandshake;
    suspend_connection(std::move(resumed), is_done ? IoStatus::kWaitReadable : *status);
  };
  // A handshake in progress does not queue behind new ClientHellos.
  const bool is_in_progress = connection->state == State::kHandshake;
  submit_task(handshakes_, std::move(connection), {run, finish, abort_connection, is_in_progress},
              Caller::kPoller);
}

// Reads once for each event, so that a fast sender does not keep the thread.
ConnectionPointer EventLoop::continue_reading(ConnectionPointer connection) {
  HeadStatus head_status = extract_request_head(connection->input, connection->request_head);
  IoStatus status = IoStatus::kDone;
  if (head_status == HeadStatus::kIncomplete) {
    status = connection->stream.read_some(connection->input);
    head_status = extract_request_head(connection->input, connection->request_head);
  }
  if (head_status == HeadStatus::kIncomplete) {
    if (status == IoStatus::kDone) connection->state = State::kReading;
    suspend_connection(std::move(connection),
                       status == IoStatus::kDone ? IoStatus::kWaitReadable : status);
    return nullptr;
  }
  if (head_status == HeadStatus::kInvalid) connection->request_head.clear();
  connection->state = State::kHandling;
  connection->deadline = Time::max();
  return connection;
}

void EventLoop::continue_writing(ConnectionPointer connection) {
  IoStatus status = connection->output.write_to(connection->stream);
  Duration timeout = limits_.request_timeout;
  if (status == IoStatus::kDone) {
    const Disposition disposition = std::exchange(connection->output, {}).disposition;
    status = IoStatus::kWaitReadable;
    if (disposition != Disposition::kKeepAlive) {
      connection->stream.shut_down_output();
      if (disposition == Disposition::kClose && connection->input.empty()) return;
      connection->state = State::kDraining;
      timeout = limits_.drain_timeout;
    } else if (connection->input.empty()) {
      connection->state = State::kIdle;
      timeout = limits_.idle_timeout;
    } else {
      // A pipelined request causes no further input event.
      connection->state = State::kReading;
      status = IoStatus::kWaitWritable;
    }
  }
  connection->deadline = Clock::now() + timeout;
  suspend_connection(std::move(connection), status);
}

void EventLoop::continue_draining(ConnectionPointer connection) {
  connection->input.clear();
  if (connection->stream.read_some(connection->input) == IoStatus::kClosed) return;
  suspend_connection(std::move(connection), IoStatus::kWaitReadable);
}

// Moves the connection to the table until its socket is ready, or with kDone until its task starts.
// Closes it with kClosed, or after its deadline.
void EventLoop::suspend_connection(ConnectionPointer connection, IoStatus status) {
  if (status == IoStatus::kClosed || connection->deadline <= Clock::now()) {
    return abort_connection(std::move(connection));
  }
  std::unique_lock lock(mutex_);
  // Under mutex_, so that the event finds the connection, and no other thread closes it meanwhile.
  if (status != IoStatus::kDone) {
    const int operation =
        std::exchange(connection->is_in_epoll, true) ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    const uint32_t events = status == IoStatus::kWaitReadable ? EPOLLIN : EPOLLOUT;
    if (!watch_descriptor(operation, connection->stream.get_descriptor(), events | EPOLLONESHOT,
                          connection->id)) {
      return;
    }
  }
  schedule_timer(connection->deadline);
  table_.insert(std::move(connection));
  if (table_.get_size() <= limits_.max_connections) return;
  ConnectionPointer victim = table_.extract_victim(ConnectionTable::Candidates::kAll);
  lock.unlock();
  const std::string address = victim->peer_address;
  abort_connection(std::move(victim));
  if (log::record_fault("connection limit", "")) {
    log::warn("too many connections; closing the oldest of the address that has the most",
              {{"limit", std::to_string(limits_.max_connections)}, {"address", address}});
  }
}

ConnectionPointer EventLoop::resume_connection(uint64_t id) {
  const std::lock_guard lock(mutex_);
  return table_.extract(id);
}

bool EventLoop::watch_descriptor(int operation, int descriptor, uint32_t events, uint64_t id) {
  epoll_event event{.events = events, .data = {.u64 = id}};
  return ::epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
}

void EventLoop::watch_listener(int operation, size_t index) {
  if (!watch_descriptor(operation, listeners_[index].socket.get(), EPOLLIN | EPOLLONESHOT,
                        kFirstListenerId + index)) {
    throw Error("cannot poll {}: {}", listeners_[index].address, format_errno(errno));
  }
}

// Requires mutex_. A later `time` leaves the timer as it is, so most requests do not set it.
void EventLoop::schedule_timer(Time time) {
  if (time >= timer_expiry_) return;
  timer_expiry_ = time;
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  const itimerspec setting{
      .it_value = {seconds.count(), (time.time_since_epoch() - seconds).count()}};
  ::timerfd_settime(timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

}  // namespace hwperf
