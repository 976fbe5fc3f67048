#pragma once

#include <list>
#include <map>
#include <optional>
#include <utility>

#include "core/base/clock.h"

namespace hwperf {

struct SeriesLimits {
  size_t max_count = 0;  // The overflow series is not counted.
  Duration retention{};  // How long a series stays exported after its last reference.
  // A series that is acquired again this soon after its removal continues from its total, since a
  // scraper may not have seen it missing. 0 for CPU workloads, which start again at 0.
  Duration resume_window{};
};

// A bounded set of counter series, for every scope whose keys come from the machine: workloads,
// accelerator processes and libraries. Not thread-safe.
//
//   acquire()        last release()        retention, eviction        resume_window
//   ────────> referenced ──────> unreferenced ───────────────> removed ─────────> expired sum
//             (exported)         (exported)      or remove()   (not exported)
//
// Each count is in exactly one of: an exported series, overflow() or get_removed_sum().
//
// Value has +=. If it also has `bool is_published()` and `void move_unpublished(Value&)`, a series
// outlives its retention until its final value has been in a collector's output, and the
// unpublished part moves to overflow() if it is evicted earlier. A Prometheus receives a new series
// as 0 first, so only a retention of two scrape intervals guarantees it the final value.
template <typename Key, typename Value>
class SeriesTable {
 public:
  static constexpr size_t kMaxRemovedCount = 4096;

  struct Series;
  using Entry = std::pair<const Key, Series>;

  struct Series {
    Value value{};

    // Only SeriesTable uses the following members.
    size_t reference_count = 0;
    Time changed_at;  // When it became unreferenced, or was removed.
    typename std::list<Entry*>::iterator queue_position;
  };

  explicit SeriesTable(SeriesLimits limits = {}) : limits_(limits) {}
  SeriesTable(const SeriesTable&) = delete;

  // Referenced series past a lowered max_count stay until they are released or removed.
  void set_limits(SeriesLimits limits) { limits_ = limits; }

  // Adds a reference to the series of `key`. A full table evicts the series that has been
  // unreferenced for longest. Returns null if there is none; count in overflow() then.
  Entry* acquire(const Key& key, Time now) {
    if (const auto found = exported_.find(key); found != exported_.end()) {
      Series& series = found->second;
      if (series.reference_count++ == 0) unreferenced_queue_.erase(series.queue_position);
      return &*found;
    }
    while (exported_.size() >= limits_.max_count) {
      if (unreferenced_queue_.empty()) return nullptr;
      remove(*unreferenced_queue_.front(), now);
    }
    auto node = removed_.extract(key);
    if (node) removed_queue_.erase(node.mapped().queue_position);
    Entry& entry =
        node ? *exported_.insert(std::move(node)).position : *exported_.try_emplace(key).first;
    entry.second.reference_count = 1;
    return &entry;
  }

  // Takes a result of acquire(). The retention runs from `last_used`, which must not decrease.
  void release(Entry* entry, Time last_used) {
    if (entry == nullptr || --entry->second.reference_count > 0) return;
    enqueue(unreferenced_queue_, *entry, last_used);
  }

  // Stops exporting a series at once. Any reference to it becomes invalid.
  void remove(Entry& entry, Time now) {
    Series& series = entry.second;
    if (std::exchange(series.reference_count, 0) == 0) {
      unreferenced_queue_.erase(series.queue_position);
    }
    if constexpr (kTracksPublication) series.value.move_unpublished(overflow_);
    enqueue(removed_queue_, *removed_.insert(exported_.extract(entry.first)).position, now);
    discard_removed(now);
  }

  // Applies the retention, a lowered max_count and the resume window.
  void expire(Time now) {
    while (!unreferenced_queue_.empty()) {
      Entry& oldest = *unreferenced_queue_.front();
      bool has_expired = now - oldest.second.changed_at >= limits_.retention;
      if constexpr (kTracksPublication) has_expired &= oldest.second.value.is_published();
      if (!has_expired && exported_.size() <= limits_.max_count) break;
      remove(oldest, now);
    }
    discard_removed(now);
  }

  // Change only a Series's `value` through these.
  std::map<Key, Series>& exported() { return exported_; }
  const std::map<Key, Series>& exported() const { return exported_; }

  Value& overflow() { return overflow_; }
  const Value& overflow() const { return overflow_; }

  // The value to count in, for a result of acquire().
  Value& get_value(Entry* entry) { return entry != nullptr ? entry->second.value : overflow_; }

  // The sum of the series that are no longer exported.
  Value get_removed_sum() const {
    Value sum = expired_;
    for (const auto& [key, series] : removed_) sum += series.value;
    return sum;
  }

  // Calls `visit(Value&)` for every value: exported, removed, overflow and the expired sum.
  void visit_values(const auto& visit) {
    for (auto& [key, series] : exported_) visit(series.value);
    for (auto& [key, series] : removed_) visit(series.value);
    visit(overflow_);
    visit(expired_);
  }

 private:
  static constexpr bool kTracksPublication = requires(Value value) { value.is_published(); };

  static void enqueue(std::list<Entry*>& queue, Entry& entry, Time now) {
    entry.second.changed_at = now;
    entry.second.queue_position = queue.insert(queue.end(), &entry);
  }

  void discard_removed(Time now) {
    for (; !removed_queue_.empty(); removed_queue_.pop_front()) {
      const Entry& oldest = *removed_queue_.front();
      if (now - oldest.second.changed_at < limits_.resume_window &&
          removed_.size() <= kMaxRemovedCount) {
        return;
      }
      expired_ += oldest.second.value;
      removed_.erase(removed_.find(oldest.first));
    }
  }

  SeriesLimits limits_;
  std::map<Key, Series> exported_;
  std::map<Key, Series> removed_;
  std::list<Entry*> unreferenced_queue_;  // Oldest first, as is removed_queue_.
  std::list<Entry*> removed_queue_;
  Value overflow_{};
  Value expired_{};
};

}  // namespace hwperf
