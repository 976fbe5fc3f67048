#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.h"

namespace hwperf {

// PEM data: inline `text`, or the path of a `file`.
struct PemSource {
  std::string text;
  std::string file;

  bool is_set() const { return !text.empty() || !file.empty(); }
  bool operator==(const PemSource&) const = default;
};

struct ClientAuth {
  bool requested = false;
  bool required = false;
  bool verified = false;

  bool operator==(const ClientAuth&) const = default;
};

struct TlsSettings {
  PemSource cert;
  PemSource key;
  PemSource client_ca;
  ClientAuth client_auth;
  std::vector<std::string> client_allowed_sans;
  int min_version = 0;  // TLS1_2_VERSION or TLS1_3_VERSION.
  int max_version = 0;
  std::string ciphers;  // Colon-separated, for OpenSSL; empty for the defaults.
  std::string curves;
  bool prefer_server_ciphers = true;

  bool operator==(const TlsSettings&) const = default;
};

// A token bucket for all requests: it starts with `burst` tokens, its capacity, and gains one each
// `interval`. As in exporter-toolkit, a `burst` of 0 therefore admits no request.
struct RateLimit {
  Duration interval{};  // Positive.
  long burst = 0;

  bool operator==(const RateLimit&) const = default;
};

// The file of --web.config.file, in exporter-toolkit's format.
struct WebConfig {
  std::optional<TlsSettings> tls;
  std::map<std::string, std::string> users;  // bcrypt hashes by user name.
  std::string headers;                       // Complete lines, each ending in CRLF.
  std::optional<RateLimit> rate_limit;
};

// Paths in `text` are relative to `file`. Throws Error with "`file`:LINE" of the invalid entry.
WebConfig parse_web_config(const std::string& text, const std::string& file);

}  // namespace hwperf
