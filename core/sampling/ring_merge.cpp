#include "core/sampling/ring_merge.h"

#include <queue>
#include <vector>

namespace hwperf {
namespace {

struct Cursor {
  RecordStream* stream;
  uint64_t required_position;  // data_head at the call; records before it must be delivered.
  record::Record next;

  bool has_required_records() const { return stream->ring.position() < required_position; }
};

// Takes effect immediately, not in time order: the loss begins right after the previous record.
void handle_record_loss(RecordStream& stream, LibraryProfile& profile) {
  if (stream.last_overflow_position == stream.ring.position()) return;
  stream.last_overflow_position = stream.ring.position();
  if (!stream.event) profile.invalidate_process_table();
}

// Moves to the next record that has a time. False if there is none.
bool advance(Cursor& cursor, LibraryProfile& profile) {
  RecordStream& stream = *cursor.stream;
  for (;; stream.ring.pop()) {
    if (stream.ring.is_at_overflow()) handle_record_loss(stream, profile);
    const std::string_view bytes = stream.ring.front();
    if (bytes.empty()) return false;
    cursor.next = record::parse(bytes, stream.fixed_period);
    if (cursor.next.time != 0) return true;
    if (const auto* lost = std::get_if<record::Lost>(&cursor.next.body)) {
      stream.lost += lost->count;
      handle_record_loss(stream, profile);
    } else if (std::holds_alternative<record::Malformed>(cursor.next.body)) {
      ++stream.lost;
      handle_record_loss(stream, profile);
    } else if (std::holds_alternative<record::Throttle>(cursor.next.body)) {
      ++stream.throttles;
    }
  }
}

void deliver_record(Cursor& cursor, LibraryProfile& profile) {
  RecordStream& stream = *cursor.stream;
  if (!stream.event) {
    profile.apply_record(cursor.next);
  } else if (const auto* sample = std::get_if<record::Sample>(&cursor.next.body)) {
    profile.add_sample(*stream.event, *sample);
    ++stream.samples;
  }
  stream.ring.pop();
}

}  // namespace

void merge_streams(std::span<RecordStream* const> streams, LibraryProfile& profile) {
  // data_head is read twice. A required record can depend on another CPU's record, such as an mmap.
  // That one was written earlier, so the second read includes it.
  std::vector<Cursor> cursors;
  cursors.reserve(streams.size());
  for (RecordStream* stream : streams) cursors.push_back({stream, stream->ring.read_head()});
  for (RecordStream* stream : streams) stream->ring.load_head();

  const auto is_later = [](const Cursor* a, const Cursor* b) {
    return a->next.time > b->next.time;
  };
  std::priority_queue<Cursor*, std::vector<Cursor*>, decltype(is_later)> queue(is_later);
  size_t required_count = 0;
  const auto enqueue = [&](Cursor& cursor) {
    if (!advance(cursor, profile)) return;
    queue.push(&cursor);
    if (cursor.has_required_records()) ++required_count;
  };
  for (Cursor& cursor : cursors) enqueue(cursor);
  while (required_count > 0) {
    Cursor& cursor = *queue.top();
    queue.pop();
    if (cursor.has_required_records()) --required_count;
    deliver_record(cursor, profile);
    enqueue(cursor);
  }
  for (RecordStream* stream : streams) stream->ring.release();
}

}  // namespace hwperf
