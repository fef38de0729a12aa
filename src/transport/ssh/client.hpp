// SSH as the rest of gpusonde sees it.
#pragma once

#include "loop/event_loop.hpp"
#include "model/target.hpp"
#include "transport/link.hpp"
#include "transport/ssh/credentials.hpp"
#include "transport/ssh/host_trust.hpp"

namespace gpusonde::ssh {

// What the connections of one event loop share. It must outlive them.
class Client {
 public:
  explicit Client(EventLoop& loop) : loop_(loop) {}

  // Reads the keys now, and throws UserError if they or the algorithms cannot be used.
  LinkFactory links_to(SshTarget target);

  EventLoop& loop() { return loop_; }
  HostTrust& trust() { return trust_; }

 private:
  EventLoop& loop_;
  HostTrust trust_;
  Keyring keyring_;
};

// A target with its credentials loaded.
struct Destination {
  SshTarget target;
  Credentials credentials;
};

}  // namespace gpusonde::ssh
