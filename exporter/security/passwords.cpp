#include "exporter/security/passwords.h"

#include <crypt.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <memory>

namespace hwperf {
namespace {

std::string compute_digest(std::string_view credentials) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(credentials.data()), credentials.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace

bool Authenticator::authenticate(std::string_view credentials) const {
  constexpr size_t kMaxCacheEntries = 1024;
  if (const auto is_valid = find_known_result(credentials)) return *is_valid;
  const bool is_valid = verify_password(credentials);
  const std::lock_guard lock(cache_mutex_);
  // Evict failed attempts first, so that they cannot displace valid credentials.
  if (auth_cache_.size() >= kMaxCacheEntries) {
    if (std::erase_if(auth_cache_, [](const auto& entry) { return !entry.second; }) == 0) {
      auth_cache_.clear();
    }
  }
  auth_cache_[compute_digest(credentials)] = is_valid;
  return is_valid;
}

std::optional<bool> Authenticator::find_known_result(std::string_view credentials) const {
  if (hashes_by_user_.empty()) return true;
  if (credentials.find(':') == credentials.npos || credentials.find('\0') != credentials.npos) {
    return false;
  }
  const std::string digest = compute_digest(credentials);
  const std::lock_guard lock(cache_mutex_);
  const auto cached = auth_cache_.find(digest);
  return cached == auth_cache_.end() ? std::nullopt : std::optional(cached->second);
}

bool Authenticator::verify_password(std::string_view credentials) const {
  const size_t colon = credentials.find(':');
  const auto user = hashes_by_user_.find(std::string(credentials.substr(0, colon)));
  // Hash for an unknown user too, so that timing does not reveal which users exist.
  const std::string& hash =
      (user == hashes_by_user_.end() ? hashes_by_user_.begin() : user)->second;
  const auto scratch = std::make_unique<crypt_data>();
  const char* result = crypt_rn(std::string(credentials.substr(colon + 1)).c_str(), hash.c_str(),
                                scratch.get(), sizeof *scratch);
  return result != nullptr && CRYPTO_memcmp(result, hash.data(), hash.size()) == 0 &&
         user != hashes_by_user_.end();
}

}  // namespace hwperf
