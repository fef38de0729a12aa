// gpusonde collect: many hosts at once for a monitoring host, with their runs counted.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/files.hpp"
#include "cli/command.hpp"
#include "cli/host_flags.hpp"
#include "cli/output.hpp"
#include "cli/result_formats.hpp"
#include "engine/poller/file_states.hpp"
#include "engine/poller/poller.hpp"

namespace gpusonde::cli {
namespace {

// Telegraf's execd: each line of the standard input asks for a sweep, and its end for an exit.
class Execd {
 public:
  Execd(EventLoop& loop, Poller& fleet) : loop_(loop), fleet_(fleet) {}

  void serve() {
    await_lines();
    while (!is_closed_ || waiting_ > 0 || fleet_.unfinished() > 0) {
      loop_.run_until([&] { return fleet_.unfinished() == 0 && (is_closed_ || waiting_ > 0); });
      if (waiting_ > 0) sweep();
    }
  }

 private:
  // Aside, since the standard input may be a file, and is not ours to make non-blocking.
  void await_lines() {
    const auto lines = std::make_shared<std::optional<size_t>>();
    loop_.run_aside(
        [lines] {
          std::array<char, 4096> bytes{};
          const ssize_t size = ::read(STDIN_FILENO, bytes.data(), bytes.size());
          if (size > 0) *lines = std::count(bytes.begin(), bytes.begin() + size, '\n');
        },
        [this, lines] {
          is_closed_ = !lines->has_value();
          if (is_closed_) return;
          await_lines();
          if (*lines == 0U) return;
          // At once, so that a slow host holds up no other.
          waiting_ = lines->value_or(1);
          sweep();
        });
  }

  void sweep() {
    --waiting_;
    fleet_.sweep();
  }

  EventLoop& loop_;
  Poller& fleet_;
  size_t waiting_ = 0;
  bool is_closed_ = false;
};

class Collect final : public Command {
 public:
  std::vector<Flag> flags() override {
    return hosts_.around(
        {text_flag("--format", "FORMAT", "json (the default), checkmk, influx or prometheus",
                   format_),
         text_flag("--output", "FILE", "Replace this file in one step, in place of printing",
                   output_),
         switch_flag("--execd", "Keep the logins, and collect for each line of the standard input",
                     is_execd_),
         hosts_.settings.runs_flag(),
         switch_flag("-v,--verbose", "Print each step on stderr", is_verbose_)});
  }

  std::string examples() const override {
    return "  gpusonde collect 'gpu[01-12]' --format checkmk\n"
           "  gpusonde collect 'gpu[01-12]' --format prometheus --output gpusonde.prom\n"
           "  gpusonde collect --config gpusonde.toml --format influx --execd\n\n"
           "Exits 0 whatever the hosts' status, and 3 for bad usage. If one account runs\n"
           "several collections of a host, give each its own --name.\n";
  }

  int run() override {
    const ResultFormat& format = format_for_many(format_);
    check_usage(format);
    Engine engine(hosts_.settings.tree());
    hosts_.settings.check_config(engine);
    if (is_verbose_) trace_to_stderr(engine.loop());
    std::vector<ProbeSettings> probes;
    for (const HostList list = hosts_.hosts(); const ListedHost& host : list.hosts())
      probes.push_back(engine.compile_own(hosts_.settings.tree_for(host)));
    FileStates states(StateOwner::kCollect);
    Poller fleet(engine, states, {.keeps_connections = is_execd_});
    fleet.set_hosts(std::move(probes));
    const Manifests& manifests = engine.plugins().manifests();
    if (is_execd_) {
      fleet.add_sink([&](const Poller::Run& run) { print(format.one(*run.result, manifests)); });
      Execd(engine.loop(), fleet).serve();
      return 0;
    }
    fleet.sweep();
    engine.loop().run_until([&] { return fleet.unfinished() == 0; });
    print_note(hosts_.settings.ignore_note(fleet.results()));
    const std::string text = format.many(fleet.results(), manifests);
    output_.empty() || output_ == "-" ? print(text) : publish_file(output_, "the output", text);
    return 0;
  }

 private:
  void check_usage(const ResultFormat& format) const {
    if (!is_execd_) return;
    if (!format.is_by_lines || !output_.empty())
      throw UserError(
          "--execd prints each host as it ends. Use it with --format influx or json, and without "
          "--output.");
    if (hosts_.reads_standard_input())
      throw UserError(
          "--execd needs the standard input for itself. Name the hosts, or use --hosts-file or "
          "--config.");
  }

  HostFlags hosts_;
  std::string format_ = "json";
  std::string output_;
  bool is_execd_ = false;
  bool is_verbose_ = false;
};

}  // namespace

std::unique_ptr<Command> make_collect() {
  return std::make_unique<Collect>();
}

}  // namespace gpusonde::cli
