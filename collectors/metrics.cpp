#include "collectors/metrics.h"

#include <algorithm>
#include <array>

#include "core/base/label_value.h"

namespace hwperf {
namespace {

bool needs_escaping(std::string_view text) {
  static constexpr auto kIsSpecial = [] {
    std::array<bool, 256> table{};
    for (size_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = byte >= 0x80 || byte == '\\' || byte == '"' || byte == '\n';
    }
    return table;
  }();
  bool has_special = false;
  for (const unsigned char byte : text) has_special |= kIsSpecial[byte];
  return has_special;
}

}  // namespace

void append_escaped(std::string& out, std::string_view text, bool is_quoted) {
  if (!needs_escaping(text)) {
    out += text;
    return;
  }
  for (const char byte : escape_invalid_utf8(text)) {
    if (byte == '\\' || byte == '\n' || (byte == '"' && is_quoted)) out += '\\';
    out += byte == '\n' ? 'n' : byte;
  }
}

LabelSet Metrics::add_label_set(Labels labels, const Workload& workload) {
  const Label workload_labels[] = {{"namespace", workload.pod_namespace},
                                   {"pod", workload.pod},
                                   {"container", workload.container},
                                   {"cgroup", workload.cgroup},
                                   {"job_id", workload.job_id}};
  return append_labels(labels, workload_labels);
}

LabelSet Metrics::append_labels(std::span<const Label> first, std::span<const Label> second) {
  const size_t offset = label_text_.size();
  for (const std::span<const Label> labels : {first, second}) {
    for (const Label& label : labels) {
      if (label.value.empty()) continue;
      label_text_ += label_text_.size() == offset ? '{' : ',';
      label_text_.append(label.name).append("=\"");
      append_escaped(label_text_, label.value, true);
      label_text_ += '"';
    }
  }
  if (label_text_.size() > offset) label_text_ += '}';
  const std::string_view text = std::string_view(label_text_).substr(offset);
  return {static_cast<uint32_t>(offset), static_cast<uint32_t>(text.size()),
          std::hash<std::string_view>()(text)};
}

Metrics::Family Metrics::declare_family(std::string_view name, std::string_view help,
                                        MetricFamily::Type type) {
  const size_t index =
      std::ranges::find(families(), name, &MetricFamily::name) - families().begin();
  if (index < family_count_) return {*this, index};
  if (family_count_++ == families_.size()) families_.emplace_back();
  MetricFamily& family = families_[index];
  if (family.name != name) {
    family.name = name;
    family.name_hash = std::hash<std::string_view>()(name);
  }
  family.help = help;
  family.type = type;
  family.series.clear();
  return {*this, index};
}

void Metrics::clear() {
  family_count_ = 0;
  label_text_.clear();
}

}  // namespace hwperf
