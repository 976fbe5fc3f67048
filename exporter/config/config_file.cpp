#include "exporter/config/config_file.h"

#include <set>

#include "core/base/text.h"
#include "exporter/config/catalog.h"
#include "exporter/config/server_options.h"
#include "exporter/config/yaml_file.h"

namespace hwperf {
namespace {

class ConfigReader {
 public:
  explicit ConfigReader(const std::string& file) : file_(file) {
    for (const Option* option : Catalog::instance().options()) {
      if (option != &options::kConfigFile) options_by_name_.emplace(option->name, option);
    }
  }

  Settings read(const YAML::Node& document) {
    read_section(document, "");
    return settings_;
  }

 private:
  void read_section(const YAML::Node& section, const std::string& prefix) {
    if (section.IsNull()) return;
    if (!section.IsMap()) {
      throw make_yaml_error(
          file_, section,
          fmt::format("expected keys{}, such as `{}: ...`",
                      prefix.empty() ? "" : " under " + prefix.substr(0, prefix.size() - 1),
                      options_by_name_.lower_bound(prefix)->first.substr(prefix.size())));
    }
    for (const auto& entry : section) {
      const std::string name = prefix + normalize_key(entry.first.Scalar());
      const auto next = options_by_name_.lower_bound(name + ".");
      const bool is_section = next != options_by_name_.end() && next->first.starts_with(name + ".");
      const auto option = options_by_name_.find(name);
      if (is_section && (option == options_by_name_.end() || entry.second.IsMap())) {
        read_section(entry.second, name + ".");
      } else if (option == options_by_name_.end()) {
        throw make_yaml_error(file_, entry.first,
                              fmt::format("unknown key '{}{}'.{}", prefix, entry.first.Scalar(),
                                          format_suggestions(name, list_option_names())));
      } else if (!seen_names_.insert(name).second) {
        throw make_yaml_error(file_, entry.first, fmt::format("'{}' is given twice", name));
      } else if (entry.second.IsSequence() && option->second->kind == Option::kList) {
        settings_.set(*option->second, "");  // [] means none.
        for (const YAML::Node& item : entry.second) read_value(*option->second, item);
      } else {
        read_value(*option->second, entry.second);
      }
    }
  }

  void read_value(const Option& option, const YAML::Node& value) {
    if (value.IsNull()) {
      // An unset variable in a template must not select the default, which is every interface.
      if (&option == &options::kListenAddress) settings_.set(option, "");
      return;
    }
    try {
      settings_.set(option, get_value_text(option, value));
    } catch (const Error& error) {
      throw make_yaml_error(file_, value, fmt::format("{}: {}", option.name, error.what()));
    }
  }

  static std::string get_value_text(const Option& option, const YAML::Node& value) {
    if (value.IsScalar()) return value.Scalar();
    if (!value.IsMap() || option.format_mapping == nullptr) {
      throw Error("expected one value, not a list or keys; if [ or {{ is part of it, quote it");
    }
    Option::Mapping mapping;
    for (const auto& entry : value) {
      const std::string key = normalize_key(entry.first.Scalar());
      if (!entry.second.IsScalar()) throw Error("'{}' takes one value", key);
      if (!mapping.emplace(key, trim(entry.second.Scalar())).second) {
        throw Error("'{}' is given twice", key);
      }
    }
    return option.format_mapping(mapping);
  }

  std::vector<std::string> list_option_names() const {
    std::vector<std::string> names;
    names.reserve(options_by_name_.size());
    for (const auto& [name, option] : options_by_name_) names.push_back(name);
    return names;
  }

  const std::string& file_;
  std::map<std::string, const Option*> options_by_name_;
  std::set<std::string> seen_names_;
  Settings settings_;
};

}  // namespace

Settings parse_config(const std::string& text, const std::string& file) {
  return ConfigReader(file).read(parse_yaml(text, file));
}

void check_web_config_is_kept(const std::string& previous_file, const Settings& settings) {
  if (previous_file.empty() || settings.is_set(options::kWebConfigFile)) return;
  throw Error(
      "an empty --web.config.file would turn off the TLS and passwords of {}; remove one of the "
      "two settings",
      previous_file);
}

Settings load_settings(const Settings& flags) {
  const std::string file = flags.get_text(options::kConfigFile);
  if (file.empty()) return flags;
  Settings settings = parse_config(read_yaml_text(file), file);
  const std::string web_config_file = settings.get_text(options::kWebConfigFile);
  settings.override_with(flags);
  check_web_config_is_kept(web_config_file, settings);
  return settings;
}

}  // namespace hwperf
