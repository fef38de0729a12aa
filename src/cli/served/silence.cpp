// gpusonde silence: keeps a server's alerts from its receivers for a time.
#include "base/clock_time.hpp"
#include "base/host_range.hpp"
#include "base/url.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/server_answer.hpp"
#include "cli/server_flags.hpp"
#include "cli/terminal.hpp"
#include "config/value.hpp"
#include "output/views/silences.hpp"

namespace gpusonde::cli {
namespace {

class SilenceCommand final : public AskingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        list_flag("hosts", "HOSTS...", "Names, ranges, or patterns with *", hosts_),
        text_flag("--for", "DURATION", "How long, such as 30m, 2h or 7d", duration_),
        text_flag("--until", "TIME", "The end, in place of --for", until_),
        text_flag("--comment", "TEXT", "Why, for your colleagues", comment_),
        text_flag("--watch", "NAME", "Only the alerts of this watch", watch_),
        text_flag("--gpu", "UUID", "Only the alerts of this card; or give its serial number",
                  instance_),
        text_flag("--end", "ID", "End that silence now", ended_),
        text_flag("--format", "FORMAT", "text (the default) or json", format_)};
    server_.add_required(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde silence 'gpu[07-08]' --for 2h --comment 'new power supplies'\n"
           "  gpusonde silence '*' --watch drift --until 18:00\n"
           "  gpusonde silence\n"
           "  gpusonde silence --end 3f9a1c20b7e45d68\n\n"
           "Without hosts it lists the silences. Adding or ending one needs an admin. An\n"
           "alert that still stands when its silence ends is then sent.\n";
  }

 private:
  int ask_and_print() override {
    check_format(format_, {"text", "json"});
    const bool describes_one = !(duration_ + until_ + comment_ + watch_ + instance_).empty();
    if (!ended_.empty() && (describes_one || !hosts_.empty()))
      throw UserError(
          "--end takes only the id. To change a silence, add a new one and end the old.");
    if (describes_one && hosts_.empty())
      throw UserError("Name the hosts to silence, or '*' for all.");
    const Json request = hosts_.empty() ? Json() : new_silence();
    server_.require();
    if (!ended_.empty()) server_.ask(kSilences + ("/" + url_encoded(ended_)), {}, "DELETE");
    const std::string list =
        hosts_.empty()
            ? server_.ask(kSilences)
            : "[" + server_.ask(kSilences + std::string("?strict=true"), json_text(request)) + "]";
    const std::string text = format_ == "json"
                                 ? json_text(Json::parse(list)) + "\n"
                                 : views::silences_text(list, style_for_stdout("auto"));
    print(text.empty() ? "Nothing is silenced.\n" : text);
    if (!hosts_.empty() && !watch_.empty()) note_if_watch_is_quiet();
    return 0;
  }

  Json new_silence() const {
    if (duration_.empty() == until_.empty())
      throw UserError("Say when the silence ends, with either --for 2h or --until 18:00.");
    if (is_card_index(instance_))
      throw UserError("--gpu needs a UUID, or 8 or more of its characters, and not an index.");
    Json request{{"host", fold_hosts(expand_hosts(joined(hosts_, ",")))}};
    if (until_.empty()) {
      request["duration"] = std::to_string(Value("--for", {duration_, ""}).span().count()) + "s";
    } else {
      request["until"] = format_time(Value("--until", {until_, ""}).coming_moment(wall_time()));
    }
    for (const auto& [name, text] :
         {std::pair("watch", watch_), {"instance", instance_}, {"comment", comment_}}) {
      if (!text.empty()) request[name] = text;
    }
    return request;
  }

  // A watch may be silenced before it has an alert, so a name without one is not refused.
  void note_if_watch_is_quiet() const {
    for (const Json& alert : Json::parse(server_.ask("/api/v1/alerts"))) {
      if (matches_wildcard(watch_, alert.value("watch", ""))) return;
    }
    print_note("No alert of a watch " + in_quotes(watch_) + " stands now. Check its spelling.");
  }

  static constexpr const char* kSilences = "/api/v1/silences";

  ServerFlags server_;
  std::vector<std::string> hosts_;
  std::string duration_;
  std::string until_;
  std::string comment_;
  std::string watch_;
  std::string instance_;
  std::string ended_;
  std::string format_ = "text";
};

}  // namespace

std::unique_ptr<Command> make_silence() {
  return std::make_unique<SilenceCommand>();
}

}  // namespace gpusonde::cli
