#include "server/notify/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/clock_time.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/url.hpp"
#include "output/formats/statements.hpp"
#include "server/notify/alert_json.hpp"
#include "server/notify/url.hpp"

namespace gpusonde::notify {
namespace {

using Kind = ReceiverSettings::Kind;
using Status = Notice::Status;

constexpr std::array<std::string_view, 4> kStatusNames{"firing", "resolved", "news", "unwatched"};
constexpr size_t kMostChatLines = 15;
constexpr size_t kMostMailLines = 200;

std::string link_to(const Receiver& receiver, const Alert& alert) {
  if (receiver.console_url.empty()) return {};
  if (alert.source == AlertSource::kReservations) return receiver.console_url + "/#/reservations";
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
std::string without_mentions(std::string_view words) {
  std::string text;
  for (const char c : words) {
    text += c;
    if (c == '@' || c == ']' || (c == '/' && text.ends_with(":/"))) text += "\u200B";
  }
  return text;
}

std::string chat_text(std::string_view words) {
  return replaced(replaced(replaced(without_mentions(words), "&", "&amp;"), "<", "&lt;"), ">",
                  "&gt;");
}

std::string tag_of(const Notice& notice) {
  return std::array<std::string, 4>{upper_case_name(notice.alert.level), "RESOLVED", "NEWS",
                                    "NO LONGER WATCHED"}
             .at(static_cast<size_t>(notice.status)) +
         " " + notice.alert.host;
}

std::string counts_of(const Message& message) {
  if (message.notices.front().status == Status::kNews)
    return "gpusonde: " + counted(message.notices.size(), "notice");
  const auto firing =
      static_cast<size_t>(std::ranges::count(message.notices, Status::kFiring, &Notice::status));
  return fmt::format("gpusonde: {} firing, {} ended", firing, message.notices.size() - firing);
}

std::vector<std::string> lines_for_people(const Message& message, const Receiver& receiver,
                                          size_t most, std::string (*defuse)(std::string_view)) {
  std::vector<std::string> lines;
  const size_t count = message.notices.size();
  for (const Notice& notice : std::span(message.notices).first(std::min(count, most))) {
    const Alert& alert = notice.alert;
    const Statement statement{
        alert.level, tag_of(notice), alert.watch, with_local_times(alert.message),
        notice.status == Status::kFiring || notice.status == Status::kNews ? alert.action : ""};
    lines.push_back(defuse(shortened(with_short_uuids(statement.line()), 900)));
  }
  if (count > most) lines.push_back(fmt::format("... and {} more", count - most));
  if (count > 1) lines.insert(lines.begin(), counts_of(message));
  if (!receiver.console_url.empty())
    lines.push_back(count == 1 ? link_to(receiver, message.notices[0].alert)
                               : receiver.console_url + "/#/alerts");
  return lines;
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
  if (!settings.password_file.empty()) {
    const std::string text =
        read_text_file(settings.password_file, "the receiver's password", 8192);
    const std::vector<std::string_view> lines = lines_of(text);
    receiver.token = lines.empty() ? "" : lines.front();
  }
  const bool is_email = settings.kind == Kind::kEmail;
  if (settings.kind != Kind::kCommand && !(is_email ? is_smtp_url : is_http_url)(receiver.url))
    throw UserError("The URL " +
                    (settings.url_file.empty() ? "of the receiver " + in_quotes(settings.name)
                                               : "in " + in_quotes(settings.url_file)) +
                    (is_email ? " must begin with smtp:// or smtps://"
                              : " must begin with http:// or https://") +
                    ", and name a host.");
  if (settings.kind != ReceiverSettings::Kind::kAlertmanager) return receiver;
  while (receiver.url.ends_with('/')) receiver.url.pop_back();
  if (!receiver.url.ends_with("/api/v2/alerts")) receiver.url += "/api/v2/alerts";
  return receiver;
}

std::string Receiver::name() const {
  return "The receiver '" + settings.name + "' (" +
         (settings.command.empty() ? origin_of(url) : settings.command.front()) + ")";
}

std::string json_body(const Receiver& receiver, const Message& message, Time now) {
  const auto text = [&](std::string (*defuse)(std::string_view)) {
    return joined(lines_for_people(message, receiver, kMostChatLines, defuse), "\n");
  };
  if (receiver.settings.kind == Kind::kSlack)
    return json_text({{"text", text(chat_text)}, {"mrkdwn", false}});
  if (receiver.settings.kind == Kind::kAlertmanager)
    return json_text(alertmanager_body(message, receiver, now));
  Json body = plain_body(message, &receiver);
  if (receiver.settings.kind == Kind::kCommand) body["text"] = text(without_mentions);
  return json_text(body);
}

std::string mail_body(const Receiver& receiver, const Message& message) {
  return joined(lines_for_people(message, receiver, kMostMailLines, without_mentions), "\r\n\r\n") +
         "\r\n";
}

std::string subject_of(const Message& message) {
  const Notice& first = message.notices.front();
  const std::string subject = message.notices.size() > 1
                                  ? counts_of(message)
                                  : "gpusonde: " + tag_of(first) + " " + first.alert.watch;
  return with_plain_characters(subject.substr(0, 200), " :,.-@");
}

std::string stored_text(const Message& message) {
  Json stored = plain_body(message, nullptr);
  if (!message.to.empty()) stored["to"] = message.to;
  return json_text(stored);
}

Message message_from(const std::string& text) {
  try {
    const Json stored = Json::parse(text);
    Message message{stored.at("id"),
                    parse_time(stored.at("time").get<std::string>()).value_or(Time()),
                    {},
                    stored.value("to", "")};
    for (const Json& one : stored.at("alerts")) {
      const auto* status = std::find(kStatusNames.begin(), kStatusNames.end() - 1,
                                     one.at("status").get<std::string>());
      message.notices.push_back(
          {alert_from(one), static_cast<Status>(status - kStatusNames.begin())});
    }
    if (message.notices.empty())
      throw UserError("A stored notification is empty, and is left out.");
    return message;
  } catch (const Json::exception&) {
    throw UserError("A stored notification is damaged, and is left out.");
  }
}

}  // namespace gpusonde::notify
