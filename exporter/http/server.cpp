#include "exporter/http/server.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/counters/fd_budget.h"
#include "exporter/config/server_options.h"
#include "exporter/security/pem.h"

namespace hwperf {
namespace {

// Scrapes share one run of the collectors and serialize one at a time. Several threads only keep a
// scrape from waiting for the deadlines of others while a collector hangs.
constexpr size_t kMaxScrapeThreads = 8;
constexpr size_t kMaxDiagnosticsThreads = 2;

Response make_overload_response(std::string_view limit) {
  log::report_once(log::Level::kWarn, "rejecting requests with HTTP 503", {{"limit", limit}});
  return Response::make_text(503,
                             fmt::format("Too many concurrent requests ({}); retry later.", limit));
}

}  // namespace

ConnectionLimits get_default_connection_limits() {
  ConnectionLimits limits;
  limits.max_connections = std::clamp<size_t>(fd_budget::get_reserve(fd_budget::get_limit()) / 2, 1,
                                              limits.max_connections);
  return limits;
}

HttpServer::HttpServer(const Settings& settings, Classifier classifier, Handler handler,
                       const ConnectionLimits& limits)
    : classifier_(std::move(classifier)),
      handler_(std::move(handler)),
      password_timeout_(limits.request_timeout),
      max_scrapes_(settings.get_integer(options::kMaxRequests)),
      security_(settings.get_text(options::kWebConfigFile)),
      get_tls_policy_([this] {
        const auto rules = security_.get_rules();
        return rules ? rules->tls : nullptr;
      }),
      loop_(open_listeners(settings), make_tls_context(), limits),
      // A job outlives its evicted connection, so the queue needs a limit of its own.
      scrapes_({.max_running = kMaxScrapeThreads,
                .max_jobs = max_scrapes_ == 0 ? limits.max_connections : max_scrapes_}),
      diagnostics_({.max_running = kMaxDiagnosticsThreads, .max_jobs = limits.max_connections}),
      // bcrypt takes one core at most. Newest first, so that a valid password does not wait for a
      // backlog of wrong ones from its own address.
      passwords_({.max_jobs = limits.max_connections, .order = QueueOrder::kNewestFirst}),
      bridge_(loop_, {std::bind_front(&HttpServer::admit_request, this),
                      std::bind_front(&HttpServer::reject_request, this)}) {}

std::vector<std::string> HttpServer::get_addresses() const {
  std::vector<std::string> addresses;
  for (const Listener& listener : loop_.get_listeners()) addresses.push_back(listener.address);
  return addresses;
}

std::shared_ptr<SSL_CTX> HttpServer::make_tls_context() const {
  if (!security_.uses_tls()) return nullptr;
  std::shared_ptr<SSL_CTX> context(TlsPolicy::make_context(get_tls_policy_), SSL_CTX_free);
  if (!context) throw Error("cannot create a TLS context: {}", take_openssl_error());
  return context;
}

// In exporter-toolkit's order: the config, rate_limit, the password, --web.max-requests.
void HttpServer::admit_request(ConnectionPointer connection, Request request) {
  const auto exchange =
      std::make_shared<Exchange>(Exchange{std::move(request), security_.get_rules()});
  if (!exchange->rules) {
    return send_response(
        std::move(connection), *exchange,
        Response::make_text(500, "Invalid --web.config.file; see the exporter's log."));
  }
  const auto& rate_limit = exchange->rules->config.rate_limit;
  if (rate_limit && !rate_limiter_.take_token(*rate_limit, Clock::now())) {
    log::report_once(log::Level::kWarn, "rejecting requests with HTTP 429",
                     {{"limit", "rate_limit of --web.config.file"}});
    return send_response(std::move(connection), *exchange,
                         Response::make_text(429, "Too Many Requests"));
  }
  const auto is_valid =
      exchange->rules->authenticator->find_known_result(exchange->request.credentials);
  if (!is_valid.has_value()) return check_password(std::move(connection), exchange);
  exchange->is_authenticated = *is_valid;
  dispatch_request(std::move(connection), exchange, EventLoop::Caller::kPoller);
}

void HttpServer::check_password(ConnectionPointer connection, const ExchangePointer& exchange) {
  const auto run = [exchange](Connection& resumed) {
    exchange->is_authenticated =
        exchange->rules->authenticator->authenticate(exchange->request.credentials);
    resumed.deadline = Time::max();
  };
  const auto finish = [this, exchange](ConnectionPointer resumed) {
    dispatch_request(std::move(resumed), exchange, EventLoop::Caller::kOther);
  };
  const auto reject = [this, exchange](ConnectionPointer resumed) {
    send_response(std::move(resumed), *exchange, make_overload_response("password checks"));
  };
  connection->deadline = Clock::now() + password_timeout_;
  // Never on a poller, because a high bcrypt cost takes minutes or more.
  loop_.submit_task(passwords_, std::move(connection), {run, finish, reject},
                    EventLoop::Caller::kOther);
}

void HttpServer::dispatch_request(ConnectionPointer connection, const ExchangePointer& exchange,
                                  EventLoop::Caller caller) {
  if (!exchange->is_authenticated) {
    return send_response(
        std::move(connection), *exchange,
        Response::make_text(401, "Unauthorized",
                            "WWW-Authenticate: Basic realm=\"hwperf_exporter\"\r\n"));
  }
  const RequestKind kind = classifier_(exchange->request);
  if (kind == RequestKind::kImmediate) {
    return send_response(std::move(connection), *exchange, call_handler(exchange->request));
  }
  const bool is_scrape = kind == RequestKind::kScrape;
  const auto run = [this, exchange](Connection&) {
    exchange->response = call_handler(exchange->request);
  };
  const auto finish = [this, exchange](ConnectionPointer resumed) {
    send_response(std::move(resumed), *exchange, std::exchange(exchange->response, {}));
  };
  const auto reject = [this, exchange, is_scrape](ConnectionPointer resumed) {
    const std::string limit = is_scrape && max_scrapes_ != 0
                                  ? fmt::format("--web.max-requests={}", max_scrapes_)
                                  : "the connection limit";
    send_response(std::move(resumed), *exchange, make_overload_response(limit));
  };
  // Behind one proxy, only its timeout header tells Prometheus from other clients.
  const bool is_separate = !exchange->request.scrape_timeout.empty();
  loop_.submit_task(is_scrape ? scrapes_ : diagnostics_, std::move(connection),
                    {run, finish, reject, is_separate}, caller);
}

Response HttpServer::call_handler(const Request& request) const {
  try {
    return handler_(request);
  } catch (const std::exception& error) {
    log::report_once(log::Level::kError, "request failed", {{"error", error.what()}});
    return Response::make_text(500, "Internal error; see the exporter's log.");
  }
}

void HttpServer::reject_request(ConnectionPointer connection, int status) {
  send_response(std::move(connection), {.request = {.has_body = true}},
                Response::make_text(status, std::string(get_reason_phrase(status))));
}

void HttpServer::send_response(ConnectionPointer connection, const Exchange& exchange,
                               const Response& response) {
  using enum OutgoingMessage::Disposition;
  const Request& request = exchange.request;
  const bool keeps_alive = request.allows_keep_alive && response.status < 400;
  const auto closing = request.has_body ? kDrainAndClose : kClose;
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\n"
      "X-Content-Type-Options: nosniff\r\n{}{}{}\r\n",
      response.status, get_reason_phrase(response.status), response.content_type,
      response.body->get_size(), keeps_alive ? "" : "Connection: close\r\n", response.extra_headers,
      exchange.rules ? std::string_view(exchange.rules->config.headers) : "");
  loop_.send_message(std::move(connection),
                     {.head = std::move(head),
                      .body = request.method == "HEAD" ? nullptr : response.body,
                      .disposition = keeps_alive ? kKeepAlive : closing});
}

}  // namespace hwperf
