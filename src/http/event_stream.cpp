#include "http/event_stream.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace thermite::http {

void EventReader::add(std::string_view bytes, const Listener& listener) {
  std::size_t searched = unread_.size();
  unread_ += bytes;
  std::size_t event_start = 0;
  for (std::size_t end = 0; (end = unread_.find('\n', searched)) != std::string::npos;) {
    const std::string_view line = trim(std::string_view(unread_).substr(line_start_, end - line_start_));
    searched = line_start_ = end + 1;
    if (line.starts_with("data:")) data_.append(data_.empty() ? "" : "\n").append(trim(line.substr(5)));
    if (!line.empty()) continue;
    listener(std::string_view(unread_).substr(event_start, line_start_ - event_start), data_);
    data_.clear();
    event_start = line_start_;
  }
  unread_.erase(0, event_start);
  line_start_ -= event_start;
  if (unread_.size() > 16 * kMiB) throw Error("an event of the stream is larger than 16 MiB");
}

}  // namespace thermite::http
