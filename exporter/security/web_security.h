#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/clock.h"
#include "exporter/security/passwords.h"
#include "exporter/security/tls.h"

namespace hwperf {

// Loads --web.config.file and its PEM files, and reloads them when they change. Thread-safe.
class WebSecurity {
 public:
  struct Rules {
    WebConfig config;
    std::shared_ptr<const Authenticator> authenticator;
    std::shared_ptr<const TlsPolicy> tls;
  };

  // An empty `file` disables TLS and authentication. Throws Error.
  explicit WebSecurity(std::string file);

  bool uses_tls() const { return uses_tls_; }
  bool uses_passwords() const { return uses_passwords_; }

  // Reloads changed files first. Returns null while the file is invalid; reject the request then.
  std::shared_ptr<const Rules> get_rules();

 private:
  WebConfig read_config() const;
  void reload_rules();
  void set_rules(WebConfig config, std::shared_ptr<const TlsPolicy> tls);
  std::string get_files_fingerprint() const;

  const std::string file_;
  bool uses_tls_ = false;
  bool uses_passwords_ = false;  // At start-up.

  std::mutex mutex_;
  std::shared_ptr<const Rules> last_valid_rules_;
  bool is_invalid_ = false;
  std::string fingerprint_;
  Time next_reload_time_;  // Forces a reload even if fingerprint_ is unchanged.
};

}  // namespace hwperf
