#pragma once

#include "remote/ssh/dial.hpp"

namespace gpusonde::ssh {

// Starts the target's ProxyCommand, and gives the socket to its stdin and stdout.
std::unique_ptr<Dial> dial_proxy_command(EventLoop& loop, const SshTarget& target,
                                         std::function<void(Dialed)> done);

}  // namespace gpusonde::ssh
