// gpusonde top: the fleet, live, on kept connections.
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <utility>

#include "base/text.hpp"
#include "cli/fleet_command.hpp"
#include "cli/terminal.hpp"
#include "config/value.hpp"
#include "output/formats/grid.hpp"
#include "output/views/top_screen.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kShortestFrame{0.2};

class Top final : public FleetCommand {
 public:
  std::string examples() const override {
    return "  gpusonde top 'ws[01-12]'\n"
           "  gpusonde top --hosts-file rack-a --interval 10\n\n"
           "Keys: q quits, s sorts, / filters, p shows only problems, h shows the hosts,\n"
           "and Enter opens a card. The arrows, j, k, space, b, g and G move.\n";
  }

  int run() override {
    if (isatty(STDOUT_FILENO) == 0)
      throw UserError("top needs a terminal. For a pipe or a file, use 'gpusonde status'.");
    screen_.show_only(filter());
    if (has_server()) {
      gather();
      remember_served();
      show(nullptr);
      return 0;
    }
    Poller& fleet = open(
        {.pacing = Poller::Pacing::kAfterPause, .pause = interval_, .keeps_connections = true});
    engine().loop().tracer = nullptr;
    fleet.sweep();
    show(&fleet);
    return 0;
  }

 private:
  std::vector<Flag> own_flags() override {
    return {Flag{"--interval", "SECONDS", "Between runs (2)",
                 [this](const auto& values) {
                   const Setting setting{values.back(), "--interval"};
                   const Value value("interval", setting);
                   interval_ = value.duration();
                   if (interval_ < Seconds(0.1)) value.refuse("0.1 s or more");
                 }},
            job_flag()};
  }

  bool can_filter_by_user() const override { return true; }

  // The server polls at its own pace, and only a new run adds to the sparklines.
  void remember_served() {
    for (const Result* result : results()) {
      if (std::exchange(served_times_[result->host], result->time) != result->time)
        screen_.remember(*result);
    }
  }

  // On another thread, so that a slow server holds up no key.
  void follow_server(Timer& timer, const Task& draw) {
    timer.at(deadline_in(interval_), [this, &timer, &draw] {
      const auto question =
          std::make_shared<std::packaged_task<std::string()>>(question_for_server());
      engine().loop().run_aside([question] { (*question)(); },
                                [this, question, &timer, &draw] {
                                  try {
                                    take_answer(question->get_future().get());
                                    remember_served();
                                    server_failure_.clear();
                                  } catch (const UserError& error) {
                                    server_failure_ = error.what();
                                  }
                                  draw();
                                  follow_server(timer, draw);
                                });
    });
  }

  // Without the server, its last answer would pass for the present.
  std::vector<std::string> lines(const Poller* fleet) {
    if (!server_failure_.empty())
      return split(wrapped(server_failure_ + " Trying again; q quits.", style().width, 0), "\n");
    const Results all = results();
    return screen_.lines(all, fleet == nullptr ? all.size() : fleet->size(), style(),
                         FullScreen::height());
  }

  // `fleet` is null with --server.
  void show(Poller* fleet) {
    EventLoop& loop = engine().loop();
    bool is_over = false;
    std::optional<FullScreen> terminal;
    Timer frame(loop);
    bool is_frame_due = false;
    Deadline next_frame;
    const Task draw = [&] {
      const Deadline started = now();
      FullScreen::draw(lines(fleet));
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
    if (fleet == nullptr) {
      follow_server(frame, draw);
    } else {
      fleet->add_sink([&](const Poller::Run& run) {
        screen_.remember(*run.result);
        if (!std::exchange(is_frame_due, true)) frame.at(next_frame, draw);
      });
    }
    draw();
    loop.run_until([&] { return is_over; });
  }

  Seconds interval_{2};
  views::TopScreen screen_;
  std::map<std::string, Time> served_times_;
  std::string server_failure_;
};

}  // namespace

std::unique_ptr<Command> make_top() {
  return std::make_unique<Top>();
}

}  // namespace gpusonde::cli
