#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/sampling/perf_ring_buffer.h"
#include "core/sampling/ring_merge.h"
#include "tests/unit/profiling/record_bytes.h"
#include "tests/unit/profiling/samples_by_library.h"

namespace hwperf {
namespace {

// The producer of a ring buffer, in place of the kernel.
struct RingWriter {
  perf_event_mmap_page control{.data_offset = sizeof control, .data_size = sizeof data};
  char data[8192] = {};

  bool write(const std::string& bytes) {
    if (control.data_head - control.data_tail + bytes.size() >= sizeof data) return false;
    for (const char byte : bytes) data[control.data_head++ % sizeof data] = byte;
    return true;
  }
};

RC_GTEST_PROP(PerfRingBuffer, RecordsAreIntactAtAnyWrapPosition, ()) {
  RingWriter writer;
  writer.control.data_head = writer.control.data_tail = 8192 - 8 * *rc::gen::inRange(0, 100);
  PerfRingBuffer ring(writer.control);
  std::vector<std::string> written;
  for (int remaining = *rc::gen::inRange(1, 30); remaining > 0; --remaining) {
    written.push_back(
        record_bytes::make_mmap(remaining, 1, 2, 3, std::string(*rc::gen::inRange(0, 99), 'x')));
    RC_ASSERT(writer.write(written.back()));
  }
  ring.load_head();
  for (const std::string& bytes : written) {
    RC_ASSERT(std::string(ring.front()) == bytes);
    ring.pop();
  }
  ring.release();
  RC_ASSERT(ring.front().empty() && writer.control.data_tail == writer.control.data_head);
}

class RingMerge : public testing::Test {
 protected:
  SamplesByLibrary merge() {
    RecordStream* const streams[] = {&samples_, &first_cpu_, &second_cpu_};
    merge_streams(streams, profile_);
    return take_samples_by_library(profile_);
  }

  void start_program() {
    first_writer_.write(record_bytes::make_exec(1, 7));
    first_writer_.write(record_bytes::make_mmap(2, 7, 100, 100, "/old"));
  }

  RingWriter sample_writer_, first_writer_, second_writer_;
  RecordStream samples_{PerfRingBuffer(sample_writer_.control), 0, 1};
  RecordStream first_cpu_{PerfRingBuffer(first_writer_.control)};
  RecordStream second_cpu_{PerfRingBuffer(second_writer_.control)};
  LibraryProfile profile_{"", true};
};

TEST_F(RingMerge, ASampleSeesTheMappingsOfItsOwnTimeFromAnyCpu) {
  start_program();
  second_writer_.write(record_bytes::make_mmap(20, 7, 100, 100, "/new"));
  for (const uint64_t time : {10, 30, 40})
    sample_writer_.write(record_bytes::make_sample(time, 7, 150));
  EXPECT_EQ(merge(), (SamplesByLibrary{{"old old", 1}, {"old new", 2}}));
}

TEST_F(RingMerge, LostAndThrottledSamplesAreCountedAndKeepTheProcessTable) {
  start_program();
  sample_writer_.write(record_bytes::make_lost(41) + record_bytes::make_throttle() +
                       record_bytes::make_sample(10, 7, 150));
  EXPECT_EQ(merge(), (SamplesByLibrary{{"old old", 1}}));
  EXPECT_EQ(std::tuple(samples_.samples, samples_.lost, samples_.throttles), std::tuple(1, 41, 1));
}

TEST_F(RingMerge, AFullTrackingRingInvalidatesProcessesBeforeTheLostRecord) {
  start_program();
  while (first_writer_.write(record_bytes::make_mmap(5, 7, 300, 100, "/filler"))) continue;
  for (const uint64_t time : {3, 10}) sample_writer_.write(record_bytes::make_sample(time, 7, 150));
  EXPECT_EQ(merge(), (SamplesByLibrary{{"old old", 1}, {"[unknown] [unknown]", 1}}));
  EXPECT_TRUE(profile_.needs_rescan());
}

TEST_F(RingMerge, AZeroLengthRecordCountsAsLostAndTerminates) {
  start_program();
  sample_writer_.write(std::string(64, '\0'));
  EXPECT_TRUE(merge().empty());
  sample_writer_.write(record_bytes::make_sample(10, 7, 150));
  EXPECT_EQ(merge(), (SamplesByLibrary{{"old old", 1}}));
  EXPECT_EQ(samples_.lost, 1U);
}

}  // namespace
}  // namespace hwperf
