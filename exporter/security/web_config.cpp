#include "exporter/security/web_config.h"

#include <fmt/format.h>
#include <openssl/ssl.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <set>

#include "core/base/text.h"
#include "core/config/settings.h"
#include "exporter/config/yaml_file.h"

namespace hwperf {
namespace {

using Node = const YAML::Node&;

template <typename Value>
using Choices = std::vector<std::pair<std::string, Value>>;

class WebConfigReader {
 public:
  explicit WebConfigReader(const std::string& file) : file_(file) {}

  WebConfig read(Node document) {
    read_keys(document, {{"tls_server_config", [&](Node node) { read_tls(node); }},
                         {"http_server_config", [&](Node node) { read_http(node); }},
                         {"basic_auth_users", [&](Node node) { read_users(node); }},
                         {"rate_limit", [&](Node node) { read_rate_limit(node); }}});
    for (const auto& entry : document) check_security_section(entry.first, entry.second);
    return config_;
  }

 private:
  using NodeReader = std::function<void(Node)>;

  [[noreturn]] void throw_at(Node node, std::string_view message) const {
    throw make_yaml_error(file_, node, message);
  }

  static bool is_blank(Node node) {
    return node.IsNull() || (node.IsScalar() && trim(node.Scalar()).empty());
  }

  // A template whose variable is unset, or a truncated file, leaves a key without its entries.
  void check_security_section(Node key, Node section) const {
    const std::string name = normalize_key(key.Scalar());
    if ((name == "tls-server-config" || name == "basic-auth-users") && is_blank(section)) {
      throw_at(key, fmt::format("{0} has no entries; to serve without it, write `{0}: {{}}`",
                                key.Scalar()));
    }
  }

  std::string read_scalar(Node node) const {
    if (!node.IsScalar()) throw_at(node, "expected one value");
    return std::string(trim(node.Scalar()));
  }

  template <typename Value>
  Value read_choice(Node node, std::string_view kind, const Choices<Value>& choices) const {
    const std::string word = read_scalar(node);
    std::string names;
    for (const auto& [name, value] : choices) {
      if (normalize_key(name) == normalize_key(word)) return value;
      names += (names.empty() ? "" : ", ") + name;
    }
    throw_at(node, fmt::format("unknown {} '{}'; it is one of {}", kind, word, names));
  }

  bool read_bool(Node node) const {
    return read_choice<bool>(node, "value",
                             {{"true", true},
                              {"false", false},
                              {"yes", true},
                              {"no", false},
                              {"on", true},
                              {"off", false},
                              {"y", true},
                              {"n", false}});
  }

  void read_keys(Node section, const Choices<NodeReader>& keys) const {
    if (section.IsNull()) return;
    if (!section.IsMap())
      throw_at(section, fmt::format("expected keys, such as `{}:`", keys[0].first));
    std::set<std::string> seen;
    for (const auto& entry : section) {
      const NodeReader read_value = read_choice(entry.first, "key", keys);
      if (!seen.insert(normalize_key(entry.first.Scalar())).second) {
        throw_at(entry.first, fmt::format("'{}' is given twice", entry.first.Scalar()));
      }
      if (!is_blank(entry.second)) read_value(entry.second);
    }
  }

  NodeReader make_list_reader(NodeReader read_item) const {
    return [this, read_item = std::move(read_item)](Node list) {
      if (!list.IsSequence()) throw_at(list, "expected a list");
      for (Node item : list) read_item(item);
    };
  }

  void read_tls(Node section) {
    if (section.IsMap() && section.size() == 0) return;
    TlsSettings tls{.min_version = TLS1_2_VERSION, .max_version = TLS1_3_VERSION};
    const auto make_pem_reader = [&](PemSource& target, bool is_file) -> NodeReader {
      return [this, &target, is_file](Node node) {
        // As in exporter-toolkit, the file takes precedence over the text.
        if (is_file) {
          target = {.file = std::filesystem::path(file_).parent_path() / read_scalar(node)};
        } else if (!target.is_set()) {
          target.text = read_scalar(node) + "\n";
        }
      };
    };
    const auto make_version_reader = [&](int& target) -> NodeReader {
      return [this, &target](Node node) {
        target = read_choice<int>(node, "version",
                                  {{"TLS10", TLS1_VERSION},
                                   {"TLS11", TLS1_1_VERSION},
                                   {"TLS12", TLS1_2_VERSION},
                                   {"TLS13", TLS1_3_VERSION}});
      };
    };
    const auto append = [](std::string& list, const std::string& name) {
      list += (list.empty() ? "" : ":") + name;
    };
    read_keys(
        section,
        {{"cert_file", make_pem_reader(tls.cert, true)},
         {"key_file", make_pem_reader(tls.key, true)},
         {"client_ca_file", make_pem_reader(tls.client_ca, true)},
         {"cert", make_pem_reader(tls.cert, false)},
         {"key", make_pem_reader(tls.key, false)},
         {"client_ca", make_pem_reader(tls.client_ca, false)},
         {"client_auth_type", [&](Node node) { tls.client_auth = read_client_auth(node); }},
         {"client_allowed_sans", [&](Node node) { tls.client_allowed_sans = read_sans(node); }},
         {"min_version", make_version_reader(tls.min_version)},
         {"max_version", make_version_reader(tls.max_version)},
         {"cipher_suites", make_list_reader([&](Node node) {
            // In OpenSSL only TLS 1.3 suites start with TLS_. As in Go, they are
            // always enabled.
            if (const auto name = read_cipher(node); !name.starts_with("TLS_"))
              append(tls.ciphers, name);
          })},
         {"curve_preferences",
          make_list_reader([&](Node name) { append(tls.curves, read_curve(name)); })},
         {"prefer_server_cipher_suites",
          [&](Node node) { tls.prefer_server_ciphers = read_bool(node); }}});

    tls.min_version = std::max(tls.min_version, TLS1_2_VERSION);
    check_tls(section, tls);
    config_.tls = std::move(tls);
  }

  void check_tls(Node section, const TlsSettings& tls) const {
    const ClientAuth& auth = tls.client_auth;
    // exporter-toolkit would serve plain HTTP if the key is missing too.
    if (!tls.cert.is_set()) throw_at(section, "TLS needs cert_file or cert");
    if (!tls.key.is_set()) throw_at(section, "TLS needs key_file or key");
    if (tls.max_version < TLS1_2_VERSION) {
      throw_at(section, "max_version must be TLS12 or TLS13; earlier versions are insecure");
    }
    if (tls.min_version > tls.max_version) throw_at(section, "min_version is above max_version");
    // exporter-toolkit would trust the system's authorities, which issue certificates to anyone.
    if (auth.required && auth.verified && !tls.client_ca.is_set()) {
      throw_at(section,
               "RequireAndVerifyClientCert needs client_ca_file or client_ca; the system's "
               "authorities are not trusted");
    }
    if (!auth.requested && tls.client_ca.is_set()) {
      throw_at(section, "a client CA needs a client_auth_type, such as RequireAndVerifyClientCert");
    }
    // An unverified certificate can contain any SAN.
    if (!tls.client_allowed_sans.empty() && !(auth.required && auth.verified)) {
      throw_at(section, "client_allowed_sans needs client_auth_type: RequireAndVerifyClientCert");
    }
  }

  ClientAuth read_client_auth(Node node) const {
    return read_choice<ClientAuth>(node, "client_auth_type",
                                   {{"NoClientCert", {}},
                                    {"RequestClientCert", {true, false, false}},
                                    {"RequireAnyClientCert", {true, true, false}},
                                    {"RequireClientCert", {true, true, false}},
                                    {"VerifyClientCertIfGiven", {true, false, true}},
                                    {"RequireAndVerifyClientCert", {true, true, true}}});
  }

  std::vector<std::string> read_sans(Node list) const {
    std::vector<std::string> sans;
    make_list_reader([&](Node san) { sans.push_back(read_scalar(san)); })(list);
    // To exporter-toolkit, [] allows no client.
    if (sans.empty()) throw_at(list, "client_allowed_sans is empty; remove it to allow every SAN");
    return sans;
  }

  std::string read_cipher(Node node) const {
    std::string name = OPENSSL_cipher_name(read_scalar(node).c_str());
    if (name == "(NONE)")
      throw_at(node, fmt::format("unknown cipher suite '{}'", read_scalar(node)));
    return name;
  }

  std::string read_curve(Node node) const {
    return read_choice<std::string>(node, "curve",
                                    {{"CurveP256", "P-256"},
                                     {"CurveP384", "P-384"},
                                     {"CurveP521", "P-521"},
                                     {"X25519", "X25519"}});
  }

  // Empty `allowed_values` allow any text.
  void read_header(Node node, const std::string& name,
                   const std::vector<std::string>& allowed_values) {
    std::string value = read_scalar(node);
    // A YAML block scalar has line breaks, which exporter-toolkit also sends as spaces.
    std::ranges::replace_if(
        value, [](char c) { return c == '\r' || c == '\n' || c == '\t'; }, ' ');
    if (escape_unprintable(value) != value) {
      throw_at(node, fmt::format("the value of {} has a control character or invalid UTF-8", name));
    }
    if (!allowed_values.empty() && std::ranges::count(allowed_values, to_lower_case(value)) == 0) {
      throw_at(node, fmt::format("{} must be {}, not '{}'", name, fmt::join(allowed_values, " or "),
                                 value));
    }
    // HttpServer always sends this header.
    if (name != "X-Content-Type-Options") config_.headers += fmt::format("{}: {}\r\n", name, value);
  }

  void read_http(Node section) {
    const Choices<std::vector<std::string>> allowed_values_by_header = {
        {"Content-Security-Policy", {}},
        {"Strict-Transport-Security", {}},
        {"X-Content-Type-Options", {"nosniff"}},
        {"X-Frame-Options", {"deny", "sameorigin"}},
        {"X-XSS-Protection", {}}};
    Choices<NodeReader> headers;
    for (const auto& header : allowed_values_by_header) {
      headers.emplace_back(header.first,
                           [&](Node node) { read_header(node, header.first, header.second); });
    }
    // http2 only permits HTTP/2, and every client falls back to HTTP/1.1.
    read_keys(section, {{"headers", [&](Node node) { read_keys(node, headers); }},
                        {"http2", [&](Node node) { read_bool(node); }}});
  }

  Duration read_duration(Node node) const {
    const std::string text = read_scalar(node);
    try {
      return parse_duration(text);
    } catch (const Error& error) {
      throw_at(node, error.what());
    }
  }

  long read_count(Node node) const {
    const auto count = parse_number<long>(read_scalar(node));
    if (!count || *count < 0)
      throw_at(node, fmt::format("'{}' is not an integer of 0 or more", read_scalar(node)));
    return *count;
  }

  void read_rate_limit(Node section) {
    RateLimit limit;
    read_keys(section, {{"interval", [&](Node node) { limit.interval = read_duration(node); }},
                        {"burst", [&](Node node) { limit.burst = read_count(node); }}});
    if (limit.interval > Duration::zero()) config_.rate_limit = limit;
  }

  void check_hash(Node user, std::string_view hash) const {
    constexpr int kMaxCost = 31;  // bcrypt's own limit.
    const bool is_bcrypt = hash.size() == 60 && hash.starts_with("$2") && hash[3] == '$' &&
                           hash[6] == '$' && std::string_view("abxy").find(hash[2]) != hash.npos;
    const int cost = is_bcrypt ? parse_number<int>(hash.substr(4, 2)).value_or(0) : 0;
    const std::string subject = fmt::format("the password of '{}'", read_scalar(user));
    if (cost < 4)
      throw_at(user, subject + " is not a bcrypt hash; `htpasswd -nBC 10 NAME` makes one");
    if (cost > kMaxCost)
      throw_at(user, fmt::format("{} has a bcrypt cost above {}", subject, kMaxCost));
  }

  void read_users(Node section) {
    if (!section.IsMap()) throw_at(section, "expected lines of `name: bcrypt hash`");
    for (const auto& entry : section) {
      const std::string name = read_scalar(entry.first);
      const std::string hash = entry.second.IsScalar() ? read_scalar(entry.second) : "";
      if (name.find(':') != std::string::npos)
        throw_at(entry.first, "a user name cannot contain ':'");
      check_hash(entry.first, hash);
      if (!config_.users.emplace(name, hash).second) {
        throw_at(entry.first, fmt::format("'{}' is given twice", name));
      }
    }
  }

  const std::string& file_;
  WebConfig config_;
};

}  // namespace

WebConfig parse_web_config(const std::string& text, const std::string& file) {
  return WebConfigReader(file).read(parse_yaml(text, file));
}

}  // namespace hwperf
