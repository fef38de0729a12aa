#include "engine/poller/admission.hpp"

#include <utility>

namespace gpusonde {
namespace {

// With its default MaxStartups, sshd begins to drop connections at ten.
constexpr size_t kHandshakesPerServer = 8;
constexpr size_t kHandshakesPerJumpHost = 32;

// A host that takes longer stops counting, so that dead ones do not hold up the others.
constexpr Seconds kPatience{0.25};
constexpr Seconds kFurtherPatienceForServer{1.75};

}  // namespace

Admission::Ticket::Ticket(Admission& admission, EventLoop& loop, const SshTarget& target)
    : runs_(admission.runs_), patience_(loop) {
  const std::string server =
      (target.jump ? target.jump->name : target.proxy_command) + " " + target.place();
  gates_.push_back(&admission.servers_.try_emplace(server, kHandshakesPerServer).first->second);
  if (target.jump) {
    gates_.push_back(
        &admission.jump_hosts_.try_emplace(target.jump->place(), kHandshakesPerJumpHost)
             .first->second);
  } else if (!target.proxy_command.empty()) {
    // Most such commands log in to one and the same host.
    gates_.push_back(&admission.jump_hosts_.try_emplace("", kHandshakesPerServer).first->second);
  }
  gates_.push_back(&admission.handshakes_);
}

void Admission::Ticket::request(Task on_admitted) {
  on_admitted_ = std::move(on_admitted);
  pass_from(0);
}

void Admission::Ticket::pass_from(size_t position) {
  held_ = position;
  if (position < gates_.size())
    return gates_[position]->enter(this, [this, position] { pass_from(position + 1); });
  runs_.enter(this, [this] {
    is_running_ = true;
    patience_.at(deadline_in(kPatience), [this] {
      leave_handshake_gates(1);
      patience_.at(deadline_in(kFurtherPatienceForServer), [this] { leave_handshake_gates(0); });
    });
    std::exchange(on_admitted_, nullptr)();
  });
}

void Admission::Ticket::leave_handshake_gates(size_t keep) {
  while (held_ > keep) gates_[--held_]->leave();
}

void Admission::Ticket::give_back() {
  if (std::exchange(on_admitted_, nullptr))
    (held_ < gates_.size() ? *gates_[held_] : runs_).withdraw(this);
  if (std::exchange(is_running_, false)) {
    patience_.cancel();
    runs_.leave();
  }
  leave_handshake_gates(0);
}

}  // namespace gpusonde
