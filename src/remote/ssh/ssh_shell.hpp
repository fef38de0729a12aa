// Plain commands over SSH: one login, and a channel for each command.
#pragma once

#include <memory>

#include "remote/shell.hpp"
#include "remote/ssh/client.hpp"

namespace gpusonde::ssh {

std::unique_ptr<Shell> make_ssh_shell(Client& client,
                                      std::shared_ptr<const Destination> destination);

}  // namespace gpusonde::ssh
