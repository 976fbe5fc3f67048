#include "collectors/accelerator/worker/worker.h"
#include "core/base/error.h"
#include "exporter/commands/command.h"

namespace hwperf {

CommandSpec accelerator_worker_command() {
  return {.name = accelerator::kWorkerCommand,
          .summary = "Reads one kind of accelerator for the exporter that started it",
          .arguments = "BACKEND",
          .run = [](const Invocation& invocation) -> int {
            if (invocation.arguments.size() != 1) throw Error("expected one BACKEND");
            accelerator::run_worker(invocation.arguments[0], invocation.settings);
          },
          .hidden = true};
}

}  // namespace hwperf
