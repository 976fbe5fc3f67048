#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/config/settings.h"
#include "exporter/http/civetweb_bridge.h"
#include "exporter/http/event_loop.h"
#include "exporter/http/message.h"
#include "exporter/http/work_queue.h"
#include "exporter/security/rate_limiter.h"
#include "exporter/security/web_security.h"

namespace hwperf {

// The default limits, with at most half of the descriptors that the counters leave.
ConnectionLimits get_default_connection_limits();

// Applies the web config and the limits to each request, and passes it to one handler.
class HttpServer {
 public:
  using Classifier = std::function<RequestKind(const Request&)>;
  using Handler = std::function<Response(const Request&)>;

  // Throws Error if --web.config.file is invalid, or if it cannot listen.
  HttpServer(const Settings& settings, Classifier classifier, Handler handler,
             const ConnectionLimits& limits = get_default_connection_limits());

  // The listen addresses, with the bound port where port 0 was requested.
  std::vector<std::string> get_addresses() const;

  const WebSecurity& security() const { return security_; }

 private:
  // A request and its response.
  struct Exchange {
    Request request;
    std::shared_ptr<const WebSecurity::Rules> rules;
    bool is_authenticated = false;
    Response response;
  };
  using ExchangePointer = std::shared_ptr<Exchange>;

  std::shared_ptr<SSL_CTX> make_tls_context() const;
  void admit_request(ConnectionPointer connection, Request request);
  void check_password(ConnectionPointer connection, const ExchangePointer& exchange);
  void dispatch_request(ConnectionPointer connection, const ExchangePointer& exchange,
                        EventLoop::Caller caller);
  Response call_handler(const Request& request) const;
  void reject_request(ConnectionPointer connection, int status);
  void send_response(ConnectionPointer connection, const Exchange& exchange,
                     const Response& response);

  const Classifier classifier_;
  const Handler handler_;
  const Duration password_timeout_;
  const size_t max_scrapes_;  // --web.max-requests
  WebSecurity security_;
  const TlsPolicy::Source get_tls_policy_;
  RateLimiter rate_limiter_;
  // Each of these uses those before it, until its destructor returns.
  EventLoop loop_;
  WorkQueue scrapes_;
  WorkQueue diagnostics_;
  WorkQueue passwords_;
  CivetWebBridge bridge_;
};

}  // namespace hwperf
