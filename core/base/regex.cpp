#include "core/base/regex.h"

#include <re2/re2.h>

#include <vector>

#include "core/base/error.h"

namespace hwperf {

Regex::Regex(std::string_view pattern)
    : compiled_(std::make_shared<RE2>(std::string(pattern), RE2::Quiet)) {
  if (!compiled_->ok())
    throw Error("'{}' is not a regular expression: {}", pattern, compiled_->error());
}

size_t Regex::get_size() const { return compiled_->ProgramSize(); }

bool Regex::is_found_in(std::string_view text) const {
  return RE2::PartialMatch({text.data(), text.size()}, *compiled_);
}

std::optional<Regex::Match> Regex::find_match(std::string_view text,
                                              const std::string& group_name) const {
  const auto& indexes = compiled_->NamedCapturingGroups();
  const auto named = indexes.find(group_name);
  std::vector<re2::StringPiece> groups(named == indexes.end() ? 1 : named->second + 1);
  if (!compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, groups.data(),
                        static_cast<int>(groups.size()))) {
    return std::nullopt;
  }
  Match match{.end = static_cast<size_t>(groups[0].data() - text.data()) + groups[0].size()};
  if (groups.size() > 1) match.group = {groups.back().data(), groups.back().size()};
  return match;
}

}  // namespace hwperf
