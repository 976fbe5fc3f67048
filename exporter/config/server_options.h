#pragma once

#include <string>
#include <string_view>

#include "core/base/log.h"
#include "core/config/settings.h"

// The options that belong to no collector.
namespace hwperf::options {

struct ListenAddress {
  std::string host;  // Empty for every address; an IPv6 address has no brackets.
  int port = 0;
};

// ":10977", "127.0.0.1:10977", "[::1]:10977". Throws Error.
ListenAddress parse_listen_address(std::string_view text);

void check_telemetry_path(std::string_view path);
log::Level parse_log_level(std::string_view text);
log::Format parse_log_format(std::string_view text);

inline constexpr Option kConfigFile{"config.file", Option::kText, "PATH", "",
                                    "YAML file with a key for each flag; flags override it"};
inline constexpr Option kListenAddress{
    .name = "web.listen-address",
    .kind = Option::kList,
    .placeholder = "[HOST]:PORT",
    .default_value = ":10977",
    .help = "Address to listen on",
    .check = [](std::string_view text) { parse_listen_address(text); },
    .empty_disables = true};
inline constexpr Option kTelemetryPath{.name = "web.telemetry-path",
                                       .placeholder = "PATH",
                                       .default_value = "/metrics",
                                       .help = "URL path of the metrics",
                                       .check = check_telemetry_path};
inline constexpr Option kWebConfigFile{
    "web.config.file", Option::kText, "PATH", "",
    "YAML file that enables TLS and basic authentication, in exporter-toolkit's format"};
inline constexpr Option kMaxRequests{
    .name = "web.max-requests",
    .kind = Option::kInteger,
    .placeholder = "COUNT",
    .default_value = "0",
    .help = "Maximum number of concurrent scrapes; 0 disables the limit"};
inline constexpr Option kSystemdSocket{
    "web.systemd-socket", Option::kSwitch, "", "",
    "Listen on the sockets of systemd's socket activation, not on --web.listen-address"};
inline constexpr Option kLogLevel{.name = "log.level",
                                  .placeholder = "LEVEL",
                                  .default_value = "info",
                                  .help = "debug, info, warn or error",
                                  .check = [](std::string_view text) { parse_log_level(text); }};
inline constexpr Option kLogFormat{.name = "log.format",
                                   .placeholder = "FORMAT",
                                   .default_value = "logfmt",
                                   .help = "logfmt or json",
                                   .check = [](std::string_view text) { parse_log_format(text); }};
inline constexpr Option kMinInterval{
    "collect.min-interval", Option::kDuration, "DURATION", "100ms",
    "Scrapes within this interval reuse one collection; 0 disables it"};
inline constexpr Option kDisableDefaults{"collector.disable-defaults", Option::kSwitch, "", "",
                                         "Disable every collector that is not explicitly enabled"};

void configure_log(const Settings& settings);

// Whether --event or --perf-events-config is set.
bool has_explicit_events(const Settings& settings);

}  // namespace hwperf::options
