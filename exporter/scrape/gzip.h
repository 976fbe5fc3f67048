#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace hwperf {

// Not thread-safe.
class Gzip {
 public:
  Gzip();
  ~Gzip();

  std::string compress(std::string_view text);

 private:
  struct Workspace;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace hwperf
