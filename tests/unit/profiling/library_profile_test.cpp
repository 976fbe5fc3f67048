#include "core/sampling/library_profile.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/resource.h>

#include "tests/fakes/fake_tree.h"
#include "tests/unit/profiling/samples_by_library.h"

namespace hwperf {
namespace {

class LibraryProfileTest : public testing::Test {
 protected:
  template <typename Body>
  void apply_record(Body body) {
    profile_.apply_record({body, ++now_});
  }

  // The program's code is at 100 to 200.
  void exec(int pid, std::string_view path) {
    apply_record(record::Exec{pid});
    apply_record(record::Map{pid, 100, 200, path});
  }

  std::string attribute_sample(int pid, uint64_t address, record::Mode mode = record::Mode::kUser) {
    profile_.add_sample(0, {pid, mode, address, 1});
    const SamplesByLibrary samples = take_samples_by_library(profile_);
    return samples.empty() ? "" : samples.begin()->first;
  }

  void write_process(int pid, const std::string& executable, const std::string& maps,
                     const std::string& flags = "0") {
    const std::string directory = "proc/" + std::to_string(pid);
    host_.write(directory + "/stat",
                "1 (odd) S name) S 0 0 0 0 0 " + flags + " 0 0 0 0 0 0 0 0 20 0 1 0 9");
    host_.write(directory + "/task/" + std::to_string(pid) + "/stat", "");
    host_.write(directory + "/maps", maps);
    host_.link(directory + "/exe", executable);
  }

  FakeTree host_;
  LibraryProfile profile_{host_.path("proc"), true};
  uint64_t now_ = 0;
};

TEST_F(LibraryProfileTest, CodeOutsideAProgramHasItsOwnNames) {
  exec(7, "/bin/qemu");
  EXPECT_EQ(attribute_sample(7, 150, record::Mode::kKernel), "qemu [kernel]");
  EXPECT_EQ(attribute_sample(7, 150, record::Mode::kGuest), "qemu [guest]");
  EXPECT_EQ(attribute_sample(7, 200), "qemu [unknown]");
  EXPECT_EQ(attribute_sample(0, 1, record::Mode::kKernel), "[idle] [kernel]");
  EXPECT_EQ(attribute_sample(-1, 1, record::Mode::kKernel), "[kernel] [kernel]");
  EXPECT_EQ(attribute_sample(8, 150), "[unknown] [unknown]");
}

TEST_F(LibraryProfileTest, InAPidNamespaceZeroIsNotTheIdleTask) {
  profile_ = LibraryProfile("", false);
  EXPECT_EQ(attribute_sample(0, 1, record::Mode::kKernel), "[unknown] [kernel]");
}

TEST_F(LibraryProfileTest, AForkedAddressSpaceIsCopiedOnWrite) {
  exec(7, "/bin/server");
  apply_record(record::Fork{8, 8, 7});
  apply_record(record::Map{8, 300, 400, "/lib/plugin.so"});
  EXPECT_EQ(attribute_sample(8, 150), "server server");
  EXPECT_EQ(attribute_sample(8, 350), "server plugin.so");
  EXPECT_EQ(attribute_sample(7, 350), "server [unknown]");
}

TEST_F(LibraryProfileTest, KernelSamplesDuringExecGoToTheNewExecutable) {
  exec(7, "/bin/sh");
  apply_record(record::Exec{7});
  EXPECT_EQ(attribute_sample(7, 1, record::Mode::kKernel), "");
  apply_record(record::Map{7, 900, 950, "[stack]"});
  apply_record(record::Map{7, 100, 200, "/bin/ls"});
  EXPECT_EQ(take_samples_by_library(profile_), (SamplesByLibrary{{"ls [kernel]", 1}}));
}

TEST_F(LibraryProfileTest, AProcessExitsWithItsLastThreadAndItsPidCanBeReused) {
  exec(1, "/sbin/init");
  exec(7, "/bin/server");
  apply_record(record::Fork{7, 9, 7});
  apply_record(record::Exit{7, 7});
  EXPECT_EQ(attribute_sample(7, 150), "server server");
  apply_record(record::Exit{7, 9});
  EXPECT_EQ(attribute_sample(7, 1, record::Mode::kKernel), "server [kernel]");
  apply_record(record::Fork{7, 7, 1});
  now_ += 60'000'000'000;
  apply_record(record::Fork{8, 8, 1});
  apply_record(record::Exit{8, 8});
  EXPECT_EQ(attribute_sample(7, 150), "init init");
}

TEST_F(LibraryProfileTest, ExitedProcessesAreEvicted) {
  for (int pid = 1; pid < 5000; ++pid) {
    apply_record(record::Fork{pid, pid, 0});
    apply_record(record::Exit{pid, pid});
  }
  EXPECT_LE(profile_.process_count(), 2048U);
}

TEST_F(LibraryProfileTest, UnmappedRangesArePrunedAtTheThreshold) {
  write_process(7, "/bin/jit", "64-c8 r-xp 0 0:0 1 /bin/jit\n");
  exec(7, "/bin/jit");
  for (uint64_t piece = 1; piece <= AddressSpace::kMinPruneSize; ++piece) {
    apply_record(record::Map{7, 1000 * piece, 1000 * piece + 1, "//anon"});
  }
  EXPECT_EQ(attribute_sample(7, 150), "jit jit");
  EXPECT_EQ(attribute_sample(7, 1000), "jit [unknown]");
  EXPECT_EQ(attribute_sample(7, 1000 * AddressSpace::kMinPruneSize), "jit [anon]");
}

TEST_F(LibraryProfileTest, AfterLostRecordsOnlyAScanRestoresAttribution) {
  exec(7, "/bin/old");
  profile_.invalidate_process_table();
  exec(7, "/bin/doubtful");
  EXPECT_EQ(attribute_sample(7, 150), "[unknown] [unknown]");

  write_process(7, "/bin/new (deleted)", "64-c8 r-xp 0 0:0 1 /lib/libnew.so\n");
  write_process(2, "/none", "", "2097152");
  profile_.scan([] { return false; });
  EXPECT_TRUE(profile_.needs_rescan());
  profile_.scan([] { return true; });
  EXPECT_EQ(attribute_sample(7, 150), "new libnew.so");
  EXPECT_EQ(attribute_sample(2, 1, record::Mode::kKernel), "[kernel] [kernel]");
}

TEST_F(LibraryProfileTest, AScanThatHitsEmfileIsDiscarded) {
  for (const int pid : {7, 8}) write_process(pid, "/bin/server", "");
  rlimit original{};
  ::getrlimit(RLIMIT_NOFILE, &original);
  const rlimit none{0, original.rlim_max};
  profile_.scan([&] { return ::setrlimit(RLIMIT_NOFILE, &none) == 0; });
  const bool failed_during_scan = profile_.needs_rescan();
  profile_.scan([] { return true; });
  ::setrlimit(RLIMIT_NOFILE, &original);
  EXPECT_TRUE(failed_during_scan && profile_.needs_rescan());
}

RC_GTEST_PROP(LibraryProfile, EverySampleIsAttributedOnceForAnyRecordSequence, ()) {
  LibraryProfile profile("", true);
  const auto generate_below = [](int end) {
    return *rc::gen::resize(100, rc::gen::inRange(0, end));
  };
  double events = 0;
  for (uint64_t time = 1, end = *rc::gen::inRange(1, 100); time < end; ++time) {
    const int pid = generate_below(4);
    const record::Record kRecords[] = {
        {record::Exec{pid}, time},
        {record::Map{pid, 0, 9, "/a"}, time},
        {record::Fork{pid, generate_below(4), generate_below(4)}, time},
        {record::Exit{pid, generate_below(4)}, time}};
    profile.apply_record(kRecords[generate_below(4)]);
    profile.add_sample(generate_below(2), {generate_below(5) - 1,
                                           static_cast<record::Mode>(generate_below(3)), 5, time});
    events += static_cast<double>(time);
  }
  profile.invalidate_process_table();  // Releases the samples that wait for an executable's name.
  for (const DsoSampleCount& count : profile.take()) events -= count.events;
  RC_ASSERT(events == 0);
}

}  // namespace
}  // namespace hwperf
