#include "core/attribution/process_matcher.h"

#include <algorithm>
#include <filesystem>

#include "core/base/text.h"
#include "core/host/process_stat.h"

namespace hwperf {

namespace {

int read_pid_file(const std::string& path) {
  std::error_code error;
  const auto type = std::filesystem::status(path, error).type();
  if (type == std::filesystem::file_type::not_found) return 0;
  if (error) return -error.value();
  // Reading a pipe could block indefinitely.
  if (type != std::filesystem::file_type::regular) return 0;
  const auto content = read_file(path, 4096);
  if (!content) return errno == ENOENT ? 0 : -errno;
  // Some servers write more lines after the PID.
  const auto lines = split(*content, '\n');
  return lines.empty() ? 0 : std::max(0, parse_number<int>(lines[0]).value_or(0));
}

}  // namespace

void ProcessMatcher::add(std::string_view text) {
  const size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  const std::string_view selector =
      equals == std::string_view::npos ? "" : trim(text.substr(equals + 1));
  if (name.empty() || selector.empty()) {
    throw Error("'{}' is not NAME=REGEX, NAME=pid:N or NAME=pid-file:PATH", text);
  }
  const size_t bit = std::find(names_.begin(), names_.end(), name) - names_.begin();
  if (bit == kMaxNameCount) throw Error("more than {} process names are given", kMaxNameCount);

  Rule rule{.mask = uint64_t{1} << bit};
  const std::string_view argument = trim(selector.substr(selector.find(':') + 1));
  if (selector.starts_with("pid:")) {
    rule.pid = parse_number<int>(argument).value_or(0);
    if (rule.pid <= 0) throw Error("'{}' is not a PID", argument);
  } else if (selector.starts_with("pid-file:")) {
    if (argument.empty()) throw Error("'{}' names no file", text);
    rule.pid_file = argument;
  } else {
    rule.regex.emplace(selector);
  }
  if (bit == names_.size()) names_.push_back(name);
  rule_texts_.resize(names_.size());
  rule_texts_[bit] += fmt::format("{}={}\n", name, selector);
  rules_.push_back(std::move(rule));
}

size_t ProcessMatcher::get_regex_size() const {
  size_t size = 0;
  for (const Rule& rule : rules_) size += rule.regex ? rule.regex->get_size() : 0;
  return size;
}

bool ProcessMatcher::has_pid_files() const {
  return std::any_of(rules_.begin(), rules_.end(),
                     [](const Rule& rule) { return !rule.pid_file.empty(); });
}

uint64_t ProcessMatcher::match_program(const ProgramIdentity& program) const {
  uint64_t mask = 0;
  for (const std::string_view name : list_program_names(program)) {
    for (const Rule& rule : rules_) {
      if (rule.regex && rule.regex->is_found_in(name)) mask |= rule.mask;
    }
  }
  return mask;
}

std::vector<int> ProcessMatcher::read_pid_files() const {
  std::vector<int> pids;
  for (const Rule& rule : rules_) {
    if (rule.pid_file.empty()) continue;
    pids.push_back(read_pid_file(rule.pid_file));
  }
  return pids;
}

bool ProcessMatcher::update_pids(const std::vector<int>& pids) {
  bool changed = false;
  auto next = pids.begin();
  for (Rule& rule : rules_) {
    if (rule.pid_file.empty()) continue;
    const int pid = *next++;
    changed |= std::exchange(rule.pid, pid) != pid && pid > 0;
  }
  return changed;
}

std::optional<UnavailableReason> ProcessMatcher::find_unavailable_reason(size_t name_index) const {
  for (const Rule& rule : rules_) {
    if (rule.pid >= 0 || rule.mask != uint64_t{1} << name_index) continue;
    return UnavailableReason{
        "pid_file", fmt::format("cannot read {}: {}", rule.pid_file, format_errno(-rule.pid)),
        "let the exporter read it, or grant CAP_DAC_READ_SEARCH"};
  }
  return std::nullopt;
}

std::map<int, uint64_t> ProcessMatcher::scan(const Paths& paths) const {
  std::multimap<int, int> children;
  std::map<int, uint64_t> masks;
  for (const int pid : list_numbers(paths.procfs)) {
    const auto stat = read_process_stat(paths.procfs, pid);
    if (!stat) continue;
    children.emplace(stat->parent, pid);
    const std::string directory = fmt::format("{}/{}", paths.procfs, pid);
    // Without CAP_SYS_PTRACE the link cannot be read.
    const std::string executable = read_link(directory + "/exe").value_or("");
    const std::string arguments = read_file(directory + "/cmdline").value_or("");
    uint64_t mask =
        match_program({get_base_name(strip_deleted_suffix(executable)), stat->comm, arguments});
    for (const Rule& rule : rules_) mask |= rule.pid == pid ? rule.mask : 0;
    if (mask != 0) masks[pid] = mask;
  }

  std::vector<int> unvisited;
  unvisited.reserve(masks.size());
  for (const auto& [pid, mask] : masks) unvisited.push_back(pid);
  while (!unvisited.empty()) {
    const int parent = unvisited.back();
    unvisited.pop_back();
    for (auto [child, end] = children.equal_range(parent); child != end; ++child) {
      uint64_t& mask = masks[child->second];
      if ((mask | masks[parent]) != mask) unvisited.push_back(child->second);
      mask |= masks[parent];
    }
  }
  return masks;
}

}  // namespace hwperf
