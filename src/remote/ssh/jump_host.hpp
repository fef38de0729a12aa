// ProxyJump inside the process: one login to the jump host, and a channel for each target.
#pragma once

#include <memory>

#include "remote/ssh/client.hpp"
#include "remote/ssh/dial.hpp"

namespace gpusonde::ssh {

// It logs in when the first target needs it.
std::shared_ptr<JumpHost> make_jump_host(Client& client,
                                         std::shared_ptr<const Destination> destination);

const Destination& destination_of_jump(const JumpHost& jump);

std::unique_ptr<Dial> dial_through(std::shared_ptr<JumpHost> jump, const SshTarget& target,
                                   std::function<void(Dialed)> done);

}  // namespace gpusonde::ssh
