#include "exporter/http/listener.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <sys/un.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/base/error.h"
#include "core/base/text.h"
#include "exporter/config/server_options.h"

namespace hwperf {
namespace {

using options::ListenAddress;

sockaddr_storage get_local_address(int socket) {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  ::getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length);
  return address;
}

// Returns -1 unless `socket` is an IP socket.
int get_local_port(int socket) {
  const sockaddr_storage address = get_local_address(socket);
  if (address.ss_family == AF_INET) {
    return ntohs(reinterpret_cast<const sockaddr_in&>(address).sin_port);
  }
  if (address.ss_family != AF_INET6) return -1;
  return ntohs(reinterpret_cast<const sockaddr_in6&>(address).sin6_port);
}

std::string format_host_and_port(const std::string& host, int port) {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

// The host to bind. Every address is "::", unless the kernel has no IPv6.
std::string select_bind_host(const ListenAddress& address) {
  if (!address.host.empty() && address.host != "::") return address.host;
  return Fd(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0)) ? "::" : "0.0.0.0";
}

// A dual-stack socket would conflict with an IPv4 socket on its port.
bool has_ipv4_listener(const std::vector<ListenAddress>& addresses, int port) {
  return port != 0 && std::ranges::any_of(addresses, [&](const ListenAddress& address) {
           return address.port == port && !address.host.empty() &&
                  address.host.find(':') == std::string::npos;
         });
}

Listener bind_listener(const ListenAddress& address, bool is_ipv6_only) {
  const std::string name = format_host_and_port(address.host, address.port);
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* results = nullptr;
  if (const int error = ::getaddrinfo(select_bind_host(address).c_str(),
                                      std::to_string(address.port).c_str(), &hints, &results)) {
    throw Error("cannot listen on {}: {}", name, ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(results, ::freeaddrinfo);
  // As in Go, a host name stands for its first IPv4 address if it has one.
  const addrinfo* selected = results;
  while (selected != nullptr && selected->ai_family != AF_INET) selected = selected->ai_next;
  if (selected == nullptr) selected = results;

  Fd socket(::socket(selected->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto set_option = [&](int level, int option, int value) {
    return ::setsockopt(socket.get(), level, option, &value, sizeof value) == 0;
  };
  if (!socket || !set_option(SOL_SOCKET, SO_REUSEADDR, 1) ||
      (selected->ai_family == AF_INET6 && !set_option(IPPROTO_IPV6, IPV6_V6ONLY, is_ipv6_only)) ||
      ::bind(socket.get(), selected->ai_addr, selected->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    throw Error("cannot listen on {}: {}", name, format_errno(errno));
  }
  const int port = get_local_port(socket.get());
  return {std::move(socket), format_host_and_port(address.host, port)};
}

int read_integer_variable(const char* name) {
  const char* value = std::getenv(name);
  return parse_number<int>(value == nullptr ? "" : value).value_or(0);
}

// The protocol of sd_listen_fds(3).
std::vector<Listener> adopt_systemd_sockets() {
  constexpr int kFirstDescriptor = 3;
  const int count = read_integer_variable("LISTEN_FDS");
  if (count <= 0 || read_integer_variable("LISTEN_PID") != ::getpid()) {
    throw Error(
        "--web.systemd-socket: LISTEN_FDS and LISTEN_PID pass no socket to this process; start it "
        "from a systemd socket unit");
  }
  std::vector<Listener> listeners;
  for (int index = 0; index < count; ++index) {
    const int socket = kFirstDescriptor + index;
    if (!is_listening_stream(socket)) {
      throw Error(
          "--web.systemd-socket: descriptor {} is not a listening stream socket; the socket unit "
          "needs ListenStream= and Accept=no",
          socket);
    }
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);
    ::fcntl(socket, F_SETFL, O_NONBLOCK);
    listeners.push_back({Fd(socket), format_local_address(socket)});
  }
  return listeners;
}

}  // namespace

std::vector<Listener> open_listeners(const Settings& settings) {
  if (settings.is_on(options::kSystemdSocket)) return adopt_systemd_sockets();
  std::vector<ListenAddress> addresses;
  for (const std::string& text : settings.get_list(options::kListenAddress)) {
    addresses.push_back(options::parse_listen_address(text));
  }
  if (addresses.empty()) throw Error("--web.listen-address has no address");
  std::vector<Listener> listeners;
  listeners.reserve(addresses.size());
  for (const ListenAddress& address : addresses) {
    listeners.push_back(bind_listener(address, has_ipv4_listener(addresses, address.port)));
  }
  return listeners;
}

std::string format_ip_address(const sockaddr_storage& address) {
  char text[INET6_ADDRSTRLEN] = "";
  if (address.ss_family == AF_INET) {
    ::inet_ntop(AF_INET, &reinterpret_cast<const sockaddr_in&>(address).sin_addr, text,
                sizeof text);
  } else if (address.ss_family == AF_INET6) {
    ::inet_ntop(AF_INET6, &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, text,
                sizeof text);
  }
  return text;
}

std::string format_local_address(int socket) {
  const sockaddr_storage address = get_local_address(socket);
  if (address.ss_family == AF_UNIX) {
    const char* path = reinterpret_cast<const sockaddr_un&>(address).sun_path;
    return *path == '\0' ? fmt::format("@{}", path + 1) : path;
  }
  return format_host_and_port(format_ip_address(address), get_local_port(socket));
}

bool is_listening_stream(int socket) {
  const auto get_option = [&](int option) {
    int value = 0;
    socklen_t length = sizeof value;
    ::getsockopt(socket, SOL_SOCKET, option, &value, &length);
    return value;
  };
  return get_option(SO_ACCEPTCONN) == 1 && get_option(SO_TYPE) == SOCK_STREAM;
}

}  // namespace hwperf
