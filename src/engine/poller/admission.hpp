// Paces logins, so that neither this process nor a server nor a jump host is swamped.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/poller/gate.hpp"
#include "model/target.hpp"

namespace gpusonde {

class Admission {
 public:
  // `most_runs` bounds the runs that have begun with a login and have not ended.
  explicit Admission(size_t most_runs) : runs_(most_runs) {}

  // One host's way through the gates. It must stay where it is.
  class Ticket {
   public:
    Ticket(Admission& admission, EventLoop& loop, const SshTarget& target);

    void request(Task on_admitted);
    // When the run has ended, or is no longer wanted. It does nothing if none was asked for.
    void give_back();

   private:
    void pass_from(size_t position);
    void leave_handshake_gates(size_t keep);

    Gate& runs_;
    std::vector<Gate*> gates_;  // The server's first.
    size_t held_ = 0;
    bool is_running_ = false;
    Task on_admitted_;
    Timer patience_;
  };

 private:
  Gate runs_;
  Gate handshakes_{64};
  std::map<std::string, Gate> servers_;
  std::map<std::string, Gate> jump_hosts_;
};

}  // namespace gpusonde
