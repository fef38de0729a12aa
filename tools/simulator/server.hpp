#pragma once

#include <memory>
#include <string>
#include <vector>

#include "simulator/host.hpp"

namespace gpusonde::simulator {

// Serves simulated hosts over real SSH on loopback, from a thread of its own. Each has its own
// address and host key.
class Server {
 public:
  // Writes what a client needs into the directory: ssh_config, key, known_hosts and hosts.
  // Throws UserError.
  Server(std::vector<Host> hosts, const std::string& directory);
  ~Server();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gpusonde::simulator
