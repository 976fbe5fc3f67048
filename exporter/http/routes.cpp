#include "exporter/http/routes.h"

#include "core/base/text.h"
#include "exporter/http/civetweb_bridge.h"
#include "exporter/http/status/page.h"

namespace hwperf {
namespace {

// The scrape timeout, less a margin for sending the response.
Duration get_collection_timeout(std::string_view scrape_timeout) {
  constexpr double kMaxSeconds = 120;
  const auto seconds = parse_number<double>(trim(scrape_timeout));
  if (!seconds || !(*seconds > 0)) {
    throw Error("X-Prometheus-Scrape-Timeout-Seconds is '{}', not a positive number",
                scrape_timeout);
  }
  return from_seconds(std::min(kMaxSeconds, std::max(*seconds - 0.5, *seconds * 0.75)));
}

// Only a request with a scrape timeout comes from a client that stores samples.
std::optional<ScrapeClient> identify_client(const Request& request, const QueryFields& query) {
  if (request.scrape_timeout.empty() || request.method != "GET") return std::nullopt;
  // One client may arrive through several proxies; the first forwarded address is its own.
  const std::string address =
      request.forwarded_for.empty()
          ? request.peer_address
          : request.forwarded_for.substr(0, request.forwarded_for.find(','));
  std::string key = fmt::format("{}\n{}\n{}", address, request.user_agent, request.scrape_timeout);
  for (const auto& [name, value] : query) key += fmt::format("\n{}={}", name, value);
  return ScrapeClient{std::hash<std::string>()(key), request.connection};
}

bool accepts_gzip(std::string_view accept_encoding) {
  const std::string header = to_lower_case(accept_encoding);
  bool accepts_wildcard = false;
  for (const std::string_view coding : split(header, ',')) {
    const auto parts = split(coding, ';');
    if (parts.empty()) continue;
    const bool is_rejected = parts.size() > 1 && parts[1].starts_with("q=") &&
                             parse_number<double>(parts[1].substr(2)) == 0.0;
    if (parts[0] == "gzip") return !is_rejected;
    if (parts[0] == "*") accepts_wildcard = !is_rejected;
  }
  return accepts_wildcard;
}

Response handle_scrape(const Request& request, Scraper& scraper) {
  try {
    const QueryFields query = decode_query(request.query);
    ScrapeRequest scrape{.gzip = accepts_gzip(request.accept_encoding),
                         .client = identify_client(request, query)};
    if (!request.scrape_timeout.empty())
      scrape.timeout = get_collection_timeout(request.scrape_timeout);
    for (const auto& [name, value] : query) {
      if (name == "collect[]") scrape.collect.push_back(value);
      if (name == "exclude[]") scrape.exclude.push_back(value);
    }
    return {.content_type = "text/plain; version=0.0.4; charset=utf-8",
            .body = scraper.scrape(scrape),
            .extra_headers = scrape.gzip ? "Vary: Accept-Encoding\r\nContent-Encoding: gzip\r\n"
                                         : "Vary: Accept-Encoding\r\n"};
  } catch (const Error& error) {
    return Response::make_text(400, escape_unprintable(error.what()));
  }
}

bool has_allowed_method(const Request& request) {
  return request.method == "GET" || request.method == "HEAD";
}

}  // namespace

RequestKind classify_request(const Request& request, const std::string& telemetry_path) {
  if (!has_allowed_method(request)) return RequestKind::kImmediate;
  if (request.path == telemetry_path) return RequestKind::kScrape;
  return request.path == "/" ? RequestKind::kDiagnostics : RequestKind::kImmediate;
}

Response route_request(const Request& request, Scraper& scraper,
                       const std::string& telemetry_path) {
  const RequestKind kind = classify_request(request, telemetry_path);
  if (kind == RequestKind::kScrape) return handle_scrape(request, scraper);
  if (kind == RequestKind::kDiagnostics) {
    return render_status_page(scraper.diagnose(std::chrono::seconds(3)), telemetry_path);
  }
  if (!has_allowed_method(request)) {
    return Response::make_text(405, "Only GET and HEAD are allowed.", "Allow: GET, HEAD\r\n");
  }
  if (request.path == "/-/healthy") return Response::make_text(200, "Healthy");
  // The port opens only once the collectors are counting.
  if (request.path == "/-/ready") return Response::make_text(200, "Ready");
  if (auto asset = find_status_asset(request.path)) return *asset;
  return Response::make_text(404, "Not found. The metrics are at " + telemetry_path);
}

}  // namespace hwperf
