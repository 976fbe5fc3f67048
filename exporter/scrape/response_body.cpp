#include "exporter/scrape/response_body.h"

namespace hwperf {

ResponseBody::ResponseBody(std::string text, Time now)
    : size_(text.size()),
      text_(std::make_shared<const std::string>(std::move(text))),
      transfer_started_(now),
      last_read_(now) {}

std::shared_ptr<const std::string> ResponseBody::read_text(Time now) {
  const std::lock_guard lock(mutex_);
  last_read_ = now;
  return text_;
}

bool ResponseBody::restart_transfer(Time now) {
  const std::lock_guard lock(mutex_);
  transfer_started_ = last_read_ = now;
  return text_ != nullptr;
}

bool ResponseBody::discard_if_stalled(Time now) {
  const std::lock_guard lock(mutex_);
  if (now - last_read_ >= kMaxIdleTime || now - transfer_started_ >= kMaxTransferTime) {
    text_.reset();
  }
  return text_ == nullptr;
}

bool BodyPool::has_capacity() const {
  size_t total_size = 0;
  for (const Entry& entry : entries_) total_size += entry.size;
  return entries_.size() < kMinBodyCount || total_size < kMaxBytes;
}

bool BodyPool::reclaim_capacity(Time now) {
  std::erase_if(entries_, [](const Entry& entry) { return entry.body.expired(); });
  for (auto entry = entries_.begin(); entry != entries_.end() && !has_capacity();) {
    const auto body = entry->body.lock();
    entry = !body || body->discard_if_stalled(now) ? entries_.erase(entry) : entry + 1;
  }
  return has_capacity();
}

std::shared_ptr<ResponseBody> BodyPool::add_body(std::string text, Time now) {
  auto body = std::make_shared<ResponseBody>(std::move(text), now);
  entries_.push_back({body, body->get_size()});
  return body;
}

}  // namespace hwperf
