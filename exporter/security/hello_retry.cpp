#include "exporter/security/hello_retry.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <utility>

#include "core/base/text.h"

namespace hwperf {
namespace {

// With their NamedGroup values, in the order of preference.
constexpr std::array<std::pair<std::string_view, size_t>, 4> kRetryCurves = {
    {{"X25519", 29}, {"P-256", 23}, {"P-384", 24}, {"P-521", 25}}};

size_t read_uint16(std::string_view bytes, size_t offset) {
  return static_cast<unsigned char>(bytes[offset]) * size_t{256} +
         static_cast<unsigned char>(bytes[offset + 1]);
}

// Empty if the ClientHello lacks it.
std::string_view get_hello_extension(SSL* ssl, unsigned type) {
  const unsigned char* data = nullptr;
  size_t size = 0;
  if (SSL_client_hello_get0_ext(ssl, type, &data, &size) != 1) return "";
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace

void request_hello_retry(SSL* ssl) { SSL_set_app_data(ssl, ssl); }

void apply_hello_retry(SSL* ssl, std::string_view curves) {
  if (SSL_get_app_data(ssl) == nullptr) return;
  SSL_set_app_data(ssl, nullptr);  // The callback also gets the second ClientHello.
  const std::string curve(select_retry_curve(curves,
                                             get_hello_extension(ssl, TLSEXT_TYPE_supported_groups),
                                             get_hello_extension(ssl, TLSEXT_TYPE_key_share)));
  // If OpenSSL's provider lacks the curve, the handshake continues without a retry.
  if (!curve.empty() && SSL_set1_groups_list(ssl, curve.c_str()) != 1) ERR_clear_error();
}

std::string_view select_retry_curve(std::string_view curves, std::string_view supported_groups,
                                    std::string_view key_share) {
  if (key_share.empty()) return "";  // TLS 1.2
  // Each list follows its 2-byte length, which OpenSSL validates later.
  std::set<size_t> groups;
  for (size_t offset = 2; offset + 2 <= supported_groups.size(); offset += 2) {
    const size_t group = read_uint16(supported_groups, offset);
    if (std::ranges::count(kRetryCurves, group, &std::pair<std::string_view, size_t>::second) > 0) {
      groups.insert(group);
    }
  }
  for (size_t offset = 2; offset + 4 <= key_share.size();
       offset += 4 + read_uint16(key_share, offset + 2)) {
    groups.erase(read_uint16(key_share, offset));
  }
  const auto allowed_names = split(curves, ':');
  for (const auto& [name, group] : kRetryCurves) {
    if (groups.contains(group) && (curves.empty() || std::ranges::count(allowed_names, name) > 0)) {
      return name;
    }
  }
  return "";
}

}  // namespace hwperf
