#include "exporter/http/request_head.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>
#include <vector>

namespace hwperf {
namespace {

std::string extract_complete_head(std::string input) {
  std::string head;
  EXPECT_EQ(extract_request_head(input, head), HeadStatus::kComplete);
  return head;
}

TEST(RequestHead, AcceptsBareLineFeedsAndLeadingEmptyLines) {
  for (const std::string end : {"\r\n\r\n", "\n\n", "\n\r\n", "\r\n\n"}) {
    EXPECT_EQ(extract_complete_head("\r\n\nGET / HTTP/1.1" + end), "GET / HTTP/1.1\r\n\r\n");
  }
}

TEST(RequestHead, ConvertsAbsoluteFormToOriginForm) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"http://a:1/m?x=http://b/", "/m?x=http://b/"},
      {"HTTPS://[::1]:1/m", "/m"},
      {"http://a", "/"},
      {"http://a?x=/y", "/?x=/y"},
      {"/http://a/m", "/http://a/m"},
      {"ftp://a/m", "ftp://a/m"}};
  for (const auto& [target, expected] : cases) {
    EXPECT_EQ(extract_complete_head("GET " + target + " HTTP/1.1\r\n\r\n"),
              "GET " + expected + " HTTP/1.1\r\n\r\n");
  }
}

TEST(RequestHead, TheSizeLimitIncludesTheEmptyLine) {
  std::string input = std::string(kMaxRequestHeadSize - 4, 'a') + "\r\n\r\n";
  EXPECT_EQ(extract_complete_head(input + "GET"), input);
  input.insert(0, "a");
  std::string head;
  EXPECT_EQ(extract_request_head(input, head), HeadStatus::kInvalid);
}

std::vector<std::string> extract_heads(const std::vector<std::string>& chunks) {
  std::vector<std::string> heads;
  std::string input;
  std::string head;
  for (const std::string& chunk : chunks) {
    input += chunk;
    while (extract_request_head(input, head) == HeadStatus::kComplete) heads.push_back(head);
  }
  return heads;
}

RC_GTEST_PROP(RequestHead, TheHeadsDoNotDependOnSegmentation, ()) {
  const auto chunks = *rc::gen::container<std::vector<std::string>>(
      rc::gen::element<std::string>("GET ", "http://", "a", "/", "\r", "\n", "\r\n"));
  std::string joined;
  for (const std::string& chunk : chunks) joined += chunk;
  const std::vector<std::string> heads = extract_heads(chunks);
  RC_ASSERT(heads == extract_heads({joined}));
  // CivetWeb must find the end of each head at its last byte.
  for (const std::string& head : heads) {
    RC_ASSERT(head.find("\r\n\r\n") == head.size() - 4);
    RC_ASSERT(head.find("\n\n") == std::string::npos);
  }
}

}  // namespace
}  // namespace hwperf
