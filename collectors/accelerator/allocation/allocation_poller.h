#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "collectors/accelerator/allocation/allocation_list.h"
#include "collectors/accelerator/allocation/grpc_client.h"
#include "collectors/common_options.h"
#include "collectors/metrics.h"
#include "core/config/settings.h"
#include "core/diagnostics/diagnostic.h"

namespace hwperf::accelerator {

inline constexpr Option kPodResourcesSocket{
    .name = "accelerator.pod-resources-socket",
    .kind = Option::kText,
    .placeholder = "PATH",
    .default_value = "/var/lib/kubelet/pod-resources/kubelet.sock",
    .help = "kubelet's pod-resources API, for the accelerators of each pod; none to disable",
    .check = check_socket_path,
    .empty_disables = true,
    .default_root = &options::kRootfs};

// Polls kubelet for the accelerators that it has allocated to containers. Only one thread may call
// poll_kubelet(). The other functions are thread-safe and never wait for kubelet.
class AllocationPoller {
 public:
  // Returns the last reading of each device; `fault` is set for one that is down.
  using DeviceLister = std::function<std::vector<Reading>()>;
  using GrpcFunction = std::function<std::string(const GrpcCall&)>;

  AllocationPoller(const Settings& settings, std::shared_ptr<const WorkloadResolver> resolver,
                   DeviceLister list_devices, GrpcFunction call_method = call_grpc_method);

  // Makes one call, unless there is no device or the socket is "none". Returns whether it made one.
  bool poll_kubelet(Time now);

  // Calls poll_kubelet() periodically until stop(), which also cancels a call in progress.
  void run();
  void stop();

  // Whether a first call is due and has not returned.
  bool is_starting() const;
  void write_metrics(Time now, Metrics& out) const;
  std::vector<Diagnostic> diagnose(Time now) const;

 private:
  struct PollResult {
    Time request_time;
    AllocationList list;
    std::optional<Diagnostic> failure;  // If set, `list` is empty.
  };

  bool is_enabled() const { return !socket_path_.empty() && socket_path_ != "none"; }
  Diagnostic describe_failure(std::string_view cause, int connect_errno = 0) const;
  // Null before the first result. An expired result is returned as a failure.
  std::shared_ptr<const PollResult> get_result(Time now) const;

  const std::string socket_path_;
  const bool is_socket_required_;  // The option is set explicitly.
  const Duration poll_period_;
  const Duration timeout_;
  const std::shared_ptr<const WorkloadResolver> resolver_;
  const DeviceLister list_devices_;
  const GrpcFunction call_method_;
  const Fd stop_event_;
  DeviceMatcher matcher_;  // For poll_kubelet()'s thread only.

  mutable std::mutex mutex_;  // Guards result_.
  std::shared_ptr<const PollResult> result_;
};

}  // namespace hwperf::accelerator
