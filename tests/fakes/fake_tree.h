#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "core/base/files.h"

namespace hwperf {

// A temporary directory that replaces the root of the host: proc/, sys/, cgroup/ and logs/.
class FakeTree {
 public:
  FakeTree() : root_(std::filesystem::temp_directory_path() / "hwperf-XXXXXX") {
    if (::mkdtemp(root_.data()) == nullptr) std::abort();
  }
  FakeTree(const FakeTree&) = delete;
  FakeTree& operator=(const FakeTree&) = delete;
  ~FakeTree() { std::filesystem::remove_all(root_); }

  std::string path(const std::string& relative) const { return root_ + "/" + relative; }
  Paths paths() const { return {path("proc"), path("sys"), path("cgroup"), path("logs")}; }

  void write(const std::string& relative, const std::string& content) const {
    std::ofstream(with_parents(relative)) << content;
  }
  void link(const std::string& relative, const std::string& target) const {
    std::filesystem::create_symlink(target, with_parents(relative));
  }
  void remove(const std::string& relative) const { std::filesystem::remove_all(path(relative)); }

 private:
  std::filesystem::path with_parents(const std::string& relative) const {
    std::filesystem::path full = path(relative);
    std::filesystem::create_directories(full.parent_path());
    return full;
  }

  std::string root_;
};

}  // namespace hwperf
