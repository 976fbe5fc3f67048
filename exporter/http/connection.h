#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/clock.h"
#include "exporter/http/message.h"
#include "exporter/http/stream.h"
#include "exporter/scrape/response_body.h"

namespace hwperf {

// A response as it is sent.
struct OutgoingMessage {
  // What happens to the connection afterwards.
  enum class Disposition {
    kKeepAlive,
    kClose,
    // Closing with unread input would reset the connection, and the client could lose the response.
    kDrainAndClose,
  };

  std::string head;
  std::shared_ptr<ResponseBody> body;  // Null for HEAD.
  Disposition disposition = Disposition::kClose;
  size_t sent_size = 0;

  // Writes until `stream` would block. kClosed also if the body has been discarded.
  IoStatus write_to(Stream& stream);
};

// A client's connection. It belongs either to the ConnectionTable or to one thread.
struct Connection {
  enum class State {
    kAccepted,  // Nothing has been read.
    kHandshake,
    kReading,
    kHandling,
    kWriting,
    kIdle,  // Between two requests.
    kDraining,
  };

  uint64_t id = 0;
  Stream stream;
  std::string peer_address;
  State state = State::kAccepted;
  Time deadline;
  std::shared_ptr<const void> identity = std::make_shared<char>();  // Request::connection

  std::string input;
  std::string request_head;
  std::string parsed_head;  // The last head that CivetWeb got.
  Request parsed_request;
  OutgoingMessage output;
  bool is_in_epoll = false;
};

using ConnectionPointer = std::shared_ptr<Connection>;

}  // namespace hwperf
