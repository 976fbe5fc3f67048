#include "exporter/http/civetweb_bridge.h"

#include <civetweb.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "exporter/http/request_head.h"

namespace hwperf {
namespace {

// One may block in a task while the other polls.
constexpr int kWorkerCount = 2;

// The bridge whose CivetWeb accepts on this thread, which uses accept() for nothing else.
thread_local CivetWebBridge* accepting_bridge = nullptr;

std::string_view to_view(const char* text) { return text == nullptr ? "" : text; }

CivetWebBridge& get_bridge(const mg_context* context) {
  return *static_cast<CivetWebBridge*>(mg_get_user_data(context));
}

// The "name:password" of a Basic Authorization header; empty if it is absent or malformed.
std::string decode_credentials(std::string_view authorization) {
  const auto words = split(authorization, ' ');
  if (words.size() != 2 || to_lower_case(words[0]) != "basic") return "";
  std::string decoded(words[1].size() + 1, '\0');
  size_t length = decoded.size();
  const int error_offset = mg_base64_decode(
      words[1].data(), words[1].size(), reinterpret_cast<unsigned char*>(decoded.data()), &length);
  return error_offset == -1 ? decoded.substr(0, length - 1) : "";
}

// Errs toward true, so that no part of a body is taken for the next request.
bool may_have_body(const mg_request_info& info) {
  if (info.num_headers >= MG_MAX_HEADERS) return true;  // CivetWeb ignores further fields.
  return std::any_of(
      info.http_headers, info.http_headers + info.num_headers, [](const mg_header& field) {
        return mg_strcasecmp(field.name, "Transfer-Encoding") == 0 ||
               (mg_strcasecmp(field.name, "Content-Length") == 0 && to_view(field.value) != "0");
      });
}

// Checks every field: CivetWeb ends its connection after an "upgrade" in any of them, and would
// then not read the next request, which may be another client's.
bool has_only_keep_alive_options(const mg_request_info& info) {
  return std::all_of(info.http_headers, info.http_headers + info.num_headers,
                     [](const mg_header& field) {
                       return mg_strcasecmp(field.name, "Connection") != 0 ||
                              mg_strcasecmp(field.value, "keep-alive") == 0;
                     });
}

Request read_request(const mg_connection* connection, const Connection& client) {
  const auto get_header = [&](const char* name) {
    return std::string(to_view(mg_get_header(connection, name)));
  };
  const mg_request_info& info = *mg_get_request_info(connection);
  const bool has_body = may_have_body(info);
  return {.method = std::string(to_view(info.request_method)),
          .path = std::string(to_view(info.local_uri)),
          .query = std::string(to_view(info.query_string)),
          .accept_encoding = get_header("Accept-Encoding"),
          .scrape_timeout = get_header("X-Prometheus-Scrape-Timeout-Seconds"),
          .user_agent = get_header("User-Agent"),
          .forwarded_for = get_header("X-Forwarded-For"),
          .credentials = decode_credentials(get_header("Authorization")),
          .peer_address = client.peer_address,
          .connection = client.identity,
          .has_body = has_body,
          .allows_keep_alive = !has_body && to_view(info.http_version) == "1.1" &&
                               has_only_keep_alive_options(info)};
}

// An exception must not unwind through CivetWeb's frames.
template <typename Callback>
void call_from_civetweb(const Callback& callback) noexcept {
  try {
    callback();
  } catch (const std::exception& error) {
    log::report_once(log::Level::kError, "request failed", {{"error", error.what()}});
  }
}

}  // namespace

// One worker's socketpair. CivetWeb closes it after an invalid request or a client's last one.
struct CivetWebBridge::Session {
  Fd socket;
  ConnectionPointer client;  // While CivetWeb parses its request.
  int error_status = 400;

  static Session* find(const mg_connection* connection) {
    return static_cast<Session*>(mg_get_user_connection_data(connection));
  }
};

CivetWebBridge::CivetWebBridge(EventLoop& loop, Handlers handlers)
    : loop_(loop), handlers_(std::move(handlers)) {
  mg_callbacks callbacks{};
  callbacks.init_context = [](const mg_context* context) {
    get_bridge(context).replace_listener(context);
  };
  callbacks.init_thread = [](const mg_context* context, int thread_type) -> void* {
    constexpr int kMasterThread = 0;
    if (thread_type == kMasterThread) accepting_bridge = &get_bridge(context);
    return nullptr;
  };
  callbacks.init_connection = [](const mg_connection* connection, void** session) {
    *session = get_bridge(mg_get_context(connection)).begin_session();
    return 0;
  };
  callbacks.begin_request = [](mg_connection* connection) {
    get_bridge(mg_get_context(connection)).dispatch_request(connection);
    return 200;  // Any status marks the request as handled.
  };
  callbacks.http_error = [](mg_connection* connection, int status, const char*) {
    Session::find(connection)->error_status = status;
    return 0;
  };
  callbacks.connection_close = [](const mg_connection* connection) {
    get_bridge(mg_get_context(connection))
        .end_session(std::unique_ptr<Session>(Session::find(connection)));
  };
  callbacks.log_message = [](const mg_connection*, const char* message) {
    log::debug("http", {{"message", message}});
    return 1;
  };

  const std::string worker_count = std::to_string(kWorkerCount);
  // extract_request_head() may add a CR to each of the last two lines.
  const std::string max_head_size = std::to_string(kMaxRequestHeadSize + 2);
  // clang-format off
  const char* options[] = {
      "listening_ports", "127.0.0.1:0",  // Closed before CivetWeb's threads start.
      "num_threads", worker_count.c_str(),
      "max_request_size", max_head_size.c_str(),
      "enable_keep_alive", "yes",
      nullptr};
  // clang-format on
  mg_init_data init{.callbacks = &callbacks, .user_data = this, .configuration_options = options};
  char error_text[256] = "";
  mg_error_data error{.text = error_text, .text_buffer_size = sizeof error_text};
  mg_init_library(MG_FEATURES_DEFAULT);
  context_ = mg_start2(&init, &error);
  if (context_ != nullptr && startup_error_.empty()) return;
  stop_workers();
  throw Error("cannot start CivetWeb: {}{}", error_text, startup_error_);
}

CivetWebBridge::~CivetWebBridge() { stop_workers(); }

void CivetWebBridge::stop_workers() {
  loop_.stop();
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
    socket_needed_.notify_one();
  }
  mg_stop(context_);
}

void CivetWebBridge::replace_listener(const mg_context* context) {
  mg_server_port port{};
  mg_get_server_ports(context, 1, &port);
  const Fd readable(::eventfd(1, EFD_CLOEXEC));
  for (int descriptor = 0; readable && descriptor < ::getdtablesize(); ++descriptor) {
    if (is_listening_stream(descriptor) &&
        format_local_address(descriptor) == fmt::format("127.0.0.1:{}", port.port) &&
        ::dup3(readable.get(), descriptor, O_CLOEXEC) == descriptor) {
      return;
    }
  }
  startup_error_ = "cannot replace its listening socket: " + format_errno(errno);
}

int CivetWebBridge::create_worker_socket() {
  constexpr Duration kRetryDelay = std::chrono::milliseconds(100);
  std::unique_lock lock(mutex_);
  while (true) {
    socket_needed_.wait(lock, [&] {
      return is_stopping_ || (session_count_ < kWorkerCount && !unclaimed_socket_);
    });
    if (is_stopping_) return -1;
    int sockets[2];
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0) {
      unclaimed_socket_ = Fd(sockets[0]);
      return sockets[1];
    }
    socket_needed_.wait_for(lock, kRetryDelay);
  }
}

CivetWebBridge::Session* CivetWebBridge::begin_session() {
  auto session = std::make_unique<Session>();
  {
    const std::lock_guard lock(mutex_);
    session->socket = std::move(unclaimed_socket_);
    if (++session_count_ < kWorkerCount) socket_needed_.notify_one();
  }
  relay_next_request(*session);
  return session.release();
}

void CivetWebBridge::relay_next_request(Session& session) {
  while ((session.client = loop_.wait_for_request())) {
    Connection& client = *session.client;
    if (client.request_head.empty()) {
      call_from_civetweb([&] { handlers_.reject_request(std::move(session.client), 400); });
    } else if (client.request_head == client.parsed_head) {
      call_from_civetweb(
          [&] { handlers_.handle_request(std::move(session.client), client.parsed_request); });
    } else {
      client.parsed_head = std::move(client.request_head);
      const std::string& head = client.parsed_head;
      const ssize_t size = ::send(session.socket.get(), head.data(), head.size(), MSG_NOSIGNAL);
      if (size == std::ssize(head)) return;
      session.error_status = 500;
      break;
    }
  }
  ::shutdown(session.socket.get(), SHUT_WR);
}

void CivetWebBridge::dispatch_request(mg_connection* connection) {
  Session& session = *Session::find(connection);
  // CivetWeb reads another request only where the client's connection would persist.
  bool is_reusable = false;
  call_from_civetweb([&] {
    Connection& client = *session.client;
    client.parsed_request = read_request(connection, client);
    is_reusable = client.parsed_request.allows_keep_alive;
    handlers_.handle_request(std::move(session.client), client.parsed_request);
  });
  if (is_reusable) {
    relay_next_request(session);
  } else {
    mg_disable_connection_keep_alive(connection);
  }
}

void CivetWebBridge::end_session(std::unique_ptr<Session> session) {
  if (!session) return;
  if (session->client) {
    call_from_civetweb(
        [&] { handlers_.reject_request(std::move(session->client), session->error_status); });
  }
  session.reset();
  const std::lock_guard lock(mutex_);
  --session_count_;
  socket_needed_.notify_one();
}

QueryFields decode_query(std::string query) {
  std::vector<mg_header> fields(std::ranges::count(query, '&') + 1);
  fields.resize(mg_split_form_urlencoded(query.data(), fields.data(), fields.size()));
  QueryFields pairs;
  for (const mg_header& field : fields) pairs.emplace_back(field.name, to_view(field.value));
  return pairs;
}

std::string_view get_reason_phrase(int status) {
  return mg_get_response_code_text(nullptr, status);
}

}  // namespace hwperf

// Takes the place of libc's accept() in the process; see CivetWebBridge.
extern "C" [[gnu::visibility("default")]] int accept(int fd, sockaddr* addr, socklen_t* addr_len) {
  if (hwperf::accepting_bridge == nullptr) return ::accept4(fd, addr, addr_len, 0);
  const sockaddr_in peer{.sin_family = AF_INET};
  std::memcpy(addr, &peer, std::min<size_t>(*addr_len, sizeof peer));
  *addr_len = sizeof peer;
  return hwperf::accepting_bridge->create_worker_socket();
}
