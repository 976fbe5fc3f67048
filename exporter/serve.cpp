#include "exporter/serve.h"

#include <malloc.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "core/base/descriptor_limit.h"
#include "core/base/log.h"
#include "exporter/config/config_file.h"
#include "exporter/config/server_options.h"
#include "exporter/http/routes.h"
#include "exporter/http/server.h"
#include "exporter/scrape/scraper.h"
#include "exporter/version.h"

namespace hwperf {
namespace {

sigset_t make_signal_set(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

// No state is persistent, and the kernel releases counters and BPF programs. Running destructors
// would let a hung collector or a slow client delay the exit.
[[noreturn]] void exit_on_signal() {
  const sigset_t exit_signals = make_signal_set({SIGTERM, SIGINT});
  int signal = 0;
  sigwait(&exit_signals, &signal);
  log::info("exiting", {{"signal", signal == SIGTERM ? "SIGTERM" : "SIGINT"}});
  log::flush();
  std::_Exit(0);
}

void reload_config(const Settings& flags, const Settings& initial_settings, Scraper& scraper) {
  try {
    const Settings settings = load_settings(flags);
    for (const Option* option : Catalog::instance().options()) {
      if (option->name.starts_with("web.") &&
          settings.get_list(*option) != initial_settings.get_list(*option)) {
        throw Error("changing {} takes a restart", option->name);
      }
    }
    scraper.reconfigure(settings);
    options::configure_log(settings);
    scraper.record_reload(true);
    log::info("reloaded the configuration");
  } catch (const std::exception& error) {
    scraper.record_reload(false);
    log::error("keeping the old configuration", {{"error", error.what()}});
  }
}

}  // namespace

void serve(const Settings& flags) {
  // Per-thread malloc arenas would retain memory for mostly idle threads.
  mallopt(M_ARENA_MAX, 1);
  raise_descriptor_limit();
  const sigset_t handled_signals = make_signal_set({SIGTERM, SIGINT, SIGHUP, SIGPIPE});
  pthread_sigmask(SIG_BLOCK, &handled_signals, nullptr);
  std::thread(exit_on_signal).detach();

  const Settings settings = load_settings(flags);
  options::configure_log(settings);
  Scraper scraper(settings);
  const std::string telemetry_path = settings.get_text(options::kTelemetryPath);
  const HttpServer server(
      settings, [&](const Request& request) { return classify_request(request, telemetry_path); },
      [&](const Request& request) { return route_request(request, scraper, telemetry_path); });
  malloc_trim(0);
  if (settings.is_set(options::kWebConfigFile) && !server.security().uses_tls() &&
      !server.security().uses_passwords()) {
    log::warn("--web.config.file enables neither TLS nor passwords",
              {{"file", settings.get_text(options::kWebConfigFile)}});
  }
  for (const std::string& address : server.get_addresses()) {
    log::info("listening", {{"address", address},
                            {"tls", server.security().uses_tls() ? "on" : "off"},
                            {"passwords", server.security().uses_passwords() ? "on" : "off"},
                            {"version", kVersion}});
  }

  const sigset_t reload_signals = make_signal_set({SIGHUP});
  for (int signal = 0;; reload_config(flags, settings, scraper)) sigwait(&reload_signals, &signal);
}

}  // namespace hwperf
