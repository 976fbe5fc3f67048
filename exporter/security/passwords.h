#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

namespace hwperf {

// Checks passwords against bcrypt hashes. Thread-safe.
class Authenticator {
 public:
  explicit Authenticator(std::map<std::string, std::string> hashes_by_user)
      : hashes_by_user_(std::move(hashes_by_user)) {}

  // `credentials` is the "name:password" of Basic authentication. With no users, returns true.
  // Unless the result is known, it runs bcrypt, whose time doubles with each step of the cost.
  bool authenticate(std::string_view credentials) const;

  // The result of authenticate(), or nullopt if that would run bcrypt.
  std::optional<bool> find_known_result(std::string_view credentials) const;

 private:
  bool verify_password(std::string_view credentials) const;

  std::map<std::string, std::string> hashes_by_user_;
  mutable std::mutex cache_mutex_;
  mutable std::map<std::string, bool> auth_cache_;  // By SHA-256, so that no password is stored.
};

}  // namespace hwperf
