#pragma once

#include <map>

#include "tests/fakes/fake_tree.h"

namespace hwperf {

// Writes a machine of tests/fixtures/machines.sh into a tree, which the test may then change.
inline void write_machine(const std::string& name, const FakeTree& tree) {
  const std::string command = "'" HWPERF_FIXTURES "/machines.sh' " + name + " " + tree.path("");
  if (std::system(command.c_str()) != 0) std::abort();  // NOLINT(cert-env33-c)
}

// The same, written once and shared by every test.
inline const FakeTree& get_fake_machine(const std::string& name) {
  static std::map<std::string, FakeTree> trees;
  const auto [entry, is_new] = trees.try_emplace(name);
  if (is_new) write_machine(name, entry->second);
  return entry->second;
}

}  // namespace hwperf
