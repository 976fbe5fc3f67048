#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/attribution/program_names.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/regex.h"
#include "core/diagnostics/unavailable_reason.h"

namespace hwperf {

// Matches processes against the --process rules. A rule mask has one bit for each name.
class ProcessMatcher {
 public:
  static constexpr size_t kMaxNameCount = 63;

  // NAME=REGEX, NAME=pid:N or NAME=pid-file:PATH. Several rules may share a name. Throws Error.
  void add(std::string_view rule);

  // The sum of Regex::get_size() over the rules.
  size_t get_regex_size() const;

  const std::vector<std::string>& names() const { return names_; }
  bool has_pid_files() const;

  // The text of the rules of names()[name_index], which identifies them across a reload.
  const std::string& get_rule_text(size_t name_index) const { return rule_texts_[name_index]; }

  // Returns the mask of the rules that match any of the program's names.
  uint64_t match_program(const ProgramIdentity& program) const;

  // One PID for each rule with a file: 0 if it names none, and -errno if it cannot be read.
  std::vector<int> read_pid_files() const;

  // Stores the result of read_pid_files(). Returns true if a PID is new.
  bool update_pids(const std::vector<int>& pids);

  // Why it is not known which processes match names()[name_index].
  std::optional<UnavailableReason> find_unavailable_reason(size_t name_index) const;

  // The mask of each running process that matches or has an ancestor that does.
  std::map<int, uint64_t> scan(const Paths& paths) const;

 private:
  struct Rule {
    uint64_t mask = 0;
    std::optional<Regex> regex;
    int pid = 0;
    std::string pid_file;
  };

  std::vector<std::string> names_;
  std::vector<std::string> rule_texts_;  // By name index.
  std::vector<Rule> rules_;
};

}  // namespace hwperf
