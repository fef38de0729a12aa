#include "remote/failing_link.hpp"

namespace gpusonde {
namespace {

class FailingLink final : public Link {
 public:
  FailingLink(EventLoop& loop, const Problem& failure, LinkListener& listener) : timer_(loop) {
    timer_.soon([failure, &listener] { listener.on_end(failure); });
  }

  void send(std::string_view /*bytes*/) override {}
  std::string activity() const override { return "before it began"; }

 private:
  Timer timer_;
};

}  // namespace

LinkFactory failing_links(EventLoop& loop, Problem failure) {
  return
      [&loop, failure = std::move(failure)](const std::string& /*script*/, LinkListener& listener) {
        return std::make_unique<FailingLink>(loop, failure, listener);
      };
}

}  // namespace gpusonde
