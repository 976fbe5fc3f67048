#include <gtest/gtest.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/base/error.h"
#include "core/base/exit_process.h"
#include "tests/unit/skip_policy.h"

int main(int argc, char** argv) {
  // Property tests are seeded, unless the caller asks for other cases.
  ::setenv("RC_PARAMS", "seed=20270104", 0);
  const char* strict_skips = std::getenv("HWPERF_STRICT_SKIPS");
  const bool is_skip_a_failure = strict_skips && std::string_view(strict_skips) == "1";
  // UBSan opens a pipe at its first check of a virtual call's type, so that check must precede the
  // tests that exhaust descriptors.
  hwperf::format_errno(EMFILE);
  testing::InitGoogleTest(&argc, argv);
  auto* listener = new hwperf::SkipListener;  // GoogleTest owns it.
  testing::UnitTest::GetInstance()->listeners().Append(listener);

  int status = RUN_ALL_TESTS();
  if (is_skip_a_failure && listener->get_skip_count() > 0) {
    std::printf("FAILED: %d unexpected skips with HWPERF_STRICT_SKIPS=1\n",
                listener->get_skip_count());
    status = EXIT_FAILURE;
  }
  hwperf::exit_process(status);
}
