#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "collectors/common_options.h"
#include "core/base/text.h"
#include "core/counters/pmu_probe.h"
#include "core/events/catalog.h"
#include "core/events/event_sets.h"
#include "core/events/resolver.h"
#include "core/events/spec.h"
#include "core/events/tracepoints.h"
#include "exporter/commands/command.h"
#include "exporter/commands/formatting.h"

namespace hwperf {
namespace {

struct ListEntry {
  CatalogEntry entry;
  Event event;  // For a set: its description, and the first unavailable_reason of a member.
  std::vector<std::string> members;
  bool is_probed = true;
  bool has_available_member = false;  // For a set.
};

class EventProber {
 public:
  explicit EventProber(const Settings& settings)
      : resolver_(Machine::detect(options::get_paths(settings))), pmu_probe_(resolver_.machine()) {}

  const Resolver& resolver() const { return resolver_; }

  ListEntry probe_entry(CatalogEntry entry) {
    ListEntry result{.entry = std::move(entry)};
    const EventSet* set = find_event_set(result.entry.spec);
    try {
      for (EventGroup& group : resolver_.resolve(result.entry.spec)) {
        for (Event& event : group) {
          pmu_probe_.mark_if_uncountable(event);
          if (set != nullptr) {
            add_member(event, result);
          } else {
            result.event = std::move(event);
          }
        }
      }
    } catch (const Error& error) {
      result.event.unavailable_reason = {"incomplete", error.what(),
                                         "add the missing term or event to --event"};
    }
    if (set != nullptr) result.event.description = set->description;
    return result;
  }

  // For specs that the catalog lacks: raw codes, PMU terms, and names with modifiers.
  std::vector<ListEntry> probe_specs(const std::string& list) {
    std::vector<ListEntry> entries;
    for (EventGroup& group : resolver_.resolve(list)) {
      for (Event& event : group) {
        pmu_probe_.mark_if_uncountable(event);
        entries.push_back({{"as written", event.spec}, event});
      }
    }
    return entries;
  }

 private:
  static void add_member(const Event& event, ListEntry& set) {
    set.members.push_back(event.name);
    set.event.exact &= event.exact;
    set.has_available_member |= !event.unavailable_reason;
    if (!set.event.unavailable_reason) set.event.unavailable_reason = event.unavailable_reason;
  }

  Resolver resolver_;
  PmuProbe pmu_probe_;
};

// Makes names comparable regardless of case, of - or _, and of . or :.
std::string normalize_spec(std::string_view text) {
  std::string normalized = normalize_name(text);
  std::replace(normalized.begin(), normalized.end(), '.', ':');
  return normalized;
}

bool matches_pattern(const CatalogEntry& entry, const std::string& normalized) {
  const bool is_glob = normalized.find_first_of("*?") != std::string::npos;
  const auto matches = [&](const std::string& name) {
    const std::string text = normalize_spec(name);
    return is_glob ? ::fnmatch(normalized.c_str(), text.c_str(), 0) == 0
                   : text.find(normalized) != std::string::npos;
  };
  return entry.kind == normalized || matches(entry.spec) ||
         std::ranges::any_of(entry.aliases, matches);
}

std::vector<CatalogEntry> select_entries(const Resolver& resolver, const std::string& pattern) {
  if (pattern.size() > kMaxSpecBytes) return {};  // Too long for one spec.
  const std::string normalized = normalize_spec(pattern);
  std::vector<CatalogEntry> entries = list_event_catalog(
      resolver.machine(), {.tracepoints = !pattern.empty() && normalized != "native",
                           .native = !pattern.empty() && normalized != "tracepoint"});
  std::erase_if(entries,
                [&](const CatalogEntry& entry) { return !matches_pattern(entry, normalized); });
  if (entries.empty() && normalized.find('/') == std::string::npos &&
      (normalized.find_first_of("*?") != std::string::npos || normalized == "native" ||
       normalized == "tracepoint" || normalized == "sysfs")) {
    const bool is_tracepoint_pattern =
        normalized == "tracepoint" || normalized.find(':') != std::string::npos;
    const auto tracefs_reason =
        is_tracepoint_pattern ? find_tracefs_error(resolver.machine()) : std::nullopt;
    throw Error("no event here matches '{}'{}", escape_unprintable(pattern),
                tracefs_reason ? ": " + tracefs_reason->format_message() : "");
  }
  return entries;
}

std::string format_list_text(const std::vector<ListEntry>& entries, bool is_default_listing) {
  std::vector<TableRow> rows = {{"EVENT", "KIND", "WORKS", "ENCODING", "DESCRIPTION"}};
  std::vector<UnavailableReason> unavailable_reasons;
  for (const auto& [entry, event, members, is_probed, has_available_member] : entries) {
    std::string works = is_probed ? "yes" : "not tried";
    if (event.unavailable_reason) {
      works = fmt::format("{} [{}]", has_available_member ? "in part" : "no",
                          add_footnote(unavailable_reasons, *event.unavailable_reason));
    }
    std::string description = event.description;
    if (!members.empty()) description += fmt::format(": {}", fmt::join(members, ", "));
    if (!entry.aliases.empty())
      description += fmt::format("; also {}", fmt::join(entry.aliases, ", "));
    if (!event.name.empty() && event.name != entry.spec)
      description += "; exported as " + event.name;
    rows.push_back(
        {entry.spec, std::string(entry.kind), works, event.format_encoding(), description});
  }
  std::string text = format_table(std::move(rows), "lllll");
  for (size_t i = 0; i < unavailable_reasons.size(); ++i) {
    const auto& [code, detail, remedy] = unavailable_reasons[i];
    text += fmt::format("{}[{}] {}: {}\n    {}\n", i == 0 ? "\n" : "", i + 1, code,
                        escape_unprintable(detail), escape_unprintable(remedy));
  }
  if (is_default_listing) text += "\n`list native`, `list tracepoint` or a pattern shows more.\n";
  return text;
}

std::string format_list_json(const std::vector<ListEntry>& entries) {
  nlohmann::ordered_json events = nlohmann::ordered_json::array();
  for (const auto& [entry, event, members, is_probed, has_available_member] : entries) {
    nlohmann::ordered_json object = {{"event", entry.spec},
                                     {"kind", entry.kind},
                                     {"name", event.name.empty() ? entry.spec : event.name},
                                     {"aliases", entry.aliases},
                                     {"description", event.description},
                                     {"encoding", event.format_encoding()},
                                     {"accuracy", event.exact ? "exact" : "approximate"},
                                     {"scale", event.scale},
                                     {"works", nullptr}};
    if (is_probed || event.unavailable_reason) object["works"] = !event.unavailable_reason;
    if (!members.empty()) object["members"] = members;
    if (event.unavailable_reason) {
      object["reason"] = event.unavailable_reason->code;
      object["detail"] = event.unavailable_reason->detail;
      object["remedy"] = event.unavailable_reason->remedy;
    }
    events.push_back(std::move(object));
  }
  return format_json({{"events", events}});
}

int run_list(const Invocation& invocation) {
  if (invocation.arguments.size() > 1) throw Error("list takes one pattern");
  const std::string pattern = invocation.arguments.empty() ? "" : invocation.arguments[0];
  EventProber prober(invocation.settings);
  std::vector<ListEntry> entries;
  for (CatalogEntry& entry : select_entries(prober.resolver(), pattern)) {
    // Closing a tracepoint event blocks for up to 0.1 s, and reading its id from tracefs dominates
    // the listing's time. So only a tracepoint that equals the pattern is probed.
    if (entry.kind == "tracepoint" && normalize_spec(entry.spec) != normalize_spec(pattern)) {
      Event event = make_tracepoint_event(entry.spec);
      entries.push_back({.entry = std::move(entry), .event = std::move(event), .is_probed = false});
    } else {
      entries.push_back(prober.probe_entry(std::move(entry)));
    }
  }
  if (entries.empty()) entries = prober.probe_specs(pattern);
  fmt::print("{}", invocation.json ? format_list_json(entries)
                                   : format_list_text(entries, pattern.empty()));
  return 0;
}

}  // namespace

CommandSpec make_list_command() {
  return {.name = "list",
          .summary = "List events and sets, with their encoding, description and availability",
          .details = "PATTERN is part of a name, a glob, a kind, or any spec that --event accepts.",
          .arguments = "[PATTERN]",
          .examples = {{"", "Show the events and sets, and whether each works here"},
                       {"'llc*'", "Show the last-level cache events"}},
          .run = run_list};
}

}  // namespace hwperf
