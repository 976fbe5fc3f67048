// A load for accuracy tests. It stops itself after start-up, and from SIGCONT on repeats its steps:
//   faults N, loop N    that many page faults or instructions
//   send, receive       one byte, on descriptor 1 or 0
//   period SECONDS      sleep until the next multiple
//   poisson SECONDS     sleep until the next arrival, with that mean interval
//   times N             run the remaining steps N times
//   every SECONDS       run the remaining steps only if that long has passed since they last ran
//   chance P            run the remaining steps with that probability
//   phase SECONDS       run the remaining steps only in every other span of that length
//   end                 the "remaining steps" of an earlier step end here
// No step but `faults` causes a page fault.
#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include "tests/loads/work.h"

namespace {

using namespace loads;

struct Step {
  std::string_view name;
  double argument = 0;
  double deadline = 0;
};

std::minstd_rand generator(getpid());

double get_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9;
}

double get_uniform() { return std::uniform_real_distribution<>()(generator); }

void sleep_until(double seconds) {
  const auto nanoseconds = static_cast<long>(seconds * 1e9);
  const timespec deadline{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr);
}

// How often a step that governs the remaining steps runs them, or -1 for any other step.
int get_repeat_count(Step& step) {
  if (step.name == "times") return static_cast<int>(step.argument);
  if (step.name == "chance") return get_uniform() < step.argument ? 1 : 0;
  if (step.name == "phase")
    return static_cast<int>(static_cast<long>(get_time() / step.argument) % 2);
  if (step.name != "every") return -1;
  if (get_time() < step.deadline) return 0;
  step.deadline = get_time() + step.argument;
  return 1;
}

void run_step(Step& step) {
  char byte = 0;
  if (step.name == "faults") {
    fault(static_cast<uint64_t>(step.argument));
  } else if (step.name == "loop") {
    loop(static_cast<uint64_t>(step.argument));
  } else if (step.name == "send") {
    require(write(1, &byte, 1) == 1, "write");
  } else if (step.name == "receive") {
    if (read(0, &byte, 1) != 1) std::exit(0);
  } else if (step.name == "period") {
    sleep_until(step.deadline += step.argument);
  } else if (step.name == "poisson") {
    sleep_until(step.deadline += std::exponential_distribution(1 / step.argument)(generator));
  } else {
    require(step.name == "end", step.name.data());
  }
}

void run_steps(std::span<Step> steps) {
  for (auto step = steps.begin(); step != steps.end();) {
    const int repeat_count = get_repeat_count(*step);
    if (repeat_count < 0) {
      run_step(*step++);
      continue;
    }
    const auto end = std::find_if(step, steps.end(), [](Step& next) { return next.name == "end"; });
    for (int i = 0; i < repeat_count; ++i) run_steps({step + 1, end});
    step = end;
  }
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<Step> steps;
  for (int i = 1; i < argc; ++i) {
    if (std::isdigit(*argv[i]) == 0) {
      steps.push_back({argv[i]});
    } else {
      require(!steps.empty(), "usage");
      steps.back().argument = std::atof(argv[i]);
    }
  }
  prctl(PR_SET_TIMERSLACK, 1000);
  // Takes the faults of the code, the libraries and the vDSO before the measurement.
  require(mlockall(MCL_CURRENT) == 0, "mlockall");
  get_time();
  raise(SIGSTOP);
  for (Step& step : steps) step.deadline = get_time() - get_uniform() * step.argument;
  while (true) run_steps(steps);
}
