#include "remote/ssh/client.hpp"

#include <algorithm>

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
      jump = jump_host_for(destination_of(*target.jump, given));
      jump_hosts_[login] = jump;
    }
  }
  return std::make_shared<const Destination>(Destination{target, std::move(credentials), jump});
}

// A reload reads the ssh configuration anew, and the hosts that it adds must not log in again.
std::shared_ptr<JumpHost> Client::jump_host_for(std::shared_ptr<const Destination> wanted) {
  // A login ends with the last target that uses it.
  std::erase_if(jump_hosts_, [](const auto& entry) { return entry.second.expired(); });
  const auto known = std::ranges::find_if(jump_hosts_, [&](const auto& entry) {
    const Destination& open = destination_of_jump(*entry.second.lock());
    return open.target.name == wanted->target.name && is_same_login(open.target, wanted->target) &&
           open.credentials.before_agent == wanted->credentials.before_agent &&
           open.credentials.after_agent == wanted->credentials.after_agent;
  });
  if (known == jump_hosts_.end()) return make_jump_host(*this, std::move(wanted));
  return jump_hosts_.extract(known).mapped().lock();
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
