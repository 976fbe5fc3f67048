// ping_pong CPU SECONDS (CGROUP FAULTS INSTRUCTIONS)x2: two processes pass a byte on one CPU, each
// doing that much work per iteration. Each prints a line of JSON with its iterations and times.
#include <sys/wait.h>

#include <chrono>

#include "tests/loads/work.h"

int main(int argc, char** argv) {
  using namespace loads;
  using Clock = std::chrono::steady_clock;
  require(argc == 9, "usage");
  move_to_cpu(std::atoi(argv[1]));
  int request[2];
  int response[2];
  require(pipe(request) == 0 && pipe(response) == 0, "pipe");
  const bool first = fork() != 0;
  char** arguments = argv + (first ? 3 : 6);
  const int in = first ? response[0] : request[0];
  const int out = first ? request[1] : response[1];
  close(first ? response[1] : request[1]);
  join(arguments[0]);
  const long faults = std::atol(arguments[1]);
  const long instructions = std::atol(arguments[2]);

  char byte = 0;
  const auto run_iteration = [&] {
    if (faults > 0) fault(faults);
    if (instructions > 0) loop(instructions);
    return write(out, &byte, 1) == 1;
  };
  if (first) require(run_iteration() && read(in, &byte, 1) == 1, "the first round");
  const double initial_cpu_seconds = cpu_seconds();
  const auto start = Clock::now();
  const auto end = start + std::chrono::duration<double>(std::atof(argv[2]));
  long iterations = 0;
  if (first) {
    while ((iterations % 64 != 0 || Clock::now() < end) && run_iteration() &&
           read(in, &byte, 1) == 1)
      ++iterations;
  } else {
    while (read(in, &byte, 1) == 1 && run_iteration()) ++iterations;
  }
  const std::chrono::duration<double> elapsed = Clock::now() - start;
  const double clock_seconds = cpu_seconds() - initial_cpu_seconds;
  close(out);
  if (first) wait(nullptr);
  std::printf(R"({"first": %d, "iterations": %ld, "seconds": %f, "clock_seconds": %f})"
              "\n",
              first, iterations, elapsed.count(), clock_seconds);
}
