#include "server/notify/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "output/formats/statements.hpp"
#include "server/notify/alert_json.hpp"
#include "server/notify/url.hpp"

namespace gpusonde::notify {
namespace {

using Status = Notice::Status;

constexpr std::array<std::string_view, 3> kStatusNames{"firing", "resolved", "unwatched"};
constexpr size_t kMostChatLines = 15;

std::string link_to(const Receiver& receiver, const Alert& alert) {
  if (receiver.console_url.empty()) return {};
  return receiver.console_url + (alert.subject.kind == SubjectKind::kFleet
                                     ? "/#/alerts"
                                     : "/#/host/" + url_encoded(alert.host));
}

Json plain_body(const Message& message, const Receiver* receiver) {
  Json alerts = Json::array();
  for (const Notice& notice : message.notices) {
    Json object{{"status", kStatusNames.at(static_cast<size_t>(notice.status))}};
    object.update(to_json(notice.alert));
    if (receiver != nullptr && !receiver->console_url.empty())
      object["url"] = link_to(*receiver, notice.alert);
    alerts.push_back(std::move(object));
  }
  return {{"schema", kJsonSchema},
          {"id", message.id},
          {"time", format_time(message.time)},
          {"alerts", std::move(alerts)}};
}

// A target's words must not become a link, a mention or markup.
std::string chat_text(std::string_view words) {
  std::string text;
  for (const char c : words) {
    if (c == '&' || c == '<' || c == '>') {
      text += std::array{"&amp;", "&lt;", "&gt;"}.at(std::string_view("&<>").find(c));
    } else {
      text += c;
    }
    if (c == '@' || c == ']' || (c == '/' && text.ends_with(":/"))) text += "\u200B";
  }
  return text;
}

Json slack_body(const Message& message, const Receiver& receiver) {
  std::vector<std::string> lines;
  size_t firing = 0;
  for (const auto& [alert, status] : message.notices) {
    firing += status == Status::kFiring ? 1 : 0;
    if (lines.size() == kMostChatLines) continue;
    const std::string tag =
        std::array<std::string, 3>{upper_case_name(alert.level), "RESOLVED", "NO LONGER WATCHED"}
            .at(static_cast<size_t>(status));
    const Statement statement{alert.level, tag + " " + alert.host, alert.watch, alert.message,
                              status == Status::kFiring ? alert.action : ""};
    lines.push_back(chat_text(shortened(with_short_uuids(statement.line()), 900)));
  }
  const size_t count = message.notices.size();
  if (count > lines.size()) lines.push_back(fmt::format("... and {} more", count - lines.size()));
  if (count > 1)
    lines.insert(lines.begin(),
                 fmt::format("gpusonde: {} firing, {} ended", firing, count - firing));
  if (!receiver.console_url.empty())
    lines.push_back(count == 1 ? link_to(receiver, message.notices[0].alert)
                               : receiver.console_url + "/#/alerts");
  return {{"text", joined(lines, "\n")}, {"mrkdwn", false}};
}

// "GpusondeRowRemap" for "row-remap".
std::string alert_name(const std::string& watch) {
  std::string name = "Gpusonde";
  for (std::string word : split(watch, "-")) {
    word[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(word[0])));
    name += word;
  }
  return name;
}

// The labels are an alert's identity, so they hold nothing that differs between replicas or runs.
Json alertmanager_body(const Message& message, const Receiver& receiver, Time now) {
  Json alerts = Json::array();
  for (const auto& [alert, status] : message.notices) {
    Json labels = Json::object();
    for (const auto& [name, value] : alert.labels) labels[label_name(name)] = value;
    labels.update({{"alertname", alert_name(alert.watch)},
                   {"host", alert.host},
                   {"watch", alert.watch},
                   {"subject", alert.subject.id},
                   {"severity", name_of(alert.level)}});
    // A clock that was set back must not put the end before the start.
    const Time ends =
        status == Status::kFiring ? now + 4 * kResendInterval : std::min(message.time, now);
    alerts.push_back({{"labels", std::move(labels)},
                      {"annotations", {{"summary", alert.message}, {"action", alert.action}}},
                      {"startsAt", format_time(std::min(alert.since, std::min(ends, now)))},
                      {"endsAt", format_time(ends)}});
    if (!receiver.console_url.empty()) alerts.back()["generatorURL"] = link_to(receiver, alert);
  }
  return alerts;
}

}  // namespace

Receiver Receiver::of(const ReceiverSettings& settings, const std::string& console_url) {
  Receiver receiver{settings, settings.url, "", console_url};
  if (!settings.url_file.empty())
    receiver.url = read_secret(settings.url_file, "the receiver's URL");
  if (!settings.token_file.empty())
    receiver.token = read_secret(settings.token_file, "the receiver's token");
  if (!is_http_url(receiver.url))
    throw UserError("The URL " +
                    (settings.url_file.empty() ? "of the receiver " + in_quotes(settings.name)
                                               : "in " + in_quotes(settings.url_file)) +
                    " must begin with http:// or https://, and name a host.");
  if (settings.kind != ReceiverSettings::Kind::kAlertmanager) return receiver;
  while (receiver.url.ends_with('/')) receiver.url.pop_back();
  if (!receiver.url.ends_with("/api/v2/alerts")) receiver.url += "/api/v2/alerts";
  return receiver;
}

std::string Receiver::name() const {
  return "The receiver '" + settings.name + "' (" + origin_of(url) + ")";
}

HttpRequest request_for(const Receiver& receiver, const Message& message, Time now) {
  HttpRequest request{receiver.url, receiver.token, {}};
  switch (receiver.settings.kind) {
    case ReceiverSettings::Kind::kWebhook:
      request.json = json_text(plain_body(message, &receiver));
      break;
    case ReceiverSettings::Kind::kSlack:
      request.json = json_text(slack_body(message, receiver));
      break;
    case ReceiverSettings::Kind::kAlertmanager:
      request.json = json_text(alertmanager_body(message, receiver, now));
      break;
  }
  return request;
}

std::string stored_text(const Message& message) {
  return json_text(plain_body(message, nullptr));
}

Message message_from(const std::string& text) {
  try {
    const Json stored = Json::parse(text);
    Message message{
        stored.at("id"), parse_time(stored.at("time").get<std::string>()).value_or(Time()), {}};
    for (const Json& one : stored.at("alerts")) {
      const auto* status = std::find(kStatusNames.begin(), kStatusNames.end() - 1,
                                     one.at("status").get<std::string>());
      message.notices.push_back(
          {alert_from(one), static_cast<Status>(status - kStatusNames.begin())});
    }
    return message;
  } catch (const Json::exception&) {
    throw UserError("A stored notification is damaged, and is left out.");
  }
}

}  // namespace gpusonde::notify
