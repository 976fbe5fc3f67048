#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

#include "core/base/fd.h"
#include "core/config/settings.h"

namespace hwperf {

// A non-blocking, listening stream socket.
struct Listener {
  Fd socket;
  std::string address;  // For the log. It has the bound port where port 0 was requested.
};

// The sockets of --web.listen-address, or systemd's with --web.systemd-socket. Throws Error.
std::vector<Listener> open_listeners(const Settings& settings);

// Returns the numeric IP address, or "" for another address family.
std::string format_ip_address(const sockaddr_storage& address);

// "127.0.0.1:10977", "[::1]:10977", or the path of a Unix socket.
std::string format_local_address(int socket);

bool is_listening_stream(int socket);

}  // namespace hwperf
