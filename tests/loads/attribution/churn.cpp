// churn DIRECTORY COUNT FAULTS keep|remove: takes page faults in each of the cgroups DIRECTORY/0
// and up, which it makes if need be. DIRECTORY/home must exist.
#include <sys/stat.h>

#include "tests/loads/work.h"

int main(int argc, char** argv) {
  using namespace loads;
  require(argc == 5, "usage");
  const std::string directory = argv[1];
  const bool remove = std::string(argv[4]) == "remove";
  std::string last;
  for (long i = 0, count = std::atol(argv[2]); i <= count; ++i) {
    const std::string next = directory + "/" + (i < count ? std::to_string(i) : "home");
    mkdir(next.c_str(), 0755);
    join(next);
    if (remove && !last.empty()) require(rmdir(last.c_str()) == 0, "rmdir");
    if (i < count) fault(std::atol(argv[3]));
    last = next;
  }
}
