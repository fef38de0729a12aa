#include "cli/served/reserving.hpp"

#include <algorithm>
#include <csignal>

#include "base/account.hpp"
#include "base/clock_time.hpp"
#include "base/url.hpp"
#include "cli/output.hpp"
#include "config/value.hpp"

namespace gpusonde::cli {
namespace {

constexpr Seconds kBetweenPolls{1};
constexpr Seconds kShortTimeout{8};  // Well within a lease.

std::string path_of(const Json& reservation) {
  return "/api/v1/reservations/" + url_encoded(reservation.at("id").get<std::string>());
}

Flag field_flag(const char* name, const char* value, const char* help, Json& request,
                const char* field) {
  return {name, value, help, [&request, field, is_switch = *value == '\0'](const auto& values) {
            request[field] = is_switch ? Json(true) : Json(values.back());
          }};
}

}  // namespace

CardAccess CardAccess::of(const Json& reservation) {
  std::vector<std::string> ids;
  for (const Json& card : reservation.at("gpus"))
    ids.push_back(card.value("selected_as", card.at("uuid")));
  const std::string selector = reservation.at("selector");
  CardAccess access{reservation.at("ssh"), selector + "=" + joined(ids, ",")};
  if (!is_made_of(access.destination, "._-@:%/[]") || access.destination.starts_with('-') ||
      !is_made_of(selector, "_") || !std::ranges::all_of(ids, is_safe_in_shell))
    throw UserError(kUnusableAnswer);
  return access;
}

std::string card_label(const Json& card) {
  if (card.contains("index")) return format_number(card["index"].get<double>());
  return card.contains("partition") ? shown_field(card, "partition")
                                    : short_id(shown_field(card, "uuid"));
}

std::string reservation_words(const Json& reservation) {
  const Json& cards = reservation.at("gpus");
  std::vector<std::string> indexes;
  std::set<std::string> models;
  for (const Json& card : cards) {
    indexes.push_back(card_label(card));
    models.insert(short_model(shown_field(card, "model")));
  }
  const std::string from =
      reservation.at("state") == "booked" ? "from " + shown_field(reservation, "from") + " " : "";
  return with_local_times(std::to_string(cards.size()) + " x " +
                          joined({models.begin(), models.end()}, " or ") + " on " +
                          shown_field(reservation, "host") + " (GPU " + joined(indexes, ", ") +
                          "), " + from + "until " + shown_field(reservation, "until"));
}

Flag time_flag(const char* name, const char* help, Json& request, const char* field) {
  return {name, "TIME", help, [&request, name, field](const auto& values) {
            request[field] = format_time(
                Value(field, {values.back(), name})
                    .coming_moment(wall_time(), parse_time(request.value("from", "")), true));
          }};
}

Flag span_flag(const char* help, Json& request) {
  return {"--for", "DURATION", help, [&request](const auto& values) {
            request["duration"] =
                std::to_string(Value("--for", {values.back(), ""}).span().count()) + "s";
          }};
}

int pause_for(Seconds time) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const timespec limit{static_cast<time_t>(time.count()), 0};
  return std::max(sigtimedwait(&signals, nullptr, &limit), 0);
}

std::vector<Flag> ReservingCommand::request_flags() {
  std::vector<Flag> flags{
      field_flag("--count", "N", "How many GPUs you need, on one host (1)", request, "count"),
      field_flag("--model", "TEXT", "Only GPUs whose model name contains this text", request,
                 "model"),
      field_flag("--min-memory", "SIZE", "Only GPUs with this much memory, such as 20G", request,
                 "min_memory"),
      field_flag("--host", "HOST", "On this host", request, "host"),
      {"--gpu", "ID,...", "Reserve these cards, by UUID, or by index with --host",
       [this](const auto& values) { request["gpus"] = split(joined(values, ","), ","); }},
      time_flag("--from", "Such as 20:00, 'tomorrow 9:00', 20:00+01:00 or +2h (now)", request,
                "from"),
      span_flag("Such as 90m, 2h or 1d", request),
      time_flag("--until", "The end, in place of --for", request, "until"),
      field_flag("--shared", "", "Share the cards with others who also give --shared", request,
                 "shared"),
      field_flag("--wait", "", "Join the queue if there are none now", request, "wait"),
      field_flag("--comment", "TEXT", "What it is for", request, "comment"),
      field_flag("--user-name", "NAME", "For this user, if you are an admin", request, "user")};
  server.add_required(flags);
  return flags;
}

std::optional<Json> ReservingCommand::reserve(int& exit_code) {
  server.require();
  request["by"] = local_user_name();
  std::optional<Json> reservation;
  exit_code = kExitUnmet;
  try {
    pause_for({});
    reservation = Json::parse(server.ask("/api/v1/reservations", json_text(request)));
  } catch (const ServerError& error) {
    if (error.status != 409) throw;
    print_note(error.what());
    return std::nullopt;
  }
  for (Json position; reservation && reservation->at("state") == "waiting";) {
    if (std::exchange(position, reservation->at("position")) != reservation->at("position")) {
      print_note("Request " + shown_field(*reservation, "id") + " is number " +
                 std::to_string(position.get<size_t>()) + " in the queue. " +
                 shown_field(*reservation, "waiting_for") + " Ctrl-C gives up.");
    }
    if (const int signal = pause_for(kBetweenPolls); signal != 0) {
      drop(*reservation);
      exit_code = 128 + signal;
      return std::nullopt;
    }
    reservation = refreshed(*reservation);
  }
  if (!reservation) print_note("The request was dropped from the queue.");
  if (reservation)
    print_to_stderr("Reserved " + shown_field(*reservation, "id") + ": " +
                    reservation_words(*reservation) + ".\n");
  return reservation;
}

std::optional<Json> ReservingCommand::refreshed(const Json& known) {
  ServerQuestion question = request.contains("lease")
                                ? server.question(path_of(known) + "/renew", "{}")
                                : server.question(path_of(known));
  question.timeout = kShortTimeout;
  try {
    Json reservation = Json::parse(ask_server(question));
    is_server_away_ = false;
    return reservation;
  } catch (const ServerError& error) {
    if (!error.is_passing()) return std::nullopt;
    if (!std::exchange(is_server_away_, true))
      print_note(error.what() + std::string(" Trying again."));
    return known;
  }
}

void ReservingCommand::drop(const Json& reservation) const {
  ServerQuestion question = server.question(path_of(reservation), {}, "DELETE");
  question.timeout = kShortTimeout;
  try {
    ask_server(question);
  } catch (const ServerError& error) {
    if (error.status != 404)
      print_note("The reservation " + shown_field(reservation, "id") + " was not dropped. " +
                 error.what());
  }
}

}  // namespace gpusonde::cli
