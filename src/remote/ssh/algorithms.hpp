#pragma once

#include <libssh/libssh.h>

#include <string>
#include <vector>

#include "model/target.hpp"

namespace gpusonde::ssh {

// Throws UserError for a list of which libssh knows nothing.
void check_algorithms(const SshTarget& target);

// Sets everything that libssh would otherwise take from the user's files.
void configure(ssh_session session, const SshTarget& target,
               const std::vector<std::string>& host_key_types);

}  // namespace gpusonde::ssh
