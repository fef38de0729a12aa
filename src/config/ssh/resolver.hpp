// Completes a target from the user's ssh configuration, as ssh would.
#pragma once

#include <future>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/ssh/files.hpp"
#include "model/target.hpp"

namespace gpusonde::ssh_config {

// Everything here throws UserError.
class Resolver {
 public:
  // What gpusonde's own settings gave stays as it is.
  void complete(SshTarget& target, const std::string& host) { complete(target, host, 0); }

  // Where `ssh -G` is needed, runs it for many targets at once, ahead of complete().
  void prepare(const std::vector<const Target*>& targets);

 private:
  void complete(SshTarget& target, const std::string& host, int depth);
  std::shared_ptr<const SshTarget> jump_to(const std::string& hops, const SshTarget& beyond,
                                           int depth);
  const Files& files_of(const SshTarget& target);

  std::map<std::string, Files> files_;
  std::map<std::string, std::future<Options>> prepared_;
  std::map<std::string, std::shared_ptr<const SshTarget>> jumps_;
};

}  // namespace gpusonde::ssh_config
