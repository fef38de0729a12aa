#pragma once

#include <memory>
#include <string>

#include "remote/link.hpp"
#include "remote/ssh/client.hpp"

namespace gpusonde::ssh {

// Logs in and runs `command`, without a terminal or any forwarding.
std::unique_ptr<Link> make_ssh_link(Client& client, std::shared_ptr<const Destination> destination,
                                    std::string command, LinkListener& listener);

}  // namespace gpusonde::ssh
