#include "exporter/config/yaml_file.h"

#include <re2/re2.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>
#include <vector>

#include "core/base/files.h"
#include "core/base/text.h"

namespace hwperf {
namespace {

// Applies the limits before YAML::Load, which silently drops a second document. An alias counts as
// a copy of its anchor's node, because that is how the readers see it.
class StructureValidator final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (++document_count_ > kMaxDocuments)
      throw YAML::ParserException(mark, "this is not valid YAML");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t anchor) override { add_node(anchor, {1, 0}); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto target = extents_by_anchor_.find(anchor);
    if (target == extents_by_anchor_.end()) {
      throw YAML::ParserException(mark, "this alias is recursive: it is inside its own anchor");
    }
    has_alias_ = true;
    add_node(YAML::NullAnchor, target->second);
    check_limits(mark, target->second.depth);
  }
  void OnScalar(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                const std::string& value) override {
    add_node(anchor, {value.size() + 1, 0});
    check_limits(mark, 0);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value) override {
    open_collection(mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value) override {
    open_collection(mark, anchor);
  }
  void OnSequenceEnd() override { close_collection(); }
  void OnMapEnd() override { close_collection(); }

 private:
  // For some malformed input, yaml-cpp emits empty documents forever.
  static constexpr int kMaxDocuments = 8;
  static constexpr size_t kMaxDepth = 16;

  // Of a node with its aliases expanded.
  struct Extent {
    size_t bytes = 0;  // Its scalars' text, and one for each node.
    size_t depth = 0;  // 0 for a scalar.
  };
  struct OpenCollection {
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t start_offset = 0;  // total_bytes_ before it.
    size_t child_depth = 0;
  };

  void open_collection(const YAML::Mark& mark, YAML::anchor_t anchor) {
    open_collections_.push_back({anchor, total_bytes_++});
    check_limits(mark, 0);
  }

  void close_collection() {
    const OpenCollection collection = open_collections_.back();
    open_collections_.pop_back();
    const size_t end_offset = std::exchange(total_bytes_, collection.start_offset);
    add_node(collection.anchor, {end_offset - collection.start_offset, collection.child_depth + 1});
  }

  void add_node(YAML::anchor_t anchor, Extent extent) {
    total_bytes_ += extent.bytes;
    if (anchor != YAML::NullAnchor) extents_by_anchor_[anchor] = extent;
    if (open_collections_.empty()) return;
    size_t& child_depth = open_collections_.back().child_depth;
    child_depth = std::max(child_depth, extent.depth);
  }

  void check_limits(const YAML::Mark& mark, size_t node_depth) const {
    if (document_count_ > 1) throw YAML::ParserException(mark, "only one YAML document is allowed");
    if (open_collections_.size() + node_depth > kMaxDepth) {
      throw YAML::ParserException(mark, fmt::format("nested deeper than {} levels", kMaxDepth));
    }
    if (has_alias_ && total_bytes_ > kMaxYamlBytes) {
      throw YAML::ParserException(
          mark, fmt::format("larger than {} KiB with its aliases expanded", kMaxYamlBytes >> 10));
    }
  }

  int document_count_ = 0;
  size_t total_bytes_ = 0;
  bool has_alias_ = false;
  std::vector<OpenCollection> open_collections_;
  std::map<YAML::anchor_t, Extent> extents_by_anchor_;  // Complete nodes only.
};

constexpr const char* kLoneCrPattern = R"((\r)[^\n\x00])";  // UTF-16 has NUL before the LF.

// Returns a suffix for a syntax error's message, naming a common cause that yaml-cpp does not.
std::string find_syntax_hint(const std::string& text) {
  constexpr std::pair<const char*, const char*> kHints[] = {
      {R"((?m)^( *\t)[ \t]*[^\s#])", "is indented with a tab, and YAML needs spaces"},
      {"(\xC2\xA0)", "has a no-break space, where YAML needs a plain one"},
      {kLoneCrPattern, "ends in CR alone, where YAML needs LF or CRLF"},
      {"(?m)^(```)", "is a Markdown fence"},
  };
  for (const auto& [pattern, hint] : kHints) {
    re2::StringPiece match;
    if (RE2::PartialMatch(text, RE2(pattern, RE2::Latin1), &match)) {
      return fmt::format("; line {} {}", std::count(text.data(), match.data(), '\n') + 1, hint);
    }
  }
  return "";
}

}  // namespace

std::string read_yaml_text(const std::string& path) {
  if (auto text = read_file(path, kMaxYamlBytes)) return std::move(*text);
  if (errno == EFBIG) throw Error("{} is larger than {} KiB", path, kMaxYamlBytes >> 10);
  throw Error("cannot read {}: {}", path, format_errno(errno));
}

YAML::Node parse_yaml(const std::string& text, const std::string& file) {
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (StructureValidator validator; parser.HandleNextDocument(validator);) {
    }
    const YAML::Node document = YAML::Load(text);
    // yaml-cpp does not end a comment at CR alone, so a leading comment hides the whole file.
    if (document.IsNull() && RE2::PartialMatch(text, RE2(kLoneCrPattern, RE2::Latin1))) {
      throw YAML::ParserException({}, "the whole file is one comment");
    }
    return document;
  } catch (const YAML::Exception& error) {
    throw Error("{}:{}: {}{}", file, error.mark.line + 1, error.msg, find_syntax_hint(text));
  }
}

std::string normalize_key(std::string_view key) {
  std::string name = to_lower_case(trim(key));
  std::replace(name.begin(), name.end(), '_', '-');
  return name;
}

Error make_yaml_error(const std::string& file, const YAML::Node& node, std::string_view message) {
  return Error("{}:{}: {}", file, node.Mark().line + 1, message);
}

}  // namespace hwperf
