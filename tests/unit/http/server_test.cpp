#include "exporter/http/server.h"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <poll.h>

#include <array>
#include <condition_variable>
#include <optional>
#include <thread>

#include "core/base/error.h"
#include "exporter/config/server_options.h"
#include "exporter/http/request_head.h"

namespace hwperf {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr int kTimeoutSeconds = 20;

std::string make_large_body() {
  std::string body;
  for (int line = 0; line < 200'000; ++line) body += std::to_string(line) + "\n";
  return body;
}

std::string format_get(const std::string& path, const std::string& fields = "") {
  return "GET " + path + " HTTP/1.1\r\n" + fields + "\r\n";
}

template <typename Condition>
bool wait_until_true(const Condition& condition) {
  const Time deadline = Clock::now() + std::chrono::seconds(kTimeoutSeconds);
  while (!condition() && Clock::now() < deadline) std::this_thread::sleep_for(1ms);
  return condition();
}

class TestClient {
 public:
  TestClient(int port, const std::string& request)
      : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const timeval timeout{.tv_sec = kTimeoutSeconds};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    send_text(request);
  }

  int get_descriptor() const { return socket_.get(); }

  bool send_text(const std::string& text) {
    return ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }

  // Reads until the text ends in `suffix`, or without one until the connection closes.
  std::string read_text(const std::string& suffix = "") {
    std::string text;
    std::array<char, 1 << 16> buffer;
    while (suffix.empty() || !text.ends_with(suffix)) {
      const ssize_t size = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
      EXPECT_GE(size, 0) << format_errno(errno);
      if (size <= 0) break;
      text.append(buffer.data(), size);
    }
    return text;
  }

  bool wait_until_readable() { return poll_socket(POLLIN, kTimeoutSeconds * 1000); }

  bool wait_until_closed(int timeout_ms = kTimeoutSeconds * 1000) {
    return poll_socket(POLLRDHUP, timeout_ms);
  }

 private:
  bool poll_socket(short events, int timeout_ms) {
    pollfd event{socket_.get(), events};
    return ::poll(&event, 1, timeout_ms) == 1;
  }

  Fd socket_;
};

// /blocked is a scrape that waits for release_scrapes(). Most responses are the request's path.
class HttpServerTest : public testing::Test {
 protected:
  ~HttpServerTest() override { release_scrapes(); }

  void start_server(const ConnectionLimits& limits = {}) {
    settings_.set(options::kListenAddress, "127.0.0.1:0");
    const auto classify = [](const Request& request) {
      if (request.query == "diagnostics") return RequestKind::kDiagnostics;
      return request.path == "/blocked" || request.path == "/large" ? RequestKind::kScrape
                                                                    : RequestKind::kImmediate;
    };
    server_.emplace(settings_, classify, std::bind_front(&HttpServerTest::handle_request, this),
                    limits);
  }

  TestClient connect_client(const std::string& request) {
    return {options::parse_listen_address(server_->get_addresses()[0]).port, request};
  }

  std::string fetch_response(const std::string& path) {
    return connect_client(format_get(path, "Connection: close\r\n")).read_text();
  }

  bool wait_for_blocked_scrapes(int count) {
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::seconds(kTimeoutSeconds),
                             [&] { return blocked_count_ >= count; });
  }

  void release_scrapes() {
    const std::lock_guard lock(mutex_);
    is_released_ = true;
    changed_.notify_all();
  }

  std::weak_ptr<const void> get_last_connection() {
    const std::lock_guard lock(mutex_);
    return last_connection_;
  }

  Settings settings_;

 private:
  Response handle_request(const Request& request) {
    if (request.path == "/throw") throw Error("a handler's failure");
    if (request.path == "/large")
      return {.body = std::make_shared<ResponseBody>(make_large_body())};
    std::unique_lock lock(mutex_);
    last_connection_ = request.connection;
    if (request.path == "/blocked") {
      ++blocked_count_;
      changed_.notify_all();
      changed_.wait(lock, [&] { return is_released_; });
    }
    return Response::make_text(200, request.path);
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  int blocked_count_ = 0;
  bool is_released_ = false;
  std::weak_ptr<const void> last_connection_;
  std::optional<HttpServer> server_;
};

TEST_F(HttpServerTest, MaxRequestsRejectsScrapesButNotProbes) {
  settings_.set(options::kMaxRequests, "2");
  start_server();
  std::array clients = {connect_client(format_get("/blocked")),
                        connect_client(format_get("/blocked"))};
  ASSERT_TRUE(wait_for_blocked_scrapes(2));
  const std::string rejection = fetch_response("/blocked");
  EXPECT_THAT(rejection, StartsWith("HTTP/1.1 503 Service Unavailable\r\n"));
  EXPECT_THAT(rejection, HasSubstr("--web.max-requests=2"));
  EXPECT_THAT(fetch_response("/probe"), EndsWith("/probe\n"));
  release_scrapes();
  for (TestClient& client : clients) {
    EXPECT_THAT(client.read_text("/blocked\n"), StartsWith("HTTP/1.1 200"));
  }
  EXPECT_THAT(fetch_response("/blocked"), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpServerTest, ScrapesAreQueuedByDefault) {
  start_server();
  std::vector<TestClient> clients;
  clients.reserve(100);
  for (int i = 0; i < 100; ++i) clients.push_back(connect_client(format_get("/blocked")));
  EXPECT_THAT(fetch_response("/probe"), EndsWith("/probe\n"));
  release_scrapes();
  for (TestClient& client : clients) {
    EXPECT_THAT(client.read_text("/blocked\n"), StartsWith("HTTP/1.1 200"));
  }
}

TEST_F(HttpServerTest, OtherClientsOfItsAddressDoNotTakeMaxRequestsFromPrometheus) {
  settings_.set(options::kMaxRequests, "12");
  start_server();
  std::vector<TestClient> clients;
  clients.reserve(13);
  std::vector<pollfd> events;
  for (int i = 0; i < 13; ++i) {
    clients.push_back(connect_client(format_get("/blocked")));
    events.push_back({clients.back().get_descriptor(), POLLIN});
  }
  const auto count_rejections = [&] { return ::poll(events.data(), events.size(), 0); };
  ASSERT_TRUE(wait_until_true([&] { return count_rejections() == 1; }));
  TestClient prometheus =
      connect_client(format_get("/blocked", "X-Prometheus-Scrape-Timeout-Seconds: 10\r\n"));
  ASSERT_TRUE(wait_until_true([&] { return count_rejections() == 2; }));
  release_scrapes();
  EXPECT_THAT(prometheus.read_text("/blocked\n"), StartsWith("HTTP/1.1 200"));
}

TEST_F(HttpServerTest, ProbesAreAnsweredWhileScrapesAndStatusPagesBlock) {
  start_server();
  std::vector<TestClient> clients;
  clients.reserve(20);
  for (int i = 0; i < 20; ++i) {
    clients.push_back(connect_client(format_get(i % 2 == 0 ? "/blocked" : "/blocked?diagnostics")));
  }
  ASSERT_TRUE(wait_for_blocked_scrapes(8 + 2));
  for (int i = 0; i < 4; ++i) EXPECT_THAT(fetch_response("/probe"), EndsWith("/probe\n"));
}

TEST_F(HttpServerTest, AnUpgradeRequestDoesNotFailTheNextClient) {
  start_server();
  for (const std::string fields : {"", "Upgrade: websocket\r\n"}) {
    TestClient client = connect_client(
        format_get("/a", "Connection: keep-alive\r\nConnection: Upgrade\r\n" + fields));
    EXPECT_THAT(client.read_text("/a\n"), HasSubstr("Connection: close\r\n"));
    for (int i = 0; i < 4; ++i) EXPECT_THAT(fetch_response("/probe"), EndsWith("/probe\n"));
  }
}

TEST_F(HttpServerTest, AHalfClosedClientGetsEveryResponse) {
  start_server();
  TestClient client = connect_client(format_get("/large") + format_get("/a"));
  ::shutdown(client.get_descriptor(), SHUT_WR);
  const std::string text = client.read_text();
  EXPECT_NE(text.find(make_large_body()), text.npos);
  EXPECT_TRUE(text.ends_with("/a\n"));
}

TEST_F(HttpServerTest, UnreadResponsesDoNotCountAsScrapesAndResumeIntact) {
  settings_.set(options::kMaxRequests, "1");
  start_server();
  TestClient stalled = connect_client(format_get("/large", "Connection: close\r\n"));
  ASSERT_TRUE(stalled.wait_until_readable());
  EXPECT_TRUE(fetch_response("/large").ends_with("\r\n\r\n" + make_large_body()));
  EXPECT_TRUE(stalled.read_text().ends_with("\r\n\r\n" + make_large_body()));
}

TEST_F(HttpServerTest, EveryWaitHasATimeout) {
  start_server({.request_timeout = 100ms, .idle_timeout = 200ms});
  std::array clients = {connect_client(""), connect_client("GET /"),
                        connect_client(format_get("/")), connect_client(format_get("/large"))};
  for (TestClient& client : clients) EXPECT_TRUE(client.wait_until_closed());
}

TEST_F(HttpServerTest, TricklingDoesNotExtendTheTimeout) {
  start_server({.request_timeout = 100ms});
  TestClient client = connect_client("GET /");
  for (int count = 0; !client.wait_until_closed(10); ++count) {
    ASSERT_LT(count, 1000);
    client.send_text("a");
  }
}

TEST_F(HttpServerTest, PipelinedRequestsAreAnsweredInOrder) {
  start_server();
  release_scrapes();
  const std::string text =
      connect_client(format_get("/a") + format_get("/blocked") +
                     format_get("/b", "Connection: close\r\n") + format_get("/c"))
          .read_text();
  EXPECT_THAT(text, testing::ContainsRegex("/a\n.*/blocked\n.*/b\n$"));
}

TEST_F(HttpServerTest, RepeatedAndChangedRequestsGetTheirOwnResponses) {
  start_server();
  TestClient client = connect_client("");
  for (const std::string path : {"/a", "/a", "/b", "/b", "/a"}) {
    client.send_text(format_get(path));
    EXPECT_THAT(client.read_text(path + "\n"), StartsWith("HTTP/1.1 200"));
  }
}

TEST_F(HttpServerTest, ABodyIsNeverTakenForARequest) {
  start_server();
  std::string many_fields;
  for (int i = 0; i < 70; ++i) many_fields += "A: b\r\n";
  for (const std::string& fields : std::vector<std::string>{
           "Content-Length: 20\r\n", "Transfer-Encoding: chunked\r\n",
           "Content-Length: 0\r\ncontent-length: 20\r\n", many_fields + "Content-Length: 20\r\n"}) {
    EXPECT_THAT(connect_client(format_get("/a", fields) + format_get("/b")).read_text(),
                EndsWith("/a\n"));
  }
}

TEST_F(HttpServerTest, EveryInvalidRequestGetsAResponseAndLeavesTheWorkersUsable) {
  start_server();
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"GET\r\n\r\n", "400"},
      {"GET / HTTP/2.0\r\n\r\n", "505"},
      {"GET metrics HTTP/1.1\r\n\r\n", "400"},
      {"OPTIONS * HTTP/1.1\r\n\r\n", "400"},
      {"GET /\x01 HTTP/1.1\r\n\r\n", "400"},
      {format_get("/", "Content-Length: -1\r\n"), "411"},
      {format_get("/" + std::string(kMaxRequestHeadSize, 'a')), "400"},
      {format_get("/throw"), "500"}};
  for (const auto& [request, status] : cases) {
    EXPECT_THAT(connect_client(request).read_text(), StartsWith("HTTP/1.1 " + status)) << request;
    EXPECT_THAT(fetch_response("/probe"), EndsWith("/probe\n"));
  }
}

TEST_F(HttpServerTest, AHeadOfTheMaximumSizeIsServed) {
  start_server();
  std::string request = "GET /a HTTP/1.0\nA: ";
  request.resize(kMaxRequestHeadSize - 2, 'b');
  EXPECT_THAT(connect_client(request + "\n\n").read_text(), EndsWith("/a\n"));
}

TEST_F(HttpServerTest, TheIdentityLastsAsLongAsTheConnection) {
  start_server();
  std::optional client = connect_client(format_get("/a"));
  client->read_text("/a\n");
  const auto identity = get_last_connection();
  TestClient other = connect_client(format_get("/b"));
  other.read_text("/b\n");
  EXPECT_NE(get_last_connection().lock(), identity.lock());
  client->send_text(format_get("/c"));
  client->read_text("/c\n");
  EXPECT_EQ(get_last_connection().lock(), identity.lock());
  EXPECT_FALSE(identity.expired());
  client.reset();
  EXPECT_TRUE(wait_until_true([&] { return identity.expired(); }));
}

}  // namespace
}  // namespace hwperf
