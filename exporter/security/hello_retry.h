#pragma once

#include <openssl/types.h>

#include <string_view>

namespace hwperf {

// Makes the server answer the ClientHello of `ssl` with a HelloRetryRequest where TLS 1.3 and the
// client's curves allow that. A client that then stalls costs no key exchange and no signature.
void request_hello_retry(SSL* ssl);

// For the ClientHello callback. `curves` are the server's, separated by colons; empty is all.
void apply_hello_retry(SSL* ssl, std::string_view curves);

// One of `curves` that the client supports and sent no key share for, or an empty string. The
// other parameters are the data of those ClientHello extensions (RFC 8446, 4.2.7 and 4.2.8).
std::string_view select_retry_curve(std::string_view curves, std::string_view supported_groups,
                                    std::string_view key_share);

}  // namespace hwperf
