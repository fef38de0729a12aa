// gpusonde top: the fleet, live, on kept connections.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "cli/fleet_command.hpp"
#include "cli/terminal.hpp"
#include "config/value.hpp"
#include "output/views/top_screen.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kShortestFrame{0.2};

class Top final : public FleetCommand {
 public:
  std::string examples() const override {
    return "  gpusonde top 'ws[01-12]'\n"
           "  gpusonde top --hosts-file rack-a --interval 10\n\n"
           "Keys: q quits, s sorts, / filters, p shows only problems, and the arrows,\n"
           "j, k, space, b, g and G scroll.\n";
  }

  int run() override {
    if (isatty(STDOUT_FILENO) == 0)
      throw UserError("top needs a terminal. For a pipe or a file, use 'gpusonde status'.");
    Poller& fleet = open(
        {.pacing = Poller::Pacing::kAfterPause, .pause = interval_, .keeps_connections = true});
    engine().loop().tracer = nullptr;
    screen_.show_only_user(user_name());
    fleet.sweep();
    show(fleet);
    return 0;
  }

 private:
  std::vector<Flag> own_flags() override {
    return {Flag{"--interval", "SECONDS", "Between runs (2)", [this](const auto& values) {
                   const Setting setting{values.back(), "--interval"};
                   const Value value("interval", setting);
                   interval_ = value.duration();
                   if (interval_ < Seconds(0.1)) value.refuse("0.1 s or more");
                 }}};
  }

  bool can_ask_server() const override { return false; }
  bool can_filter_by_user() const override { return true; }

  void show(Poller& fleet) {
    EventLoop& loop = engine().loop();
    bool is_over = false;
    std::optional<FullScreen> terminal;
    Timer frame(loop);
    bool is_frame_due = false;
    Deadline next_frame;
    const Task draw = [&] {
      const Deadline started = now();
      FullScreen::draw(screen_.lines(results(), fleet.size(), style(), FullScreen::height()));
      // Drawing a large fleet must leave most of the time to the connections.
      next_frame = deadline_in(std::max<Seconds>(kShortestFrame, 10 * (now() - started)));
      is_frame_due = false;
    };
    const SignalWatch signals(loop, {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGTSTP},
                              [&](int number) {
                                if (number == SIGTSTP)
                                  terminal->step_aside([] { kill(getpid(), SIGSTOP); });
                                is_over = number != SIGWINCH && number != SIGTSTP;
                                draw();
                              });
    terminal.emplace();
    engine().set_prompt([&](const std::string& question, bool echoes) {
      std::optional<std::string> answer;
      terminal->step_aside([&] { answer = ask_on_terminal(question, echoes); });
      frame.soon(draw);
      return answer;
    });
    Readiness keyboard(loop, terminal->descriptor(), [&] {
      const auto keys = terminal->read_keys();
      is_over = !keys || !screen_.press(*keys);
      draw();
      keyboard.await_readable();
    });
    keyboard.await_readable();
    fleet.add_sink([&](const Poller::Run& run) {
      screen_.remember(*run.result);
      if (!std::exchange(is_frame_due, true)) frame.at(next_frame, draw);
    });
    draw();
    loop.run_until([&] { return is_over; });
  }

  Seconds interval_{2};
  views::TopScreen screen_;
};

}  // namespace

std::unique_ptr<Command> make_top() {
  return std::make_unique<Top>();
}

}  // namespace gpusonde::cli
