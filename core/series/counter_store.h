#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <typeindex>

namespace hwperf {

// A handle to one exported total. Handles with the same name share the total.
class StoredCounter {
 public:
  explicit StoredCounter(std::shared_ptr<std::atomic<double>> total) : total_(std::move(total)) {}

  void add(uint64_t delta) { *total_ += static_cast<double>(delta); }
  double get_total() const { return *total_; }

  // For a cumulative `count`, which may wrap around: adds its increase since the previous call, and
  // returns the total. The first call only sets the baseline.
  double update(uint64_t count) {
    add(count - last_count_.value_or(count));
    last_count_ = count;
    return get_total();
  }

  void reset_baseline() { last_count_.reset(); }

 private:
  std::shared_ptr<std::atomic<double>> total_;
  std::optional<uint64_t> last_count_;
};

// The process's one registry of exported totals. A reload copies no state: the new configuration
// gets the same objects while the old one still holds them. The store's references are weak, so a
// total that no configuration holds is freed. Thread-safe; the objects need their own
// synchronization.
class CounterStore {
 public:
  // Returns the T with this name. `arguments` construct it if there is none.
  template <typename T, typename... Arguments>
  std::shared_ptr<T> get_or_create(std::string name, Arguments&&... arguments) {
    const std::lock_guard lock(mutex_);
    if (objects_.size() >= next_sweep_size_) {
      std::erase_if(objects_, [](const auto& entry) { return entry.second.expired(); });
      next_sweep_size_ = 2 * objects_.size() + 64;
    }
    std::weak_ptr<void>& stored = objects_[{typeid(T), std::move(name)}];
    auto object = std::static_pointer_cast<T>(stored.lock());
    if (!object) stored = object = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    return object;
  }

  // `name` identifies the series: its family and its labels.
  StoredCounter get_counter(std::string name) {
    return StoredCounter(get_or_create<std::atomic<double>>(std::move(name), 0.0));
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::type_index, std::string>, std::weak_ptr<void>> objects_;
  size_t next_sweep_size_ = 0;
};

}  // namespace hwperf
