#include "remote/ssh/dial.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cerrno>
#include <list>
#include <utility>

#include "base/files.hpp"

namespace gpusonde::ssh {
namespace {

// How long one address has before the next is tried beside it (RFC 8305).
constexpr Seconds kHeadStart{0.25};

struct Lookup {
  std::string host;
  std::string port;
  int family = AF_UNSPEC;
  int error = 0;
  std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses{nullptr, freeaddrinfo};

  void run(int flags) {
    addrinfo hints{};
    hints.ai_family = family;
    hints.ai_socktype = SOCK_STREAM;
    hints.ai_flags = AI_NUMERICSERV | flags;
    addrinfo* found = nullptr;
    error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found);
    addresses.reset(found);
  }
};

class TcpDial final : public Dial {
 public:
  TcpDial(EventLoop& loop, const SshTarget& target, std::function<void(Dialed)> done)
      : loop_(loop), place_(target.place()), done_(std::move(done)), timer_(loop) {
    lookup_->host = target.address;
    lookup_->port = std::to_string(target.port);
    if (target.family == AddressFamily::kIpv4) lookup_->family = AF_INET;
    if (target.family == AddressFamily::kIpv6) lookup_->family = AF_INET6;
    lookup_->run(AI_NUMERICHOST);
    if (lookup_->error == 0) {
      timer_.soon([this] { on_addresses(); });
      return;
    }
    loop_.run_aside([lookup = lookup_] { lookup->run(0); },
                    [this, exists = std::weak_ptr(exists_)] {
                      if (!exists.expired()) on_addresses();
                    });
  }

  std::string activity() const override {
    return has_addresses_ ? "connecting to " + place_ : "looking up the name " + lookup_->host;
  }

 private:
  struct Attempt {
    Descriptor socket;
    std::unique_ptr<Readiness> readiness;
  };

  void on_addresses() {
    has_addresses_ = true;
    if (lookup_->error != 0) {
      return finish(Problem{Outcome::kUnreachable, Reason::kNameNotFound,
                            fmt::format("Cannot find the address of {}: {}.", lookup_->host,
                                        gai_strerror(lookup_->error)),
                            "Check the name and DNS."});
    }
    next_ = lookup_->addresses.get();
    try_next();
  }

  void try_next() {
    while (next_ != nullptr) {
      const addrinfo& address = *std::exchange(next_, next_->ai_next);
      Descriptor socket(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
      if (!socket || (::connect(socket.get(), address.ai_addr, address.ai_addrlen) != 0 &&
                      errno != EINPROGRESS)) {
        note_error(errno);
        continue;
      }
      const auto attempt = attempts_.insert(attempts_.end(), {std::move(socket), nullptr});
      attempt->readiness = std::make_unique<Readiness>(loop_, attempt->socket.get(),
                                                       [this, attempt] { on_answer(attempt); });
      attempt->readiness->await_writable();
      if (next_ != nullptr) timer_.at(deadline_in(kHeadStart), [this] { try_next(); });
      return;
    }
    if (attempts_.empty()) finish(failure());
  }

  void on_answer(std::list<Attempt>::iterator attempt) {
    int error = 0;
    socklen_t size = sizeof error;
    getsockopt(attempt->socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    attempt->readiness.reset();
    Descriptor socket = std::move(attempt->socket);
    attempts_.erase(attempt);
    if (error != 0) {
      note_error(error);
      return try_next();
    }
    // Otherwise three steps of the login each wait 40 ms for an acknowledgement.
    const int on = 1;
    setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    finish(std::move(socket));
  }

  // A refusal says more than "no route" from the other address family.
  void note_error(int error) {
    if (error_ != ECONNREFUSED) error_ = error;
  }

  Problem failure() const {
    const char* advice = "Check that the host is up and can be reached from here.";
    if (error_ == ECONNREFUSED) advice = "Check that sshd runs there, and on that port.";
    if (error_ == EMFILE) advice = "Raise the limit on open files (ulimit -n).";
    return {Outcome::kUnreachable,
            error_ == ETIMEDOUT ? Reason::kTimeout : Reason::kConnectionRefused,
            fmt::format("Cannot connect to {}: {}.", place_, error_text(error_)), advice};
  }

  void finish(Dialed result) {
    timer_.cancel();
    attempts_.clear();
    lookup_->addresses.reset();
    std::exchange(done_, nullptr)(std::move(result));
  }

  EventLoop& loop_;
  std::string place_;
  std::function<void(Dialed)> done_;
  Timer timer_;
  std::shared_ptr<Lookup> lookup_ = std::make_shared<Lookup>();
  std::shared_ptr<bool> exists_ = std::make_shared<bool>(true);
  bool has_addresses_ = false;
  const addrinfo* next_ = nullptr;
  std::list<Attempt> attempts_;
  int error_ = 0;
};

}  // namespace

std::unique_ptr<Dial> dial_tcp(EventLoop& loop, const SshTarget& target,
                               std::function<void(Dialed)> done) {
  return std::make_unique<TcpDial>(loop, target, std::move(done));
}

}  // namespace gpusonde::ssh
