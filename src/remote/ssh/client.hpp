// SSH as the rest of gpusonde sees it.
#pragma once

#include <map>
#include <memory>

#include "base/event_loop.hpp"
#include "model/target.hpp"
#include "remote/link.hpp"
#include "remote/shell.hpp"
#include "remote/ssh/credentials.hpp"
#include "remote/ssh/host_trust.hpp"
#include "remote/ssh/prompter.hpp"

namespace gpusonde::ssh {

class JumpHost;

// A target with its credentials loaded.
struct Destination {
  SshTarget target;
  Credentials credentials;
  std::shared_ptr<JumpHost> jump;
};

// What the connections of one event loop share. It must outlive them.
class Client {
 public:
  explicit Client(EventLoop& loop) : loop_(loop), trust_(prompter_), keyring_(prompter_) {}

  // Both read the keys now, and throw UserError if they or the algorithms cannot be used.
  LinkFactory links_to(const SshTarget& target, const GivenSecrets& given = {});
  std::unique_ptr<Shell> shell_on(const SshTarget& target, const GivenSecrets& given = {});

  EventLoop& loop() { return loop_; }
  Prompter& prompter() { return prompter_; }
  HostTrust& trust() { return trust_; }
  Keyring& keyring() { return keyring_; }

 private:
  std::shared_ptr<const Destination> destination_of(const SshTarget& target,
                                                    const GivenSecrets& given);
  std::shared_ptr<JumpHost> jump_host_for(std::shared_ptr<const Destination> wanted);

  EventLoop& loop_;
  Prompter prompter_;
  HostTrust trust_;
  Keyring keyring_;
  // A login with one probe's own key does not serve the others.
  std::map<std::pair<std::shared_ptr<const SshTarget>, const Identity*>, std::weak_ptr<JumpHost>>
      jump_hosts_;
};

}  // namespace gpusonde::ssh
