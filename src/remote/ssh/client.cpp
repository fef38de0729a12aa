#include "remote/ssh/client.hpp"

#include "remote/runner_script.hpp"
#include "remote/ssh/algorithms.hpp"
#include "remote/ssh/jump_host.hpp"
#include "remote/ssh/ssh_link.hpp"
#include "remote/ssh/ssh_shell.hpp"

namespace gpusonde::ssh {

std::shared_ptr<const Destination> Client::destination_of(const SshTarget& target,
                                                          const GivenSecrets& given) {
  check_algorithms(target);
  trust_.check_files(target);
  Credentials credentials = keyring_.credentials_for(target, given);
  std::shared_ptr<JumpHost> jump;
  if (target.jump) {
    const std::pair login(target.jump, credentials.given_key.get());
    jump = jump_hosts_[login].lock();
    if (!jump) {
      jump = make_jump_host(*this, destination_of(*target.jump, given));
      // A login ends with the last target that uses it, as after a reload.
      std::erase_if(jump_hosts_, [](const auto& entry) { return entry.second.expired(); });
      jump_hosts_[login] = jump;
    }
  }
  return std::make_shared<const Destination>(Destination{target, std::move(credentials), jump});
}

LinkFactory Client::links_to(const SshTarget& target, const GivenSecrets& given) {
  return [this, destination = destination_of(target, given)](const std::string& script,
                                                             LinkListener& listener) {
    return make_ssh_link(*this, destination, runner_command(script), listener);
  };
}

std::unique_ptr<Shell> Client::shell_on(const SshTarget& target, const GivenSecrets& given) {
  return make_ssh_shell(*this, destination_of(target, given));
}

}  // namespace gpusonde::ssh
