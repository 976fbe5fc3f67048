#include "exporter/security/tls.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"
#include "exporter/security/hello_retry.h"
#include "exporter/security/pem.h"

namespace hwperf {
namespace {

using PolicyPointer = std::shared_ptr<const TlsPolicy>;

// The ex_data index at which an SSL owns the PolicyPointer of its ClientHello.
int get_policy_index() {
  static const int index = SSL_get_ex_new_index(
      0, nullptr, nullptr, nullptr, [](void*, void* policy, CRYPTO_EX_DATA*, int, long, void*) {
        delete static_cast<PolicyPointer*>(policy);
      });
  return index;
}

PolicyPointer* find_policy(const SSL* ssl) {
  return static_cast<PolicyPointer*>(SSL_get_ex_data(ssl, get_policy_index()));
}

bool store_policy(SSL* ssl, const PolicyPointer& policy) {
  // A HelloRetryRequest causes a second ClientHello.
  const PolicyPointer* const previous = find_policy(ssl);
  auto* const copy = new PolicyPointer(policy);
  const bool is_stored = SSL_set_ex_data(ssl, get_policy_index(), copy) == 1;
  delete (is_stored ? previous : copy);
  return is_stored;
}

std::string format_general_name(const GENERAL_NAME& name) {
  if (name.type != GEN_DNS && name.type != GEN_EMAIL && name.type != GEN_URI &&
      name.type != GEN_IPADD) {
    return "";
  }
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(&name, nullptr));
  std::string bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                    ASN1_STRING_length(value));
  if (name.type != GEN_IPADD) return bytes;
  char address[INET6_ADDRSTRLEN] = "";
  if (bytes.size() == 4 || bytes.size() == 16) {
    ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), address, sizeof address);
  }
  return address;
}

}  // namespace

TlsPolicy::TlsPolicy(TlsSettings settings)
    : settings_(std::move(settings)),
      chain_(read_certificates(settings_.cert, "cert")),
      certificate_(sk_X509_shift(chain_.get()), X509_free),
      key_(read_private_key(settings_.key, settings_.cert, certificate_.get())),
      client_cas_(X509_STORE_new(), X509_STORE_free) {
  if (settings_.client_ca.is_set()) {
    const auto authorities = read_certificates(settings_.client_ca, "client_ca");
    for (int i = 0; i < sk_X509_num(authorities.get()); ++i) {
      X509_STORE_add_cert(client_cas_.get(), sk_X509_value(authorities.get(), i));
    }
    // As in Go, an intermediate authority in the file is trusted without its root.
    X509_STORE_set_flags(client_cas_.get(), X509_V_FLAG_PARTIAL_CHAIN);
  }
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  const std::shared_ptr<SSL> test_ssl(SSL_new(context.get()), SSL_free);
  if (!test_ssl || !apply_to(test_ssl.get())) {
    throw Error("OpenSSL rejects the TLS settings: {}", take_openssl_error());
  }
}

SSL_CTX* TlsPolicy::make_context(const Source& get_policy) {
  SSL_CTX* context = SSL_CTX_new(TLS_server_method());
  if (context == nullptr) return nullptr;
  // A resumed session would bypass a policy that has changed since its handshake.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  const auto on_hello = [](SSL* ssl, int* alert, void* source) {
    const PolicyPointer policy = (*static_cast<const Source*>(source))();
    *alert = SSL_AD_INTERNAL_ERROR;
    if (!policy || !store_policy(ssl, policy) || !policy->apply_to(ssl)) {
      return SSL_CLIENT_HELLO_ERROR;
    }
    apply_hello_retry(ssl, policy->settings_.curves);
    return SSL_CLIENT_HELLO_SUCCESS;
  };
  SSL_CTX_set_client_hello_cb(context, on_hello, const_cast<Source*>(&get_policy));
  return context;
}

bool TlsPolicy::apply_to(SSL* ssl) const {
  const ClientAuth& auth = settings_.client_auth;
  SSL_set_verify(ssl,
                 (auth.requested ? SSL_VERIFY_PEER : SSL_VERIFY_NONE) |
                     (auth.required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0),
                 verify_client);
  if (settings_.prefer_server_ciphers) SSL_set_options(ssl, SSL_OP_CIPHER_SERVER_PREFERENCE);
  const char* ciphers =
      settings_.ciphers.empty() ? "ECDHE+AESGCM:ECDHE+CHACHA20" : settings_.ciphers.c_str();
  return SSL_use_cert_and_key(ssl, certificate_.get(), key_.get(), chain_.get(), 1) == 1 &&
         SSL_set1_verify_cert_store(ssl, client_cas_.get()) == 1 &&
         SSL_set_min_proto_version(ssl, settings_.min_version) == 1 &&
         SSL_set_max_proto_version(ssl, settings_.max_version) == 1 &&
         SSL_set_cipher_list(ssl, ciphers) == 1 &&
         (settings_.curves.empty() || SSL_set1_groups_list(ssl, settings_.curves.c_str()) == 1);
}

int TlsPolicy::verify_client(int chain_is_valid, X509_STORE_CTX* store) {
  const TlsPolicy& policy = **find_policy(
      static_cast<SSL*>(X509_STORE_CTX_get_ex_data(store, SSL_get_ex_data_X509_STORE_CTX_idx())));
  if (!policy.settings_.client_auth.verified) return 1;
  if (chain_is_valid == 1) {
    if (policy.has_allowed_san(X509_STORE_CTX_get0_cert(store))) return 1;
    X509_STORE_CTX_set_error(store, X509_V_ERR_HOSTNAME_MISMATCH);
  }
  log::report_once(log::Level::kWarn, "rejected a client certificate",
                   {{"cause", chain_is_valid == 1 ? "it has none of the client_allowed_sans"
                                                  : X509_verify_cert_error_string(
                                                        X509_STORE_CTX_get_error(store))}});
  return 0;
}

bool TlsPolicy::has_allowed_san(const X509* certificate) const {
  const std::vector<std::string>& allowed = settings_.client_allowed_sans;
  if (allowed.empty()) return true;
  const std::shared_ptr<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)),
      GENERAL_NAMES_free);
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    const std::string name = format_general_name(*sk_GENERAL_NAME_value(names.get(), i));
    if (!name.empty() && std::ranges::count(allowed, name) > 0) return true;
  }
  return false;
}

}  // namespace hwperf
