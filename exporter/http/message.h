#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "exporter/scrape/response_body.h"

namespace hwperf {

struct Request {
  std::string method;
  std::string path;
  std::string query;  // Not decoded: as a list of fields it could take 32 times the memory.
  std::string accept_encoding;
  std::string scrape_timeout;  // X-Prometheus-Scrape-Timeout-Seconds
  std::string user_agent;
  std::string forwarded_for;  // X-Forwarded-For
  std::string credentials;    // The "name:password" of Basic authentication, or empty.
  std::string peer_address;
  std::weak_ptr<const void> connection;  // Expires when the TCP connection closes.
  bool has_body = false;                 // The body is never read.
  bool allows_keep_alive = false;
};

// What the handler of a request waits for.
enum class RequestKind {
  kImmediate,    // Nothing.
  kScrape,       // The collectors' output. --web.max-requests limits these.
  kDiagnostics,  // The collectors' diagnostics.
};

struct Response {
  int status = 200;
  std::string_view content_type = "text/plain; charset=utf-8";
  std::shared_ptr<ResponseBody> body;
  std::string_view extra_headers;  // Complete lines, each ending in CRLF.

  static Response make_text(int status, std::string message, std::string_view extra_headers = "") {
    return {.status = status,
            .body = std::make_shared<ResponseBody>(std::move(message) + "\n"),
            .extra_headers = extra_headers};
  }
};

}  // namespace hwperf
