#include "xid/findings.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "smi/identity.hpp"
#include "xid/context.hpp"

namespace nvidia::xid {
namespace {

constexpr size_t kMostNames = 6;
// How close to another device's fault a card's Xid 154 has to be, to count as its consequence.
constexpr double kSiblingSeconds = 60;

using Group = std::vector<const Event*>;
using Groups = std::map<std::string_view, Group>;  // By instance.

struct Alert {
  const char* watch;
  gpusonde_level level;
  std::string instance;
  std::string message;
  std::string action;
  bool drains_host;  // As in Advice.
  std::string cause;
};

void report(const Step& step, const Alert& alert) {
  step.report({alert.watch, alert.instance, alert.level, alert.message, alert.action.c_str(),
               alert.cause, 0, alert.drains_host});
}

// The gravest first, then those that a reset does not repair, then causes before consequences.
void sort_for_headline(Group& group) {
  const auto rank = [](const Event* event) {
    return std::tuple(event->meaning.kind != Class::kHardware, !event->is_xid(kRemapFailedXid),
                      !event->is_xid(kOffTheBusXid), event->is_xid(kRecoveryXid),
                      event->source == Source::kResetRequired, event->last_seconds());
  };
  std::stable_sort(group.begin(), group.end(),
                   [&](const Event* a, const Event* b) { return rank(a) < rank(b); });
}

// ", and Xid 45, and Xid 154"
std::string names_after_first(const Group& group) {
  std::string names;
  std::set<std::string_view> named{group.front()->name};
  for (const Event* other : group) {
    if (named.size() < kMostNames && named.insert(other->name).second)
      names += ", and " + other->name;
  }
  return names;
}

std::string quotation_of(const Entry& entry) {
  std::string words;
  if (entry.has("program")) words += ". The program was " + std::string(entry.text("program"));
  if (entry.has("words")) words += ". The driver said: " + std::string(entry.text("words"));
  return words;
}

std::string cause_of(const Event& event) {
  if (event.source == Source::kSxid) return "switch " + event.address;
  if (!event.is_xid(kRecoveryXid)) return "";
  // The driver asks these of all cards at once.
  const Recovery recovery = recovery_in(event.entry->text("words"));
  if (recovery == Recovery::kReboot) return "reboot required";
  return recovery == Recovery::kImexDomain ? "imex domain" : "";
}

Alert alert_of(const char* watch, const Group& group, const std::string& addition = "") {
  const Event& first = *group.front();
  const Entry& entry = *first.entry;
  std::string message = first.subject + ": " + first.name + ", " + first.meaning.description;
  if (entry.number("count") > 1) message += " (" + std::string(entry.text("count")) + " times)";
  return {watch,
          first.meaning.kind == Class::kHardware ? GPUSONDE_LEVEL_CRITICAL : GPUSONDE_LEVEL_WARNING,
          first.instance,
          message + addition + names_after_first(group) + quotation_of(entry),
          first.meaning.advice.words,
          first.meaning.advice.drains_host,
          cause_of(first)};
}

// A drain of the host takes the place of a reset, but not of a replacement.
void escalate(Alert& alert, const Event& first, const Advice& advice) {
  if (alert.drains_host || !advice.drains_host) return;
  alert.action = (first.is_xid(kRemapFailedXid) ? alert.action + " " : "") + advice.words;
  alert.drains_host = true;
}

Alert own_alert(const Step& step, const Group& group) {
  const Event& first = *group.front();
  Alert alert = alert_of(kHardwareWatch, group);
  for (const Event* event : group) escalate(alert, first, event->meaning.advice);
  if (first.is_critical() && contains(recovery_action_of(step, first.instance), "reboot"))
    escalate(alert, first, kRebootAsAsked);
  return alert;
}

// The fault of another device that made the driver log this Xid 154, if the card has none itself.
const Event* culprit_of(const Event& request, const std::vector<Event>& events) {
  const Event* culprit = nullptr;
  for (const Event& other : events) {
    if (!other.is_critical() || other.is_xid(kRecoveryXid)) continue;
    if (other.instance == request.instance) return nullptr;
    if (culprit == nullptr && request.last_seconds() >= other.first_seconds() - kSiblingSeconds &&
        request.last_seconds() <= other.last_seconds() + kSiblingSeconds)
      culprit = &other;
  }
  return culprit;
}

void report_faults(const Step& step, const std::vector<Event>& events) {
  Groups groups;
  std::vector<std::pair<const Event*, const Event*>> siblings;
  for (const Event& event : events) {
    if (!event.is_raised() || event.meaning.kind == Class::kUnknown) continue;
    if (const Event* culprit = event.is_xid(kRecoveryXid) ? culprit_of(event, events) : nullptr) {
      siblings.emplace_back(&event, culprit);
    } else {
      groups[event.instance].push_back(&event);
    }
  }
  std::map<std::string_view, Alert> alerts;
  for (auto& [instance, group] : groups) {
    sort_for_headline(group);
    alerts.emplace(instance, own_alert(step, group));
  }
  for (const auto& [request, culprit] : siblings) {
    const Event& first = *groups.at(culprit->instance).front();
    Alert& headline = alerts.at(culprit->instance);
    if (headline.cause.empty()) headline.cause = "xid " + headline.instance;
    escalate(headline, first, request->meaning.advice);
    Alert sibling =
        alert_of(kSiblingWatch, {request}, " after " + first.name + " on " + first.instance);
    sibling.cause = headline.cause;
    report(step, sibling);
  }
  for (const auto& [instance, alert] : alerts) report(step, alert);
}

void report_applications(const Step& step, const std::vector<Event>& events) {
  Groups groups;
  for (const Event& event : events) {
    if (event.meaning.kind == Class::kApplication &&
        age_of(step, event).value_or(kRecentSeconds) < kRecentSeconds)
      groups[event.instance].push_back(&event);
  }
  for (auto& [instance, group] : groups) {
    sort_for_headline(group);
    report(step, alert_of(kApplicationWatch, group));
  }
}

void remark_on_unknown(const Step& step, const std::vector<Event>& events) {
  Groups groups;
  for (const Event& event : events) {
    if (event.is_raised() && event.meaning.kind == Class::kUnknown)
      groups[event.instance].push_back(&event);
  }
  for (const auto& [instance, group] : groups) {
    const Event& first = *group.front();
    const std::string what =
        first.source == Source::kUnreadable
            ? "The cards are not checked: the driver logged an Xid that gpusonde cannot read"
            : first.subject + " is not checked: it logged " + first.name +
                  names_after_first(group) + ", which gpusonde does not know";
    const std::string words = what + quotation_of(*first.entry) + ". " +
                              first.meaning.advice.words +
                              " If it is harmless, run 'gpusonde forget " + first.instance + "'.";
    smi::is_uuid(first.instance) ? step.doubt(GPUSONDE_REMARK_PROBLEM, first.instance, words)
                                 : step.remark(GPUSONDE_REMARK_PROBLEM, words);
  }
}

}  // namespace

void give_findings(const Step& step, const std::vector<Event>& events) {
  report_faults(step, events);
  report_applications(step, events);
  remark_on_unknown(step, events);
}

}  // namespace nvidia::xid
