#include "exporter/security/web_security.h"

#include <sys/stat.h>

#include "core/base/log.h"
#include "exporter/config/yaml_file.h"

namespace hwperf {
namespace {

constexpr std::string_view kWebConfigFault = "web config";

std::shared_ptr<const TlsPolicy> load_tls(const WebConfig& config) {
  return config.tls ? std::make_shared<const TlsPolicy>(*config.tls) : nullptr;
}

}  // namespace

WebSecurity::WebSecurity(std::string file) : file_(std::move(file)) {
  const WebConfig config = read_config();
  uses_tls_ = config.tls.has_value();
  uses_passwords_ = !config.users.empty();
  set_rules(config, load_tls(config));
}

std::shared_ptr<const WebSecurity::Rules> WebSecurity::get_rules() {
  const std::lock_guard lock(mutex_);
  if (file_.empty()) return last_valid_rules_;
  const Time now = Clock::now();
  const std::string fingerprint = get_files_fingerprint();
  const bool has_changed = fingerprint != std::exchange(fingerprint_, fingerprint);
  if (has_changed || now >= next_reload_time_) {
    // st_ctim is coarse, so a second write may leave the fingerprint unchanged: reload once more.
    next_reload_time_ = has_changed ? now + std::chrono::milliseconds(50) : Time::max();
    try {
      const bool was_invalid = is_invalid_;
      reload_rules();
      log::clear_fault(kWebConfigFault);
      if (was_invalid) log::info("--web.config.file is valid again", {{"file", file_}});
    } catch (const Error& error) {
      log::report_fault(kWebConfigFault, log::Level::kError,
                        is_invalid_
                            ? "invalid --web.config.file; rejecting every request until it is fixed"
                            : "keeping the old certificates",
                        {{"error", error.what()}});
      next_reload_time_ = std::min(next_reload_time_, now + std::chrono::seconds(1));
    }
  }
  return is_invalid_ ? nullptr : last_valid_rules_;
}

WebConfig WebSecurity::read_config() const {
  return file_.empty() ? WebConfig() : parse_web_config(read_yaml_text(file_), file_);
}

void WebSecurity::reload_rules() {
  is_invalid_ = true;
  const WebConfig config = read_config();
  if (config.tls.has_value() != uses_tls_) throw Error("turning TLS on or off takes a restart");
  // A file that is being rewritten is empty for a moment.
  if (config.users.empty() && !last_valid_rules_->config.users.empty()) {
    throw Error("removing the last password takes a restart");
  }
  // A certificate and its key are not replaced atomically. If load_tls() throws, the old pair
  // stays.
  if (config.tls == last_valid_rules_->config.tls) set_rules(config, last_valid_rules_->tls);
  set_rules(config, load_tls(config));
}

void WebSecurity::set_rules(WebConfig config, std::shared_ptr<const TlsPolicy> tls) {
  auto authenticator = last_valid_rules_ && last_valid_rules_->config.users == config.users
                           ? last_valid_rules_->authenticator
                           : std::make_shared<const Authenticator>(config.users);
  last_valid_rules_ = std::make_shared<const Rules>(
      Rules{std::move(config), std::move(authenticator), std::move(tls)});
  is_invalid_ = false;
}

std::string WebSecurity::get_files_fingerprint() const {
  std::vector<std::string> files = {file_};
  if (const auto& tls = last_valid_rules_->config.tls) {
    files.insert(files.end(), {tls->cert.file, tls->key.file, tls->client_ca.file});
  }
  std::string fingerprint;
  for (const std::string& file : files) {
    struct stat status {};
    if (file.empty() || ::stat(file.c_str(), &status) != 0) continue;
    fingerprint += fmt::format("{} {} {} {}.{},", status.st_dev, status.st_ino, status.st_size,
                               status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return fingerprint;
}

}  // namespace hwperf
