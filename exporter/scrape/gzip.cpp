#include "exporter/scrape/gzip.h"

#include <isa-l/igzip_lib.h>

#include "core/base/error.h"

namespace hwperf {

struct Gzip::Workspace {
  isal_zstream stream;
  uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
};

// Buffers are left uninitialised, so that the pages they do not need are never touched.
Gzip::Gzip() : workspace_(std::make_unique_for_overwrite<Workspace>()) {}

Gzip::~Gzip() = default;

std::string Gzip::compress(std::string_view text) {
  // Text that does not shrink is stored, with 5 more bytes for each 64 KiB.
  const size_t max_size = text.size() + text.size() / 1000 + 64;
  const auto compressed = std::make_unique_for_overwrite<char[]>(max_size);
  isal_zstream& stream = workspace_->stream;
  isal_deflate_stateless_init(&stream);
  // On exposition text, level 1 compresses about as well as zlib's default. Level 0 builds no
  // Huffman code, which is a third of the time for a short text.
  constexpr size_t kMaxShortTextSize = 32 << 10;
  stream.level = text.size() > kMaxShortTextSize ? 1 : 0;
  stream.level_buf = workspace_->tables;
  stream.level_buf_size = sizeof workspace_->tables;
  stream.gzip_flag = IGZIP_GZIP;
  stream.end_of_stream = 1;
  stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<uint8_t*>(compressed.get());
  stream.avail_out = max_size;
  if (const int error = isal_deflate_stateless(&stream)) throw Error("gzip failed: {}", error);
  return {compressed.get(), stream.total_out};
}

}  // namespace hwperf
