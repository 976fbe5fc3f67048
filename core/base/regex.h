#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace hwperf {

// A user's regular expression, in RE2's syntax. Matching takes linear time.
class Regex {
 public:
  // Throws Error.
  explicit Regex(std::string_view pattern);

  // Matches anywhere in `text`, unless the pattern has ^ and $.
  bool is_found_in(std::string_view text) const;

  // The number of instructions of the compiled program.
  size_t get_size() const;

  struct Match {
    size_t end = 0;          // The offset in `text` after the match.
    std::string_view group;  // Empty if the pattern has no such group, or it took no part.
  };
  // Returns the leftmost match, with the text of the group (?P<group_name>...).
  std::optional<Match> find_match(std::string_view text, const std::string& group_name) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace hwperf
