#pragma once

#include <openssl/ssl.h>

#include <functional>
#include <memory>

#include "exporter/security/web_config.h"

namespace hwperf {

// A certificate, its key, and the rules for a handshake.
class TlsPolicy {
 public:
  // Reads the PEM files. Throws Error if one is unreadable, or if the key does not match.
  explicit TlsPolicy(TlsSettings settings);

  // Returns an SSL_CTX that calls `get_policy` at each ClientHello, and fails the handshake if it
  // returns null. The caller owns the context; `get_policy` must outlive it.
  using Source = std::function<std::shared_ptr<const TlsPolicy>()>;
  static SSL_CTX* make_context(const Source& get_policy);

 private:
  static int verify_client(int chain_is_valid, X509_STORE_CTX* store);
  bool apply_to(SSL* ssl) const;
  bool has_allowed_san(const X509* certificate) const;

  TlsSettings settings_;
  std::shared_ptr<STACK_OF(X509)> chain_;
  std::shared_ptr<X509> certificate_;
  std::shared_ptr<EVP_PKEY> key_;
  std::shared_ptr<X509_STORE> client_cas_;
};

}  // namespace hwperf
