// Reservations.
#include <algorithm>

#include "base/text.hpp"
#include "config/value.hpp"
#include "output/formats/json.hpp"
#include "server/http/answers.hpp"
#include "server/http/json_body.hpp"
#include "server/reservations/reservation_json.hpp"

namespace gpusonde::server {
namespace {

using reservations::Manager;
using reservations::Reservation;

constexpr const char* kNamelessAdmin = "admin";
constexpr int64_t kMostCards = 256;

// So that a field is read, and refused, as a setting is.
template <typename Read>
auto read_field(const Json& body, const char* name, Read read) {
  const Json& field = body.at(name);
  const Setting setting{field.is_string() ? field.get<std::string>() : json_text(field), ""};
  return read(Value(name, setting));
}

Time moment_field(const Json& body, const char* name) {
  return read_field(body, name,
                    [](const Value& value) { return value.coming_moment(wall_time()); });
}

std::chrono::seconds span_field(const Json& body, const char* name) {
  return read_field(body, name, [](const Value& value) { return value.span(); });
}

bool switch_field(const Json& body, const char* name) {
  return body.contains(name) &&
         read_field(body, name, [](const Value& value) { return value.boolean(); });
}

reservations::Wish wish_in(const Json& body) {
  reservations::Wish wish;
  wish.model = lower_case(text_field(body, "model", 100));
  wish.host = text_field(body, "host", 300);
  wish.is_shared = switch_field(body, "shared");
  if (body.contains("count"))
    wish.count = static_cast<size_t>(
        read_field(body, "count", [](const Value& value) { return value.integer(1, kMostCards); }));
  if (body.contains("min_memory")) {
    wish.min_memory_mib = read_field(body, "min_memory", [](const Value& value) {
      const auto size = parse_mebibytes(value.text());
      if (!size) value.refuse("a size such as 20G or 8000M");
      return size.value_or(0);
    });
  }
  const Json named = body.value("gpus", Json::array());
  const auto is_name = [](const Json& one) { return one.is_string() || one.is_number_unsigned(); };
  if (!named.is_array() || named.size() > kMostCards || !std::ranges::all_of(named, is_name))
    throw UserError(R"(Name the cards in a list, as in "gpus": ["5e4c0d3a"].)");
  for (const Json& one : named)
    wish.gpus.push_back(printable(one.is_string() ? one.get<std::string>() : one.dump(), 100));
  if (!wish.gpus.empty() && body.contains("count") && wish.count != wish.gpus.size())
    throw UserError(
        "The count differs from the number of cards that you named. Leave the count out.");
  return wish;
}

std::string owner_in(const Call& call, const Json& body) {
  for (std::string name :
       {text_field(body, "user", 100), call.caller.name, text_field(body, "by", 100)}) {
    if (name.empty()) continue;
    if (!is_user_name(name)) throw UserError(in_quotes(name) + " cannot be the name of a user.");
    return name;
  }
  return kNamelessAdmin;
}

Response reservation_answer(const Reservation& reservation, unsigned status = 200) {
  return json_answer(json_text(shown_json(reservation)) + "\n", status);
}

// `act` runs on the loop, so it must own what it uses.
Response on_reservation(const Call& call,
                        const std::function<Response(Manager&, Reservation&)>& act) {
  const auto response = std::make_shared<Response>();
  const bool is_change = call.request.method == "POST" || call.request.method == "DELETE";
  const bool is_stored =
      call.backend.with_reservations([=, id = call.name, caller = call.caller](Manager& manager) {
        Reservation* found = manager.find(id);
        if (found == nullptr) {
          *response = error_answer(
              404, "There is no reservation " + in_quotes(id) + ". It may have ended.");
        } else if (is_change && !caller.is_admin() && caller.name != found->user) {
          *response = error_answer(
              403, "It belongs to " + found->user + ". Only its owner or an admin may change it.");
        } else {
          *response = act(manager, *found);
        }
      });
  if (is_stored || response->status >= 400) return *response;
  return not_stored(is_change ? "a restart may undo this change"
                              : "it cannot confirm this reservation");
}

// A grant that cannot be answered for lack of a disk is taken back.
Response grant_and_store(const Call& call, const std::function<Reservation(Manager&)>& reserve) {
  const auto made = std::make_shared<Reservation>();
  try {
    if (call.backend.with_reservations([=](Manager& manager) { *made = reserve(manager); }))
      return reservation_answer(*made, made->state == reservations::State::kWaiting ? 202 : 201);
  } catch (const LoopTimeout&) {
    // The loop takes its tasks in order, so the next one finds what this one makes.
  }
  call.backend.with_reservations([made](Manager& manager) {
    if (Reservation* unsaved = manager.find(made->id)) manager.drop(*unsaved, kServerHost, false);
  });
  return not_stored("nothing was reserved");
}

// The admin token is nobody's, so it counts as the owner's if that has reserved with it.
bool is_owner(const Caller& caller, const Reservation& reservation) {
  if (!caller.name.empty()) return caller.name == reservation.user;
  return reservation.user == kNamelessAdmin || reservation.by == caller.author(reservation.user);
}

}  // namespace

Response get_reservations(const Call& call) {
  const auto turn = call.backend.answers.take_turn();
  const auto chosen = std::make_shared<std::vector<Reservation>>();
  call.backend.with_reservations([chosen, host = call.parameter("host"),
                                  user = call.parameter("user")](Manager& manager) {
    for (const auto& [id, one] : manager.all()) {
      const bool is_on_host = one.state != reservations::State::kWaiting && one.place.host == host;
      if ((host.empty() || is_on_host) && (user.empty() || one.user == user))
        chosen->push_back(one);
    }
  });
  std::ranges::stable_sort(*chosen, {}, [](const Reservation& one) {
    return std::pair(one.state == reservations::State::kWaiting ? one.position : 0, one.span.from);
  });
  JsonLines list;
  for (const Reservation& one : *chosen) list.add(json_text(shown_json(one)));
  return json_answer(list.text());
}

Response get_reservation(const Call& call) {
  return on_reservation(call, [](Manager&, Reservation& one) { return reservation_answer(one); });
}

Response post_reservation(const Call& call) {
  const Json body =
      fields_of(call, {"count", "model", "min_memory", "host", "gpus", "shared", "from", "duration",
                       "until", "wait", "comment", "lease", "user", "by"});
  Reservation request;
  request.user = owner_in(call, body);
  if (!call.caller.is_admin() && request.user != call.caller.name)
    return error_answer(403, "Only an admin may reserve for someone else.");
  request.by = author_of(call, body);
  request.comment = text_field(body, "comment", 200);
  request.wish = wish_in(body);
  const auto from =
      body.contains("from") ? std::optional(moment_field(body, "from")) : std::nullopt;
  const bool waits = switch_field(body, "wait");
  if (body.contains("lease")) request.lease = span_field(body, "lease");
  if (request.lease > std::chrono::minutes(10)) throw UserError("A lease is 10m at most.");
  if (body.contains("duration")) request.duration = span_field(body, "duration");
  if (body.contains("until")) {
    if (body.contains("duration")) throw UserError("Give the duration or the end, and not both.");
    if (waits)
      throw UserError(
          "A request that waits has no fixed start, so give its duration in place of an end.");
    const Time start = std::max(from.value_or(Time()), wall_time());
    const Time until = read_field(
        body, "until", [&](const Value& value) { return value.coming_moment(wall_time(), start); });
    if (until <= start)
      throw UserError("The end, " + format_time(until) + ", must be after the start.");
    request.duration = until - start;
  }
  if (request.duration == Seconds() && request.lease == Seconds())
    throw UserError(R"(Say for how long, as in "duration": "2h".)");

  return grant_and_store(call,
                         [=](Manager& manager) { return manager.reserve(request, from, waits); });
}

Response post_extension(const Call& call) {
  const Json body = fields_of(call, {"duration", "until", "by"});
  if (body.contains("duration") == body.contains("until"))
    throw UserError(R"(Send the time to add, as in "duration": "2h", or the new end as "until".)");
  const auto until =
      body.contains("until") ? std::optional(moment_field(body, "until")) : std::nullopt;
  const auto added = until ? std::chrono::seconds() : span_field(body, "duration");
  return on_reservation(call, [=, by = author_of(call, body)](Manager& manager, Reservation& one) {
    manager.extend(one, until.value_or(one.span.until + added), by);
    return reservation_answer(one);
  });
}

Response post_renewal(const Call& call) {
  fields_of(call, {});
  return on_reservation(call, [](Manager& manager, Reservation& one) {
    manager.renew(one);
    return reservation_answer(one);
  });
}

Response delete_reservation(const Call& call) {
  return on_reservation(call, [caller = call.caller](Manager& manager, Reservation& one) {
    manager.drop(one, caller.author(), !is_owner(caller, one));
    return Response{204, "", ""};
  });
}

}  // namespace gpusonde::server
