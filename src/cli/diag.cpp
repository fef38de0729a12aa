// gpusonde diag: active tests on idle hosts.
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>
#include <span>
#include <thread>

#include "base/text.hpp"
#include "cli/host_flags.hpp"
#include "cli/output.hpp"
#include "cli/server_flags.hpp"
#include "cli/terminal.hpp"
#include "config/value.hpp"
#include "engine/diag/diagnosis.hpp"
#include "engine/poller/file_states.hpp"
#include "engine/poller/opening.hpp"
#include "output/formats/json_value.hpp"
#include "output/views/tests.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kBetweenAnnouncements{30};

// The server forgets an announcement by itself, so a `diag` that is killed leaves nothing behind.
std::jthread keep_announcing(const ServerFlags& server, const std::vector<std::string>& hosts) {
  if (!server.is_given()) return {};
  const auto announce = [&server, hosts] {
    constexpr size_t kMostInRequest = 50;  // A request's body is small.
    for (size_t first = 0; first < hosts.size(); first += kMostInRequest) {
      const auto some =
          std::span(hosts).subspan(first, std::min(kMostInRequest, hosts.size() - first));
      server.ask("/api/v1/tests", json_text({{"hosts", std::vector(some.begin(), some.end())}}));
    }
  };
  try {
    announce();
  } catch (const ServerError& error) {
    if (!server.is_usual()) throw;
    print_note(error.what() + std::string(" The server may raise alerts for the tests' load."));
    return {};
  }
  return std::jthread([announce](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any wake;
    while (
        !wake.wait_for(lock, stop, kBetweenAnnouncements, [&] { return stop.stop_requested(); })) {
      try {
        announce();
      } catch (const UserError& error) {
        print_note(error.what());
      }
    }
  });
}

// A server that cannot be asked is told of by the announcement that follows.
void keep_off_reserved(const ServerFlags& server, std::vector<diag::Candidate>& hosts) {
  std::map<std::string, std::string> reservers;
  try {
    for (const Json& one : Json::parse(server.ask("/api/v1/reservations"))) {
      if (one.at("state") == "active") one.at("user").get_to(reservers[one.at("host")]);
    }
  } catch (const ServerError&) {
    return;
  } catch (const Json::exception&) {
    throw UserError("The server's answer cannot be used. Check the URL.");
  }
  for (diag::Candidate& host : hosts) {
    if (reservers.contains(host.name))
      host.obstacle =
          printable(reservers[host.name], 100) + " has reserved a card of it. Wait, or use --force";
  }
}

class Diag final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> own{
        list_flag("--suite", "NAME", "quick (the default), full or fabric", suites_),
        list_flag("--test", "NAME,...", "driver, dcgm, nccl, nvbandwidth, burn, rdma or nccl-pairs",
                  tests_),
        switch_flag("--force", "Test cards that are in use, reserved or sick", options_.is_forced),
        hosts_.settings.single("--active-key", "KEY", "The private key for tests (the same as -i)",
                               "diag:identity"),
        Flag{"--parallel",
             "N",
             "Hosts or pairs at once (128)",
             {},
             [this](const auto& given) {
               options_.parallel =
                   static_cast<size_t>(Value("parallel", given.back()).integer(1, 10'000));
             }},
        text_flag("--format", "FORMAT", "table (the default) or json", format_)};
    server_.add(own, "Have this 'gpusonde serve' hold back the alerts that the tests' load causes");
    std::vector<Flag> flags = hosts_.around(std::move(own));
    flags.push_back(text_flag("--color", "WHEN", "auto (the default), always or never", colour_));
    flags.push_back(switch_flag("-v,--verbose", "Print each step on stderr", is_verbose_));
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde diag 'gpu[01-12]'\n"
           "  gpusonde diag 'gpu[01-12]' --suite full --active-key ~/.ssh/gpusonde-active\n"
           "  gpusonde diag 'gpu[01-12]' --test nccl-pairs --set diag:launcher=srun\n\n"
           "The tests load the cards. Exits 2 if one failed, else 3 if one had an error or a\n"
           "host passed none, else 0.\n";
  }

  int run() override {
    check_format(format_, {"table", "json"});
    const views::Style style = style_for_stdout(colour_);
    const bool has_choice = !suites_.empty() || !tests_.empty();
    options_.choice = choose_tests(
        split(has_choice ? joined(suites_, ",") + "," + joined(tests_, ",") : "quick", ","),
        "--suite or --test");
    Engine engine(hosts_.settings.tree());
    hosts_.settings.check_config(engine);
    if (is_verbose_) trace_to_stderr(engine.loop());
    allow_prompts(engine);

    server_.take_usual();
    std::vector<diag::Candidate> hosts = candidates(engine);
    if (server_.is_given() && !options_.is_forced) keep_off_reserved(server_, hosts);
    const std::vector<HostReport> reports = test(engine, std::move(hosts));
    print(format_ == "json" ? views::tests_json(reports) : views::tests_table(reports, style));
    Level worst = Level::kOk;
    for (const HostReport& report : reports) worst = std::max(worst, report.status());
    return exit_code_of(worst);
  }

 private:
  std::vector<diag::Candidate> candidates(Engine& engine) {
    std::vector<ProbeSettings> probes;
    for (const HostList list = hosts_.hosts(); const ListedHost& host : list.hosts()) {
      SettingsTree tree = hosts_.settings.tree_for(host);
      diag::complete_for_tests(tree, engine.plugins().manifests());
      probes.push_back(engine.compile_own(std::move(tree)));
    }
    std::map<size_t, std::string> errors = complete_targets(engine, probes);
    // Each host has a connection for the tests and one for the watches, and a pair has three.
    options_.parallel =
        std::clamp<size_t>(room_for_logins(probes, false, 64) / 3, 1, options_.parallel);
    const std::vector<std::string> names = names_of(probes);
    std::set<std::string> seen;
    std::vector<diag::Candidate> all;
    for (size_t i = 0; i < probes.size(); ++i) {
      if (!seen.insert(names[i]).second) continue;
      // The views remember which cards a host had. What the tests' load causes is not stored.
      auto state = std::make_shared<const ProbeState>(
          FileStates(StateOwner::kViews).load({names[i], &probes[i]}));
      all.push_back({names[i], std::move(probes[i]), std::move(state), errors[i]});
    }
    return all;
  }

  std::vector<HostReport> test(Engine& engine, std::vector<diag::Candidate> hosts) {
    std::vector<std::string> names;
    names.reserve(hosts.size());
    for (const diag::Candidate& host : hosts) {
      if (host.obstacle.empty()) names.push_back(host.name);
    }
    const std::jthread announcer = keep_announcing(server_, names);

    EventLoop& loop = engine.loop();
    std::optional<std::vector<HostReport>> reports;
    diag::Diagnosis diagnosis(engine, std::move(hosts), options_, {},
                              [&](std::vector<HostReport> all) { reports = std::move(all); });
    const SignalWatch signals(loop, {SIGINT, SIGTERM, SIGHUP}, [&](int) {
      print_to_stderr("\ngpusonde: Ending the tests on their hosts.\n");
      diagnosis.stop("The tests were cancelled");
    });
    const bool shows_progress = isatty(STDERR_FILENO) != 0 && !is_verbose_;
    const Deadline started = now();
    Timer progress(loop);
    const Task draw = [&] {
      print_to_stderr("\r" + diagnosis.progress() + " done after " +
                      format_number(std::floor(Seconds(now() - started).count())) + " s\x1b[K");
      progress.at(deadline_in(Seconds(0.5)), draw);
    };
    if (shows_progress) draw();
    loop.run_until([&] { return reports.has_value(); });
    if (shows_progress) print_to_stderr("\r\x1b[K");
    return std::move(reports).value();
  }

  HostFlags hosts_;
  ServerFlags server_;
  diag::Diagnosis::Options options_;
  std::vector<std::string> suites_;
  std::vector<std::string> tests_;
  std::string format_ = "table";
  std::string colour_ = "auto";
  bool is_verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> make_diag() {
  return std::make_unique<Diag>();
}

}  // namespace gpusonde::cli
