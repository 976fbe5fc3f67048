#include "exporter/scrape/gzip.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <zlib.h>

#include <random>

namespace hwperf {
namespace {

std::string gunzip(std::string packed, size_t most) {
  std::string text(most + 1, '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(text.data()),
                  .avail_out = static_cast<uInt>(text.size())};
  inflateInit2(&stream, 16 + MAX_WBITS);
  const bool is_complete = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_in == 0;
  inflateEnd(&stream);
  return is_complete ? text.substr(0, stream.total_out) : "not gzip";
}

RC_GTEST_PROP(Gzip, ZlibDecompressesAnyText, ()) {
  std::minstd_rand random(*rc::gen::arbitrary<unsigned>());
  const unsigned letters = *rc::gen::element(1U, 4U, 256U);
  Gzip gzip;
  for (const int bits : {0, 8, 18}) {
    std::string text(random() % (1 << bits), '\0');
    for (char& byte : text) byte = static_cast<char>(random() % letters);
    RC_ASSERT(gunzip(gzip.compress(text), text.size()) == text);
  }
}

}  // namespace
}  // namespace hwperf
