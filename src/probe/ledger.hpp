// The requests of one run and their replies, shared by its collectors.
#pragma once

#include <gpusonde/collector.h>

#include <forward_list>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "transport/transport.hpp"

namespace gpusonde {

class Ledger {
 public:
  // The reply, or nullptr if the request is now queued. One that is asked twice is sent once.
  const gpusonde_reply* ask(const Template& pattern, std::string_view arguments, unsigned attempt);

  const std::vector<Request>& queued() const { return queued_; }
  void answer_queued(std::vector<Reply> replies);
  size_t size() const { return entries_.size(); }

 private:
  struct Entry {
    Reply reply;
    gpusonde_reply view{};  // Its size is zero until the reply has come.
  };

  std::forward_list<std::string> arguments_;  // What the keys below point into.
  std::map<std::tuple<std::string_view, std::string_view, unsigned>, Entry> entries_;
  std::vector<Request> queued_;
  std::vector<Entry*> waiting_;
};

}  // namespace gpusonde
