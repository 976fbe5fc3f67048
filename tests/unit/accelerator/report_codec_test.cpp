#include "collectors/accelerator/worker/report_codec.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace hwperf::accelerator {
namespace {

Report make_sample_report() {
  Reading reading{.identity = {"nvidia", "0", "H100"}, .seconds = 1};
  reading.add_busy(kCompute, 0.5);
  reading.get_process(7).add_busy(kCompute, 0.25);
  reading.add_metric(Quantity::kEnergy, 100);
  reading.partitions.push_back({"1", "mig"});
  return {"source", {}, {reading, reading}};
}

TEST(AcceleratorReportCodec, DecodesOnlyACompleteReport) {
  const std::string bytes = encode_report(make_sample_report());
  for (size_t size = 0; size < bytes.size(); ++size) {
    std::string_view prefix(bytes.data(), size);
    EXPECT_FALSE(decode_report(prefix));
    EXPECT_EQ(prefix.size(), size);
  }
  const std::string with_suffix = bytes + "next";
  std::string_view unparsed = with_suffix;
  EXPECT_EQ(encode_report(decode_report(unparsed).value()), bytes);
  EXPECT_EQ(unparsed, "next");
}

TEST(AcceleratorReportCodec, RejectsAnInvalidIncrement) {
  for (const double invalid : {-1.0, kUnknown, 1e300}) {
    Report report = make_sample_report();
    report.readings[1].processes[0].seconds[kDecode] = invalid;
    const std::string bytes = encode_report(report);
    std::string_view unparsed = bytes;
    EXPECT_THROW(decode_report(unparsed), Error);
  }
}

TEST(AcceleratorReportCodec, CorruptBytesAreRejectedOrDecodeToValidValues) {
  EXPECT_TRUE(rc::check([] {
    std::string bytes = encode_report(make_sample_report());
    for (int i = 0; i < 3; ++i) {
      bytes[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, bytes.size()))] =
          *rc::gen::arbitrary<char>();
    }
    std::string_view unparsed = bytes;
    try {
      for (const Reading& reading : decode_report(unparsed).value_or(Report()).readings) {
        RC_ASSERT(reading.seconds >= 0 && reading.busy[kCompute] >= 0);
        for (const MetricValue& metric : reading.metrics)
          RC_ASSERT(bool(metric.quantity < Quantity::kCount));
      }
    } catch (const Error&) {
      RC_ASSERT(unparsed.size() == bytes.size());
    }
  }));
}

TEST(AcceleratorReportCodec, RejectsInvalidLengthsCountsAndBools) {
  // The offsets in an empty report: 0 its length, 4 the length of `source`, 12 the flag of
  // `failure`, 13 the count of `readings`.
  const auto expect_rejected = [](size_t offset, const char* cause) {
    std::string bytes = encode_report({});
    bytes.at(offset) = 0x7f;
    std::string_view unparsed = bytes;
    EXPECT_THAT([&] { decode_report(unparsed); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(cause)));
  };
  expect_rejected(3, "a length of");
  expect_rejected(4 + 3, "an element count of");
  expect_rejected(12, "a bool with the value 127");
  expect_rejected(13 + 2, "an element count of");
}

TEST(AcceleratorReportCodec, PreservesFailuresAndFaults) {
  const std::string bytes = encode_report(
      {.failure = BackendFailure{"detail", "remedy"}, .readings = {{.fault = "lost"}, {}}});
  std::string_view unparsed = bytes;
  const Report report = decode_report(unparsed).value();
  EXPECT_EQ(report.failure.value().remedy, "remedy");
  EXPECT_EQ(report.readings.at(0).fault, "lost");
  EXPECT_EQ(report.readings.at(1).fault, std::nullopt);
}

}  // namespace
}  // namespace hwperf::accelerator
