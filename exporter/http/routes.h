#pragma once

#include <string>

#include "exporter/http/message.h"
#include "exporter/scrape/scraper.h"

namespace hwperf {

RequestKind classify_request(const Request& request, const std::string& telemetry_path);

// Returns the response for the request's method and path.
Response route_request(const Request& request, Scraper& scraper, const std::string& telemetry_path);

}  // namespace hwperf
