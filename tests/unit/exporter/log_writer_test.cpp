#include "core/base/log_writer.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <future>
#include <thread>

#include "core/base/fd.h"
#include "core/base/log_pipe.h"
#include "core/base/text.h"
#include "tests/fakes/fake_tree.h"

namespace hwperf {
namespace {

using namespace std::chrono_literals;

// A FIFO, because it can lose its reader and get a new one.
class LogWriterTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(::mkfifo(path_.c_str(), 0600), 0);
    open_reader();
    write_end_ = Fd(::open(path_.c_str(), O_WRONLY));
  }

  void open_reader() { read_end_ = Fd(::open(path_.c_str(), O_RDONLY | O_NONBLOCK)); }

  // Returns the number of bytes written.
  size_t fill_pipe() const {
    const Fd filler(::open(path_.c_str(), O_WRONLY | O_NONBLOCK));
    const std::string block(4096, '\n');
    size_t size = 0;
    while (::write(filler.get(), block.data(), block.size()) > 0) size += block.size();
    return size;
  }

  std::string read_bytes(size_t size) const {
    std::string text(size, '\0');
    ::fcntl(read_end_.get(), F_SETFL, 0);
    for (size_t offset = 0; offset < size;) {
      offset += ::read(read_end_.get(), &text[offset], size - offset);
    }
    return text;
  }

  log::Writer make_writer(log::Writer::Limits limits) const {
    return {write_end_.get(), [](size_t count) { return fmt::format("dropped {}\n", count); },
            limits};
  }

  FakeTree tree_;
  std::string path_ = tree_.path("fifo");
  Fd read_end_;
  Fd write_end_;
};

TEST_F(LogWriterTest, KeepsEveryLineOfEachThreadInOrder) {
  constexpr int kThreadCount = 4;
  constexpr int kLineCount = 3000;  // Together more than the pipe and the queue hold.
  log::Writer writer = make_writer({.max_queued_bytes = 1000, .write_timeout = 1h});
  std::vector<std::jthread> threads;
  threads.reserve(kThreadCount);
  for (int thread = 0; thread < kThreadCount; ++thread) {
    threads.emplace_back([&, thread] {
      for (int i = 0; i < kLineCount; ++i) writer.write(fmt::format("{} {:05}\n", thread, i));
    });
  }
  const std::string text = read_bytes(size_t{8} * kThreadCount * kLineCount);
  int next_indexes[kThreadCount] = {};
  for (const std::string_view line : split(text, '\n')) {
    ASSERT_EQ(parse_number<int>(line.substr(2)), next_indexes[line[0] - '0']++);
  }
  EXPECT_THAT(next_indexes, testing::Each(kLineCount));
}

TEST_F(LogWriterTest, QueuesThenDropsWhileThePipeIsFullAndReportsTheCount) {
  for (const int flags : {0, O_NONBLOCK}) {
    ::fcntl(write_end_.get(), F_SETFL, flags);
    const size_t filler_size = fill_pipe();
    {
      log::Writer writer =
          make_writer({.max_queued_bytes = 6, .write_timeout = 1ms, .flush_idle_timeout = 1ms});
      for (int i = 0; i < 10; ++i) writer.write(fmt::format("{}\n", i));
      writer.flush();
      EXPECT_EQ(::fcntl(write_end_.get(), F_GETFL) & O_NONBLOCK, flags);
      read_bytes(filler_size);
    }
    const std::string text = read_bytes(16);
    EXPECT_THAT(split(text, '\n'), testing::UnorderedElementsAre("0", "1", "2", "dropped 7"));
  }
}

TEST_F(LogWriterTest, SurvivesAPipeWithoutAReaderAndReportsToTheNextReader) {
  log::Writer writer = make_writer({.write_timeout = 1h});
  read_end_ = Fd();
  writer.write("a\n");
  writer.write("b\n");
  open_reader();
  writer.write("c\n");
  EXPECT_EQ(read_bytes(12), "c\ndropped 2\n");
}

TEST_F(LogWriterTest, FlushWaitsForALateReader) {
  const size_t filler_size = fill_pipe();
  log::Writer writer =
      make_writer({.write_timeout = 1ms, .flush_idle_timeout = 1h, .flush_timeout = 1h});
  writer.write("last\n");
  auto flush = std::async(std::launch::async, [&] { writer.flush(); });
  EXPECT_EQ(flush.wait_for(10ms), std::future_status::timeout);
  read_bytes(filler_size);
  flush.get();
  EXPECT_EQ(read_bytes(5), "last\n");
}

TEST(LogPipe, LogsCompleteLinesAndTheRestAtTheEnd) {
  log::Pipe pipe("child");
  Fd write_end = pipe.take_write_end();
  const auto capture_log = [&](std::string_view text) {
    if (!text.empty()) {
      EXPECT_EQ(::write(write_end.get(), text.data(), text.size()), std::ssize(text));
    }
    testing::internal::CaptureStderr();
    pipe.log_lines();
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(capture_log("fir"), "");
  EXPECT_THAT(capture_log("st\r\n\nla\x1bst"), testing::EndsWith("msg=child line=first\n"));
  write_end = Fd();
  EXPECT_THAT(capture_log(""), testing::EndsWith("msg=child line=\"la\\\\x1bst\"\n"));
  EXPECT_FALSE(pipe.read_end());
}

}  // namespace
}  // namespace hwperf
