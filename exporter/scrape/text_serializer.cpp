#include "exporter/scrape/text_serializer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <tuple>

namespace hwperf {
namespace {

constexpr size_t kMaxNumberLength = 32;
constexpr uint64_t kNanoseconds = 1'000'000'000;  // In a second.

char* write_text(char* out, std::string_view text) { return out + text.copy(out, text.size()); }

// Writes nanoseconds / 1e9 exactly, without trailing zeros. It must not be an integer.
char* write_seconds(char* out, uint64_t nanoseconds) {
  char* const point = std::to_chars(out, out + kMaxNumberLength, nanoseconds / kNanoseconds).ptr;
  // The added 1 pads the fraction with zeros, and the point replaces it.
  out = std::to_chars(point, out + kMaxNumberLength, kNanoseconds + nanoseconds % kNanoseconds).ptr;
  *point = '.';
  while (out[-1] == '0') --out;
  return out;
}

char* write_number(char* out, double value) {
  if (std::abs(value) < 1e18 && value == static_cast<double>(static_cast<int64_t>(value))) {
    return std::to_chars(out, out + kMaxNumberLength, static_cast<int64_t>(value)).ptr;
  }
  if (std::isnan(value)) return write_text(out, "NaN");
  if (std::isinf(value)) return write_text(out, value > 0 ? "+Inf" : "-Inf");
  // Most fractions are times. Below 1e15 ns, their digits are the shortest that read back the same.
  if (value > 0 && value < 1e6) {
    const auto nanoseconds = static_cast<uint64_t>(std::llrint(value * kNanoseconds));
    if (static_cast<double>(nanoseconds) / kNanoseconds == value)
      return write_seconds(out, nanoseconds);
  }
  return std::to_chars(out, out + kMaxNumberLength, value).ptr;
}

// `slots` is an open-addressed set, whose size is a power of two. Returns false for a duplicate.
bool insert_hash(std::vector<uint64_t>& slots, uint64_t hash) {
  size_t index = hash & (slots.size() - 1);
  for (hash |= 1; slots[index] != 0; index = (index + 1) & (slots.size() - 1)) {
    if (slots[index] == hash) return false;
  }
  slots[index] = hash;
  return true;
}

}  // namespace

// The parts have one name. The first gives the help and the type.
char* TextSerializer::write_family(std::span<const FamilyPart> parts, CounterFilter* filter,
                                   char* out) {
  const auto& [name, name_hash, help, type, first_series] = *parts.front().family;
  const auto write_comment = [&, &name = name](std::string_view keyword, std::string_view text) {
    for (const std::string_view word :
         std::initializer_list<std::string_view>{keyword, name, " ", text, "\n"}) {
      out = write_text(out, word);
    }
  };
  escaped_help_.clear();
  append_escaped(escaped_help_, help, false);
  if (!help.empty()) write_comment("# HELP ", escaped_help_);
  write_comment("# TYPE ", type == MetricFamily::kCounter ? "counter" : "gauge");
  if (type != MetricFamily::kCounter) filter = nullptr;
  if (filter != nullptr) filter->begin_family(name_hash);

  size_t series_count = 0;
  for (const FamilyPart& part : parts) series_count += part.family->series.size();
  label_hashes_.assign(std::bit_ceil(2 * series_count), 0);
  for (const auto& [family, metrics, source] : parts) {
    for (const auto& [labels, value] : family->series) {
      if (!insert_hash(label_hashes_, labels.hash)) continue;
      out = write_text(write_text(out, name), metrics->get_label_text(labels));
      *out++ = ' ';
      out = write_number(
          out, filter != nullptr ? filter->filter_value(source, labels.hash, value) : value);
      *out++ = '\n';
    }
  }
  return out;
}

std::string_view TextSerializer::serialize_metrics(std::span<const Metrics* const> sources,
                                                   CounterFilter* filter) {
  // A byte that is not UTF-8 is written as five.
  constexpr size_t kMaxEscapedLength = 5;
  parts_.clear();
  size_t capacity = 0;
  for (size_t source = 0; source < sources.size(); ++source) {
    for (const MetricFamily& family : sources[source]->families()) {
      if (family.series.empty()) continue;
      parts_.push_back({&family, sources[source], source});
      capacity += (family.series.size() + 2) * (family.name.size() + kMaxNumberLength + 2) +
                  kMaxEscapedLength * family.help.size();
      for (const auto& series : family.series) capacity += series.labels.length;
    }
  }
  if (capacity > text_capacity_) {
    text_.reset();
    text_capacity_ = 0;  // In case the allocation fails.
    text_ = std::make_unique_for_overwrite<char[]>(2 * capacity);
    text_capacity_ = 2 * capacity;
  }
  std::ranges::sort(
      parts_, {}, [](const FamilyPart& part) { return std::tie(part.family->name, part.source); });
  char* out = text_.get();
  for (size_t first = 0, end = 0; first < parts_.size(); first = end) {
    while (end < parts_.size() && parts_[end].family->name == parts_[first].family->name) ++end;
    out = write_family({parts_.data() + first, end - first}, filter, out);
  }
  return {text_.get(), out};
}

}  // namespace hwperf
