#include "core/base/files.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <memory>

#include "core/base/text.h"

namespace hwperf {

Fd open_for_reading(const std::string& path) {
  return Fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

std::optional<std::string> read_file(const std::string& path, size_t max_bytes) {
  const Fd fd = open_for_reading(path);
  if (!fd) return std::nullopt;
  std::string content;
  char buffer[4096];
  while (content.size() <= max_bytes) {
    const ssize_t length = TEMP_FAILURE_RETRY(::read(fd.get(), buffer, sizeof buffer));
    if (length < 0) return std::nullopt;
    if (length == 0) return content;
    content.append(buffer, length);
  }
  errno = EFBIG;
  return std::nullopt;
}

std::optional<std::string> read_value(const std::string& path) {
  const auto content = read_file(path);
  if (!content) return std::nullopt;
  return std::string(trim(*content));
}

std::optional<std::string> reread_value(const Fd& fd) {
  char buffer[4096];
  const ssize_t length = ::pread(fd.get(), buffer, sizeof buffer, 0);
  if (length < 0) return std::nullopt;
  return std::string(trim({buffer, static_cast<size_t>(length)}));
}

std::optional<std::string> read_link(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t length = ::readlink(path.c_str(), target, sizeof target);
  if (length < 0) return std::nullopt;
  return std::string(target, length);
}

std::string_view strip_deleted_suffix(std::string_view path) {
  constexpr std::string_view kSuffix = " (deleted)";
  return path.ends_with(kSuffix) ? path.substr(0, path.size() - kSuffix.size()) : path;
}

bool path_exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> directory(::opendir(path.c_str()), ::closedir);
  if (!directory) return names;
  while (const dirent* entry = ::readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::vector<int> list_numbers(const std::string& path) {
  std::vector<int> numbers;
  for (const std::string& name : list_directory(path)) {
    if (const auto number = parse_number<int>(name)) numbers.push_back(*number);
  }
  std::sort(numbers.begin(), numbers.end());
  return numbers;
}

}  // namespace hwperf
