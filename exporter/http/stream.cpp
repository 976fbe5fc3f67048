#include "exporter/http/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "core/base/log.h"
#include "exporter/security/hello_retry.h"
#include "exporter/security/pem.h"

namespace hwperf {
namespace {

constexpr size_t kRecordSize = SSL3_RT_MAX_PLAIN_LENGTH;

// Bounds the kernel's memory for a client that does not read, which is otherwise several MiB.
constexpr int kMaxUnsentBytes = 128 << 10;

IoStatus convert_socket_result(ssize_t result, IoStatus wait_status) {
  if (result > 0) return IoStatus::kDone;
  return result < 0 && errno == EAGAIN ? wait_status : IoStatus::kClosed;
}

}  // namespace

Stream::Stream(Fd socket) : socket_(std::move(socket)), ssl_(nullptr, SSL_free) {
  // These fail on a Unix socket from systemd, which needs neither.
  const int enabled = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &enabled, sizeof enabled);
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMaxUnsentBytes,
               sizeof kMaxUnsentBytes);
}

IoStatus Stream::continue_handshake(SSL_CTX* context, bool is_overloaded) {
  ERR_clear_error();
  if (!ssl_) {
    ssl_.reset(SSL_new(context));
    if (!ssl_ || SSL_set_fd(ssl_.get(), socket_.get()) != 1) return IoStatus::kClosed;
    SSL_set_mode(ssl_.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                 SSL_MODE_RELEASE_BUFFERS);
    // Otherwise a stream of KeyUpdate messages would keep a thread in one SSL_read().
    SSL_clear_mode(ssl_.get(), SSL_MODE_AUTO_RETRY);
    if (is_overloaded) request_hello_retry(ssl_.get());
  }
  const IoStatus status = convert_tls_result(SSL_accept(ssl_.get()));
  if (status == IoStatus::kClosed) {
    log::debug("TLS handshake failed", {{"error", take_openssl_error()}});
  }
  return status;
}

IoStatus Stream::read_some(std::string& input) {
  // A complete record fits, so OpenSSL keeps no decrypted bytes that epoll would not report.
  std::array<char, kRecordSize> buffer;
  if (ssl_) ERR_clear_error();
  const ssize_t result = ssl_ ? SSL_read(ssl_.get(), buffer.data(), buffer.size())
                              : ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
  const IoStatus status = ssl_ ? convert_tls_result(static_cast<int>(result))
                               : convert_socket_result(result, IoStatus::kWaitReadable);
  if (status == IoStatus::kDone) input.append(buffer.data(), result);
  return status;
}

IoStatus Stream::write_some(std::string_view first, std::string_view second, size_t& offset) {
  if (!ssl_) {
    std::array<iovec, 2> parts = {{{const_cast<char*>(first.data()), first.size()},
                                   {const_cast<char*>(second.data()), second.size()}}};
    const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    const ssize_t result = ::sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    if (result > 0) offset += result;
    return convert_socket_result(result, IoStatus::kWaitWritable);
  }
  std::string joined;
  std::string_view record = second.substr(0, kRecordSize);
  if (!first.empty()) {
    joined = first.substr(0, kRecordSize);
    record = joined.append(second.substr(0, kRecordSize - joined.size()));
  }
  ERR_clear_error();
  const int result = SSL_write(ssl_.get(), record.data(), static_cast<int>(record.size()));
  if (result > 0) offset += result;
  return convert_tls_result(result);
}

void Stream::shut_down_output() {
  if (ssl_) SSL_shutdown(ssl_.get());
  ssl_.reset();
  ::shutdown(socket_.get(), SHUT_WR);
}

void Stream::enable_reset() {
  const linger option{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &option, sizeof option);
}

IoStatus Stream::convert_tls_result(int result) const {
  switch (SSL_get_error(ssl_.get(), result)) {
    case SSL_ERROR_NONE:
      return IoStatus::kDone;
    case SSL_ERROR_WANT_READ:
      return IoStatus::kWaitReadable;
    case SSL_ERROR_WANT_WRITE:
      return IoStatus::kWaitWritable;
    default:
      return IoStatus::kClosed;
  }
}

}  // namespace hwperf
