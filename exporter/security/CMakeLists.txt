hwperf_add_library(security
  SOURCES
    hello_retry.cpp
    passwords.cpp
    pem.cpp
    rate_limiter.cpp
    tls.cpp
    web_config.cpp
    web_security.cpp
  USES config dep::crypt OpenSSL::SSL)
