#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/fd.h"
#include "exporter/http/event_loop.h"
#include "exporter/http/message.h"

struct mg_connection;
struct mg_context;

namespace hwperf {

// Relays the requests of an EventLoop to CivetWeb, which parses them and calls the handler.
//
// CivetWeb gives each connection a thread of a fixed pool, so it gets no client's socket. Each of
// its workers has one end of a socketpair as its connection. Between two requests the worker runs
// the EventLoop, inside a callback, and writes the next complete head to the other end. So a
// request stays on one thread, and no client can keep a worker waiting. A head that repeats its
// connection's previous one, as Prometheus's do, is not parsed again.
//
// CivetWeb has no call that takes a socket. Its listening socket is therefore replaced with an
// eventfd that is always readable, and civetweb_bridge.cpp defines accept(), which on CivetWeb's
// thread blocks until a worker needs a socketpair. All that this assumes of CivetWeb, static or
// shared, is that it calls accept() on a readable listener.
class CivetWebBridge {
 public:
  struct Handlers {
    std::function<void(ConnectionPointer, Request)> handle_request;
    std::function<void(ConnectionPointer, int status)> reject_request;  // It does not parse.
  };

  // Throws Error.
  CivetWebBridge(EventLoop& loop, Handlers handlers);

  // Stops `loop`.
  ~CivetWebBridge();

  // For accept(). Returns CivetWeb's end of a new socketpair, or -1.
  int create_worker_socket();

 private:
  struct Session;

  void stop_workers();
  void replace_listener(const mg_context* context);
  Session* begin_session();
  void relay_next_request(Session& session);
  void dispatch_request(mg_connection* connection);
  void end_session(std::unique_ptr<Session> session);

  EventLoop& loop_;
  const Handlers handlers_;
  std::string startup_error_;

  std::mutex mutex_;
  std::condition_variable socket_needed_;
  int session_count_ = 0;
  Fd unclaimed_socket_;  // This side's end of the latest socketpair, until a session takes it.
  bool is_stopping_ = false;

  mg_context* context_ = nullptr;
};

using QueryFields = std::vector<std::pair<std::string, std::string>>;
QueryFields decode_query(std::string query);

// "OK" for 200.
std::string_view get_reason_phrase(int status);

}  // namespace hwperf
