#include <gtest/gtest.h>
#include <prometheus/text_serializer.h>
#include <rapidcheck/gtest.h>

#include <charconv>
#include <cmath>

#include "collectors/metrics.h"
#include "core/base/text.h"
#include "exporter/scrape/collector_output.h"
#include "exporter/scrape/text_serializer.h"

namespace hwperf {
namespace {

std::string serialize(const Metrics& metrics) {
  return std::string(TextSerializer().serialize_metrics({{&metrics}}));
}

RC_GTEST_PROP(Serializer, AgreesWithPrometheusCpp, ()) {
  const auto text =
      rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::inRange<char>(1, 127)));
  Metrics metrics;
  Metrics::Family families[] = {metrics.declare_counter("a_total", "Help."),
                                metrics.declare_gauge("b", "More.")};
  std::vector<prometheus::MetricFamily> expected = {
      {"a_total", "Help.", prometheus::MetricType::Counter},
      {"b", "More.", prometheus::MetricType::Gauge}};
  for (size_t i = 0; i < expected.size(); ++i) {
    families[i].add(1);
    expected[i].metric.push_back({.counter = {1}, .gauge = {1}});
    for (const std::string& label : *rc::gen::container<std::set<std::string>>(text)) {
      const double value = *rc::gen::arbitrary<int>() / 4.0;
      families[i].add({{"x", label}, {"y", "z"}}, value);
      expected[i].metric.push_back({{{"x", label}, {"y", "z"}}, {value}, {value}});
    }
  }
  RC_ASSERT(serialize(metrics) == prometheus::TextSerializer().Serialize(expected));
}

RC_GTEST_PROP(Serializer, EveryNumberReadsBackTheSame, (double value)) {
  Metrics metrics;
  metrics.declare_gauge("a", "").add(value);
  const std::string text = serialize(metrics);
  RC_ASSERT(parse_number<double>(trim(text.substr(text.rfind(' ')))).value() == value);
}

RC_GTEST_PROP(Serializer, WritesATimeAsItsShortestDecimal, ()) {
  const uint64_t nanoseconds = *rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()) %
                               *rc::gen::element<uint64_t>(1e3, 1e9, 1e12, 1e15);
  const double seconds = static_cast<double>(nanoseconds) / 1e9;
  Metrics metrics;
  metrics.declare_gauge("a", "").add(seconds);
  char expected[32];
  char* end = std::to_chars(expected, std::end(expected), seconds, std::chars_format::fixed).ptr;
  RC_ASSERT(serialize(metrics) == "# TYPE a gauge\na " + std::string(expected, end) + "\n");
}

TEST(Serializer, ReusedBuffersKeepNothingOfAnEarlierScrape) {
  CollectorOutputPool pool;
  TextSerializer serializer;
  auto output = pool.make_output();
  output->metrics.declare_counter("a_total", "First.").add({{"x", "long value"}}, 1);
  output->metrics.declare_counter("b_total", "Second.").add(2);
  EXPECT_TRUE(serializer.serialize_metrics({{&output->metrics}}).ends_with("b_total 2\n"));
  output.reset();
  output = pool.make_output();
  output->metrics.declare_gauge("b", std::string(1000, '\xff')).add({{"y", "z"}}, 3);
  std::string help;
  for (int i = 0; i < 1000; ++i) help += "\\\\xff";
  EXPECT_EQ(serializer.serialize_metrics({{&output->metrics}}),
            "# HELP b " + help + "\n# TYPE b gauge\nb{y=\"z\"} 3\n");
}

TEST(Serializer, MakesAnyInputAValidDocument) {
  Metrics first;
  Metrics second;
  first.declare_gauge("a", "Two\nlines, a \\ and a \".").add({{"x", "\xff"}}, NAN);
  first.declare_gauge("b", "Empty.");
  // Once repaired, this label is the same as the one above.
  second.declare_gauge("a", "").add({{"x", "\\xff"}}, 2);
  second.declare_gauge("a", "").add({{"x", "é"}, {"absent", ""}}, -INFINITY);
  const Metrics* const sources[] = {&first, &second};
  EXPECT_EQ(TextSerializer().serialize_metrics(sources),
            "# HELP a Two\\nlines, a \\\\ and a \".\n# TYPE a gauge\n"
            "a{x=\"\\\\xff\"} NaN\na{x=\"é\"} -Inf\n");
}

}  // namespace
}  // namespace hwperf
