#pragma once

#include <string>
#include <utility>
#include <vector>

#include "collectors/metrics.h"

namespace hwperf {

// A series' label names and their values, which stay escaped.
inline std::vector<std::pair<std::string, std::string>> parse_labels(const Metrics& metrics,
                                                                     LabelSet labels) {
  std::vector<std::pair<std::string, std::string>> pairs;
  std::string_view text = metrics.get_label_text(labels);
  for (size_t equals; (equals = text.find('=')) != text.npos;) {
    size_t end = equals + 2;
    while (text[end] != '"') end += text[end] == '\\' ? 2 : 1;
    pairs.emplace_back(text.substr(1, equals - 1), text.substr(equals + 2, end - equals - 2));
    text.remove_prefix(end + 1);
  }
  return pairs;
}

}  // namespace hwperf
