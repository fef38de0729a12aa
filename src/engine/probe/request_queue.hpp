// The requests of one run and their replies, shared by its collectors.
#pragma once

#include <gpusonde/collector.h>

#include <forward_list>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "remote/transport.hpp"

namespace gpusonde {

class RequestQueue {
 public:
  // The reply, or nullptr if it has not come. Unless the GPUSONDE_ASK_ flags only peek, the request
  // is then queued. One that is asked twice is sent once.
  const gpusonde_reply* ask(const Template& pattern, std::string_view arguments, unsigned attempt,
                            unsigned flags);

  // Before each round of steps, which ask again for what they still want.
  void clear_queue();
  size_t queue_size() const { return queue_.size(); }
  // All queued requests that cannot hang, and the most urgent of those that can. Its reply may
  // change what else is worth asking, and a hang must leave no second program waiting to start.
  std::vector<Request> take_next();
  void answer_taken(std::vector<Reply> replies);
  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    const Template* pattern = nullptr;
    std::string_view arguments;
    unsigned flags = 0;
    bool is_queued = false;
    Reply reply = {};
    gpusonde_reply view{};  // Its size is zero until the reply has come.
  };

  std::forward_list<std::string> arguments_;  // What the keys below point into.
  std::map<std::tuple<std::string_view, std::string_view, unsigned>, Entry> entries_;
  std::vector<Entry*> queue_;
};

}  // namespace gpusonde
