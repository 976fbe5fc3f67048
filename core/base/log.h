#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

// Structured log lines on standard error. Control characters in values are escaped.
namespace hwperf::log {

enum class Level { kDebug, kInfo, kWarn, kError };
enum class Format { kLogfmt, kJson };

struct Field {
  std::string_view key;
  std::string_view value;
};
using Fields = std::initializer_list<Field>;

void configure(Level level, Format format);

Format get_format();

void write(Level level, std::string_view message, Fields fields = {});

// Writes `line`, which ends in a newline, without formatting it.
void write_line(std::string line);

// For the daemon: from this call on, a log::Writer writes the lines, so a standard error that is
// closed or full neither ends nor blocks the process. Call flush() before the process exits.
void start_writer_thread();
void flush();

// A fault is logged when it begins or its cause changes. It ends at clear_fault(), or when it has
// not been reported for FaultTable::kExpiry. `key` names the component that is failing.
void report_fault(std::string_view key, Level level, std::string_view message, Fields fields = {});
void clear_fault(std::string_view key);

// Like report_fault(), but returns whether to log instead of logging.
bool record_fault(std::string_view key, std::string_view cause);

// For a fault whose end the caller cannot observe: report_fault() with the line as the key.
void report_once(Level level, std::string_view message, Fields fields = {});

inline void debug(std::string_view message, Fields fields = {}) {
  write(Level::kDebug, message, fields);
}
inline void info(std::string_view message, Fields fields = {}) {
  write(Level::kInfo, message, fields);
}
inline void warn(std::string_view message, Fields fields = {}) {
  write(Level::kWarn, message, fields);
}
inline void error(std::string_view message, Fields fields = {}) {
  write(Level::kError, message, fields);
}

}  // namespace hwperf::log
