// gpusonde reserve, reservations, extend and drop.
#include "base/account.hpp"
#include "base/clock_time.hpp"
#include "base/url.hpp"
#include "cli/output.hpp"
#include "cli/served/commands.hpp"
#include "cli/served/reserving.hpp"
#include "cli/terminal.hpp"
#include "output/formats/grid.hpp"

namespace gpusonde::cli {
namespace {

constexpr const char* kReservations = "/api/v1/reservations";

std::string remarks_on(const Json& one) {
  std::vector<std::string> remarks{shown_field(one, "problem"), shown_field(one, "waiting_for")};
  for (const Json& user : one.value("intruders", Json::array()))
    remarks.push_back(printable(user.get<std::string>(), 100) + " is on its cards");
  if (one.contains("unused")) remarks.emplace_back("It is unused");
  std::erase(remarks, "");
  return joined(remarks, ". ");
}

std::string reservations_table(const Json& all, const views::Style& style) {
  if (all.empty()) return "There are no reservations.\n";
  Grid grid;
  grid.add({"ID", "USER", "STATE", "HOST", "GPUS", "FROM", "UNTIL", "COMMENT"});
  std::string remarks;
  for (const Json& one : all) {
    const auto time = [&](const char* name) {
      const auto moment = parse_time(one.value(name, ""));
      return moment ? format_short_time(*moment, wall_time()) : "-";
    };
    std::vector<std::string> cards;
    for (const Json& card : one.at("gpus")) cards.push_back(card_label(card));
    const bool waits = one.contains("position");
    grid.add(
        {shown_field(one, "id"), shown_field(one, "user"),
         shown_field(one, "state") +
             (waits ? " " + std::to_string(one["position"].get<size_t>()) : ""),
         waits ? "-" : shown_field(one, "host"),
         (waits ? "any " + std::to_string(one.at("count").get<size_t>()) : joined(cards, ",")) +
             (one.value("shared", false) ? " shared" : ""),
         time("from"), time("until"), shown_field(one, "comment")});
    if (const std::string words = remarks_on(one); !words.empty())
      remarks += wrapped(shown_field(one, "id") + ": " + words, style.width, 2) + "\n";
  }
  grid.drop_empty_last_column();
  std::vector<std::string> lines = grid.lines();
  lines.front() = style.bold(lines.front());
  return joined(lines, "\n") + "\n" + (remarks.empty() ? "" : "\n") + remarks;
}

class Reserve final : public ReservingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags = request_flags();
    flags.push_back(text_flag("--format", "FORMAT", "lines (the default), id or json", format_));
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde reserve --count 2 --model 4090 --for 4h\n"
           "  gpusonde reserve --host ws03 --gpu 0,1 --from 20:00 --until 08:00\n"
           "  read host devices < <(gpusonde reserve --for 2h --wait)\n"
           "  ssh $host env $devices python train.py\n\n"
           "Exits 0 if it is granted, 1 if it cannot be met, and 3 for any other error.\n";
  }

 private:
  int ask_and_print() override {
    check_format(format_, {"lines", "id", "json"});
    if (!request.contains("duration") && !request.contains("until"))
      throw UserError("Say for how long, as in --for 2h.");
    int exit_code = 0;
    const auto granted = reserve(exit_code);
    if (!granted) return exit_code;
    if (format_ == "lines") print(CardAccess::of(*granted).line());
    if (format_ != "lines")
      print((format_ == "id" ? shown_field(*granted, "id") : json_text(*granted)) + "\n");
    return 0;
  }

  std::string format_ = "lines";
};

class Reservations final : public AskingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        list_flag("id", "[ID]", "Print the host and devices of this one", ids_),
        text_flag("--user-name", "NAME", "Only this user's", user_),
        text_flag("--host", "HOST", "Only those on this host", host_),
        text_flag("--format", "FORMAT", "table (the default) or json", format_)};
    server_.add_required(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde reservations --user-name ada\n"
           "  read host devices < <(gpusonde reservations 3fa94c1d)\n";
  }

 private:
  int ask_and_print() override {
    check_format(format_, {"table", "json"});
    if (ids_.size() > 1) throw UserError("Give one id, or none for all.");
    server_.require();
    const Json answer =
        Json::parse(server_.ask(kReservations + (ids_.empty() ? "?user=" + url_encoded(user_) +
                                                                    "&host=" + url_encoded(host_)
                                                              : "/" + url_encoded(ids_[0]))));
    if (format_ == "json") {
      print(json_text(answer) + "\n");
    } else if (ids_.empty()) {
      print(reservations_table(answer, style_for_stdout("auto")));
    } else if (answer.at("state") == "waiting") {
      print_note("It still waits. " + remarks_on(answer));
      return kExitUnmet;
    } else {
      print_to_stderr(reservation_words(answer) + ".\n");
      print_note(remarks_on(answer));
      print(CardAccess::of(answer).line());
    }
    return 0;
  }

  ServerFlags server_;
  std::vector<std::string> ids_;
  std::string user_;
  std::string host_;
  std::string format_ = "table";
};

class Extend final : public AskingCommand {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        list_flag("id", "ID", "As 'gpusonde reservations' shows it", ids_),
        span_flag("This much longer, such as 2h", request_),
        time_flag("--until", "Or the new end, such as 20:00", request_, "until")};
    server_.add_required(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde extend 3fa94c1d --for 2h\n\n"
           "Exits 0 if it is granted, 1 if it cannot be met, and 3 for any other error.\n";
  }

 private:
  int ask_and_print() override {
    if (ids_.size() != 1 || request_.size() != 1)
      throw UserError(
          "Give one id, and --for or --until, as in: gpusonde extend 3fa94c1d --for 2h");
    server_.require();
    request_["by"] = local_user_name();
    try {
      const std::string answer = server_.ask(
          kReservations + ("/" + url_encoded(ids_[0])) + "/extend", json_text(request_));
      print("Extended: " + reservation_words(Json::parse(answer)) + ".\n");
      return 0;
    } catch (const ServerError& error) {
      if (error.status != 409) throw;
      print_note(error.what());
      return kExitUnmet;
    }
  }

  ServerFlags server_;
  std::vector<std::string> ids_;
  Json request_ = Json::object();
};

class Drop final : public Command {
 public:
  std::vector<Flag> flags() override {
    std::vector<Flag> flags{
        list_flag("ids", "ID...", "As 'gpusonde reservations' shows them", ids_)};
    server_.add_required(flags);
    return flags;
  }

  std::string examples() const override {
    return "  gpusonde drop 3fa94c1d\n\nIts owner or an admin may. It ends no process.\n";
  }

  int run() override {
    if (ids_.empty())
      throw UserError("Give the reservation's id. 'gpusonde reservations' lists them.");
    server_.require();
    for (const std::string& id : ids_) {
      server_.ask(kReservations + ("/" + url_encoded(id)), {}, "DELETE");
      print("Dropped " + printable(id, 100) + ".\n");
    }
    return 0;
  }

 private:
  ServerFlags server_;
  std::vector<std::string> ids_;
};

}  // namespace

std::unique_ptr<Command> make_reserve() {
  return std::make_unique<Reserve>();
}

std::unique_ptr<Command> make_reservations() {
  return std::make_unique<Reservations>();
}

std::unique_ptr<Command> make_extend() {
  return std::make_unique<Extend>();
}

std::unique_ptr<Command> make_drop() {
  return std::make_unique<Drop>();
}

}  // namespace gpusonde::cli
