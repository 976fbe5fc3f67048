#pragma once

#include <algorithm>
#include <deque>
#include <list>
#include <string>

namespace hwperf {

// The order among the items of one key.
enum class QueueOrder { kOldestFirst, kNewestFirst };

// Serves its keys round-robin. Not thread-safe.
template <typename Item>
class FairQueue {
 public:
  explicit FairQueue(QueueOrder order) : order_(order) {}

  size_t get_size() const { return size_; }

  void push(const std::string& key, Item item) {
    auto queue = std::ranges::find(queues_, key, &KeyQueue::key);
    if (queue == queues_.end()) queue = queues_.insert(queue, {key});
    queue->items.insert(
        order_ == QueueOrder::kOldestFirst ? queue->items.end() : queue->items.begin(),
        std::move(item));
    ++size_;
  }

  // Requires a non-empty queue.
  Item pop_next() {
    const auto queue = queues_.begin();
    queues_.splice(queues_.end(), queues_, queue);
    return extract(queue, queue->items.begin());
  }

  // Removes the item that the key with the most items would get last. In a tie that key is
  // `preferred_key`. Requires a non-empty queue.
  Item pop_excess(const std::string& preferred_key) {
    const auto queue = std::ranges::max_element(queues_, {}, [&](const KeyQueue& candidate) {
      return std::pair(candidate.items.size(), candidate.key == preferred_key);
    });
    return extract(queue, queue->items.end() - 1);
  }

 private:
  struct KeyQueue {
    std::string key;
    std::deque<Item> items;  // In the order of service; never empty.
  };

  Item extract(typename std::list<KeyQueue>::iterator queue,
               typename std::deque<Item>::iterator position) {
    Item item = std::move(*position);
    queue->items.erase(position);
    if (queue->items.empty()) queues_.erase(queue);
    --size_;
    return item;
  }

  QueueOrder order_;
  std::list<KeyQueue> queues_;
  size_t size_ = 0;
};

}  // namespace hwperf
