#include "core/base/log_pipe.h"

#include <fcntl.h>

#include <cerrno>
#include <string_view>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace hwperf::log {

Pipe::Pipe(std::string message) : message_(std::move(message)) {
  int ends[2];
  if (::pipe2(ends, O_CLOEXEC) != 0) throw Error("pipe2: {}", format_errno(errno));
  read_end_ = Fd(ends[0]);
  write_end_ = Fd(ends[1]);
  ::fcntl(read_end_.get(), F_SETFL, O_NONBLOCK);
}

void Pipe::log_lines() {
  constexpr size_t kBlockBytes = 4096;
  constexpr size_t kMaxBlocks = 17;  // 64 KiB, and the read that finds the end of the stream.
  for (size_t i = 0; i < kMaxBlocks && read_end_; ++i) {
    char block[kBlockBytes];
    const ssize_t size = ::read(read_end_.get(), block, sizeof block);
    if (size < 0) return;
    if (size == 0) read_end_ = Fd();
    partial_line_.append(block, size);
    size_t end = partial_line_.rfind('\n') + 1;
    if (size == 0 || partial_line_.size() - end >= kBlockBytes) end = partial_line_.size();
    for (const auto line : split(std::string_view(partial_line_).substr(0, end), '\n')) {
      warn(message_, {{"line", line}});
    }
    partial_line_.erase(0, end);
  }
}

}  // namespace hwperf::log
