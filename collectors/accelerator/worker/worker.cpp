#include "collectors/accelerator/worker/worker.h"

#include <poll.h>
#include <sys/auxv.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <memory>
#include <thread>

#include "collectors/accelerator/worker/report_codec.h"
#include "collectors/accelerator/worker/sampler.h"
#include "collectors/common_options.h"

// The worker always exits with _exit: a library's atexit handlers may block in the driver.
namespace hwperf::accelerator {
namespace {

void send_report(const Report& report) {
  const std::string bytes = encode_report(report);
  for (std::string_view unsent = bytes; !unsent.empty();) {
    const ssize_t sent_size =
        TEMP_FAILURE_RETRY(::send(kWorkerSocket, unsent.data(), unsent.size(), MSG_NOSIGNAL));
    if (sent_size < 0) ::_exit(0);
    unsent.remove_prefix(sent_size);
  }
}

// Otherwise any user who may run a binary with file capabilities could load a library with them.
void drop_file_capabilities() {
  if (::getauxval(AT_SECURE) == 0) return;
  const std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> empty_set(::cap_init(),
                                                                                ::cap_free);
  if (!empty_set || ::setgid(::getgid()) != 0 || ::setuid(::getuid()) != 0 ||
      ::cap_set_proc(empty_set.get()) != 0) {
    throw Error("cannot drop privileges: {}", format_errno(errno));
  }
}

void run_sampling_loop(Sampler& sampler, unsigned thread_generation) {
  while (const auto cycle = sampler.run_cycle(thread_generation)) {
    if (cycle->report) send_report(*cycle->report);
    if (cycle->has_device_list_changed) ::_exit(0);  // The supervisor starts a new worker.
    std::this_thread::sleep_until(cycle->next_cycle_time);
  }
}

// The exporter never writes to the socket, so it becomes readable only when the exporter exits.
void exit_if_orphaned(Duration timeout) {
  pollfd socket{kWorkerSocket, POLLIN};
  if (::poll(&socket, 1, static_cast<int>(to_seconds(timeout) * 1000)) > 0) ::_exit(0);
}

const BackendSpec& find_backend(std::string_view name) {
  const auto spec = std::ranges::find(list_backends(), name, &BackendSpec::name);
  if (spec == list_backends().end()) throw Error("there is no accelerator backend '{}'", name);
  return *spec;
}

}  // namespace

void run_worker(std::string_view backend, const Settings& settings) {
  struct stat status {};
  if (::fstat(kWorkerSocket, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    throw Error("{} is started by the exporter, not directly", kWorkerCommand);
  }
  const BackendSpec& spec = find_backend(backend);
  if (spec.library != nullptr) drop_file_capabilities();
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  exit_if_orphaned(Duration::zero());
  ::prctl(PR_SET_NAME, fmt::format("hwperf-{}", backend).c_str());
  // A library that crashes at every start must not fill the disk.
  const rlimit no_core_dumps{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core_dumps);

  const Timing timing = Timing::from_settings(settings);
  const BackendConfig config{options::get_paths(settings),
                             spec.library != nullptr ? settings.get_text(*spec.library) : ""};
  std::optional<Sampler> sampler;
  try {
    sampler.emplace(spec.open(config), config, timing, std::random_device()());
  } catch (const BackendError& error) {
    send_report({.failure = error.failure});
    ::_exit(1);
  }
  // This thread is the watchdog.
  for (std::optional<unsigned> thread_generation = 0;;
       thread_generation = sampler->replace_stuck_thread()) {
    if (thread_generation)
      std::thread(run_sampling_loop, std::ref(*sampler), *thread_generation).detach();
    exit_if_orphaned(timing.timeout / 10);
  }
}

}  // namespace hwperf::accelerator
