#include "transport/ssh/client.hpp"

#include "transport/runner_script.hpp"
#include "transport/ssh/algorithms.hpp"
#include "transport/ssh/ssh_link.hpp"

namespace gpusonde::ssh {

LinkFactory Client::links_to(SshTarget target) {
  check_algorithms(target);
  trust_.check_files(target);
  Credentials credentials = keyring_.credentials_for(target);
  auto destination =
      std::make_shared<const Destination>(Destination{std::move(target), std::move(credentials)});
  return [this, destination](const std::string& script, LinkListener& listener) {
    return make_ssh_link(*this, destination, runner_command(script), listener);
  };
}

}  // namespace gpusonde::ssh
