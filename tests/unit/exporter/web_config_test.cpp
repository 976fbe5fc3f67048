#include "exporter/security/web_config.h"

#include <gmock/gmock.h>
#include <openssl/ssl.h>

#include "core/base/error.h"

namespace hwperf {
namespace {

WebConfig parse_web_text(const std::string& text) { return parse_web_config(text, "/d/web.yml"); }

std::string format_tls_section(std::string_view keys) {
  return fmt::format("tls_server_config: {{cert_file: c, key_file: k, {}}}", keys);
}

TEST(WebConfig, AnEmptyFileOrMappingEnablesNothing) {
  for (const char* text :
       {"", "\r\n", "---\n", "# A comment.\n", "http_server_config:\nrate_limit:\n",
        "basic_auth_users: {}", "rate_limit: {interval: 0, burst: 5}", "tls_server_config: {}",
        "http_server_config: {http2: true, headers: {X-Frame-Options: ''}}"}) {
    const WebConfig config = parse_web_text(text);
    EXPECT_FALSE(config.tls || config.rate_limit) << text;
    EXPECT_TRUE(config.users.empty() && config.headers.empty()) << text;
  }
}

TEST(WebConfig, ReadsTheRateLimitAndEveryBcryptCost) {
  EXPECT_EQ(parse_web_text("rate_limit: {interval: 1m30s, burst: 20}").rate_limit,
            (RateLimit{std::chrono::seconds(90), 20}));
  for (const char* cost : {"04", "18", "31"}) {
    const std::string hash = fmt::format("$2y${}${}", cost, std::string(53, 'a'));
    EXPECT_EQ(parse_web_text("basic_auth_users:\n  a: " + hash).users.at("a"), hash);
  }
}

TEST(WebConfig, AcceptsTheTlsSettingsOfExporterToolkit) {
  const auto parse_tls = [](std::string_view keys) {
    return parse_web_text(format_tls_section(keys)).tls.value();
  };
  EXPECT_EQ(parse_tls("min_version: TLS10").min_version, TLS1_2_VERSION);
  EXPECT_EQ(parse_tls("cert: text").cert, PemSource{.file = "/d/c"});
  EXPECT_EQ(parse_tls("client_auth_type: RequireClientCert").client_auth,
            (ClientAuth{true, true, false}));
  EXPECT_EQ(parse_tls("client_auth_type: VerifyClientCertIfGiven").client_auth,
            (ClientAuth{true, false, true}));
}

TEST(WebConfig, AHeaderStaysOnOneLine) {
  EXPECT_EQ(parse_web_text("http_server_config:\n  headers:\n    X-Frame-Options: DENY\n"
                           "    Content-Security-Policy: |\n      a;\n      b: c\n")
                .headers,
            "X-Frame-Options: DENY\r\nContent-Security-Policy: a; b: c\r\n");
}

TEST(WebConfig, RejectsWhatIsInvalidOrUnsafe) {
  const std::pair<std::string, std::string> cases[] = {
      {"http_server_config: {headers: {X-Frame-Options: foo}}", "be deny or sameorigin, not 'foo'"},
      {"http_server_config: {headers: {X-Content-Type-Options: sniff}}", "must be nosniff"},
      {"http_server_config: {headers: {Content-Type: a}}", "unknown key 'Content-Type'"},
      {R"(http_server_config: {headers: {X-XSS-Protection: "a\0b"}})", "a control character"},
      {"rate_limit: {interval: 5}", "'5' is not a duration with a unit"},
      {"rate_limit: {interval: 1s, burst: -1}", "'-1' is not an integer of 0 or more"},
      {"basic_auth_users: {a: ''}", "is not a bcrypt hash"},
      {"basic_auth_users:\n  # a: b\n", "web.yml:1: basic_auth_users has no entries"},
      {"Basic-Auth-Users: ''", "Basic-Auth-Users has no entries"},
      {"tls_server_config:\n", "tls_server_config has no entries"},
      {"tls_server_config:\n  cert_file:\n  key_file: ''\n", "needs cert_file"},
      {"tls_server_config: {min_version: TLS13}", "needs cert_file"},
      {format_tls_section("client_allowed_sans: []"), "client_allowed_sans is empty"},
      {"tls_server_config: {client_auth_type: NoClientCert}", "needs cert_file"},
      {"tls_server_config: {client_allowed_sans: [a]}", "needs cert_file"},
      {format_tls_section("max_version: TLS11"), "earlier versions are insecure"},
      {format_tls_section("client_auth_type: RequireAndVerifyClientCert"), "needs client_ca_file"},
      {format_tls_section("client_auth_type: RequireAnyClientCert, client_allowed_sans: [a]"),
       "client_allowed_sans needs"}};
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { parse_web_text(test_case.first); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(test_case.second)));
  }
}

}  // namespace
}  // namespace hwperf
