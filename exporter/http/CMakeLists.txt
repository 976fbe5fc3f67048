add_subdirectory(status)

hwperf_add_library(http
  SOURCES
    civetweb_bridge.cpp
    connection.cpp
    connection_table.cpp
    event_loop.cpp
    listener.cpp
    request_head.cpp
    routes.cpp
    server.cpp
    status/page.cpp
    stream.cpp
    work_queue.cpp
  USES scrape security dep::civetweb)
