#include "core/base/log.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <ctime>
#include <mutex>

#include "core/base/fault_table.h"
#include "core/base/log_writer.h"
#include "core/base/text.h"

namespace hwperf::log {
namespace {

std::atomic<Level> min_level = Level::kInfo;
std::atomic<Format> line_format = Format::kLogfmt;
std::atomic<Writer*> writer = nullptr;  // Never destroyed: its thread may be blocked.

std::mutex faults_mutex;
FaultTable faults;

// RFC 3339 in UTC, with milliseconds.
std::string format_timestamp() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME, &now);
  tm utc{};
  char seconds[32] = "";
  std::strftime(seconds, sizeof seconds, "%FT%T", ::gmtime_r(&now.tv_sec, &utc));
  return fmt::format("{}.{:03}Z", seconds, now.tv_nsec / 1'000'000);
}

void append_field(std::string& line, Format format, Field field) {
  const std::string value = escape_unprintable(field.value);
  const bool is_json = format == Format::kJson;
  line += is_json ? fmt::format(",\"{}\":", field.key) : fmt::format(" {}=", field.key);
  if (!is_json && !value.empty() && value.find_first_of(" =\"\\") == std::string::npos) {
    line += value;
    return;
  }
  line += '"';
  for (const char c : value) {
    if (c == '"' || c == '\\') line += '\\';
    line += c;
  }
  line += '"';
}

std::string format_fields(Format format, Level level, std::string_view message, Fields fields) {
  constexpr const char* kLevelNames[] = {"debug", "info", "warn", "error"};
  std::string line;
  append_field(line, format, {"level", kLevelNames[static_cast<int>(level)]});
  append_field(line, format, {"msg", message});
  for (const Field& field : fields) append_field(line, format, field);
  return line;
}

std::string format_line(Level level, std::string_view message, Fields fields) {
  const Format format = line_format;
  const std::string formatted_fields = format_fields(format, level, message, fields);
  return format == Format::kJson
             ? fmt::format("{{\"time\":\"{}\"{}}}\n", format_timestamp(), formatted_fields)
             : fmt::format("time={}{}\n", format_timestamp(), formatted_fields);
}

std::string format_drop_report(size_t line_count) {
  return format_line(Level::kError, "dropped log lines, because standard error was full or failing",
                     {{"count", std::to_string(line_count)}});
}

}  // namespace

void configure(Level level, Format format) {
  min_level = level;
  line_format = format;
}

Format get_format() { return line_format; }

void write(Level level, std::string_view message, Fields fields) {
  if (level >= min_level) write_line(format_line(level, message, fields));
}

void write_line(std::string line) {
  if (writer != nullptr) {
    writer.load()->write(std::move(line));
  } else {
    std::fputs(line.c_str(), stderr);  // One call, so lines of different threads do not interleave.
  }
}

void start_writer_thread() { writer = new Writer(STDERR_FILENO, format_drop_report, {}); }

void flush() {
  if (writer != nullptr) writer.load()->flush();
}

bool record_fault(std::string_view key, std::string_view cause) {
  const std::lock_guard lock(faults_mutex);
  return faults.record_fault(key, cause, Clock::now());
}

void clear_fault(std::string_view key) {
  const std::lock_guard lock(faults_mutex);
  faults.clear_fault(key);
}

void report_fault(std::string_view key, Level level, std::string_view message, Fields fields) {
  if (record_fault(key, format_fields(Format::kLogfmt, level, message, fields)))
    write(level, message, fields);
}

void report_once(Level level, std::string_view message, Fields fields) {
  report_fault(format_fields(Format::kLogfmt, level, message, fields), level, message, fields);
}

}  // namespace hwperf::log
