#include "remote/ssh/client.hpp"

#include "remote/runner_script.hpp"
#include "remote/ssh/algorithms.hpp"
#include "remote/ssh/jump_host.hpp"
#include "remote/ssh/ssh_link.hpp"

namespace gpusonde::ssh {

std::shared_ptr<const Destination> Client::destination_of(const SshTarget& target) {
  check_algorithms(target);
  trust_.check_files(target);
  std::shared_ptr<JumpHost> jump;
  if (target.jump) {
    jump = jump_hosts_[target.jump].lock();
    if (!jump) {
      jump = make_jump_host(*this, destination_of(*target.jump));
      // A login ends with the last target that uses it, as after a reload.
      std::erase_if(jump_hosts_, [](const auto& entry) { return entry.second.expired(); });
      jump_hosts_[target.jump] = jump;
    }
  }
  return std::make_shared<const Destination>(
      Destination{target, keyring_.credentials_for(target), jump});
}

LinkFactory Client::links_to(const SshTarget& target) {
  return [this, destination = destination_of(target)](const std::string& script,
                                                      LinkListener& listener) {
    return make_ssh_link(*this, destination, runner_command(script), listener);
  };
}

}  // namespace gpusonde::ssh
