hwperf_add_library(scrape
  SOURCES
    client_table.cpp
    collector_runner.cpp
    collector_set.cpp
    collector_worker.cpp
    gzip.cpp
    own_metrics.cpp
    response_body.cpp
    scraper.cpp
    series_history.cpp
    text_serializer.cpp
    zero_start.cpp
  USES config dep::isal)
