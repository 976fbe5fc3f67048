#include "exporter/config/server_options.h"

#include <cstdint>

#include "collectors/common_options.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace hwperf::options {

log::Level parse_log_level(std::string_view text) {
  const std::string word = to_lower_case(text);
  if (word == "debug") return log::Level::kDebug;
  if (word == "info") return log::Level::kInfo;
  if (word == "warn" || word == "warning") return log::Level::kWarn;
  if (word == "error") return log::Level::kError;
  throw Error("'{}' is not debug, info, warn or error", text);
}

log::Format parse_log_format(std::string_view text) {
  const std::string word = to_lower_case(text);
  if (word == "logfmt") return log::Format::kLogfmt;
  if (word == "json") return log::Format::kJson;
  throw Error("'{}' is not logfmt or json", text);
}

ListenAddress parse_listen_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const auto port = parse_number<uint16_t>(text.substr(colon + 1));
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos || !port ||
      host.find_first_of(bracketed ? "[], " : "[], :") != std::string_view::npos) {
    throw Error("'{}' is not an address such as :10977, 127.0.0.1:10977 or [::1]:10977", text);
  }
  return {std::string(host), *port};
}

void check_telemetry_path(std::string_view path) {
  if (!path.starts_with('/') || path.starts_with("/-/") || path.find("//") != std::string::npos ||
      path.find_first_of("?#% \\") != std::string_view::npos) {
    throw Error("'{}' is not a path such as /metrics, outside /-/", path);
  }
}

void configure_log(const Settings& settings) {
  log::configure(parse_log_level(settings.get_text(kLogLevel)),
                 parse_log_format(settings.get_text(kLogFormat)));
}

bool has_explicit_events(const Settings& settings) {
  return settings.is_set(kEvent) || settings.is_set(kPerfEventsConfig);
}

}  // namespace hwperf::options
