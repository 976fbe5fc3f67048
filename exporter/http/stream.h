#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/base/fd.h"

namespace hwperf {

// The result of a call that never blocks.
enum class IoStatus { kDone, kWaitReadable, kWaitWritable, kClosed };

// An accepted, non-blocking socket, with or without TLS. Not thread-safe.
class Stream {
 public:
  explicit Stream(Fd socket);

  int get_descriptor() const { return socket_.get(); }

  // After kDone, reads and writes use TLS. With `is_overloaded`, the first call applies
  // request_hello_retry().
  IoStatus continue_handshake(SSL_CTX* context, bool is_overloaded);

  // Appends at most one TLS record's size to `input`. kDone means at least one byte.
  IoStatus read_some(std::string& input);

  // Writes a prefix of `first` + `second`, and adds its size to `offset`. After a wait, the next
  // call must pass the same bytes.
  IoStatus write_some(std::string_view first, std::string_view second, size_t& offset);

  // Sends close_notify, if with TLS, and FIN. Later reads return the bytes undecrypted.
  void shut_down_output();

  // Makes the destructor reset the connection, which frees the data that the kernel has not sent.
  void enable_reset();

 private:
  IoStatus convert_tls_result(int result) const;

  Fd socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
};

}  // namespace hwperf
