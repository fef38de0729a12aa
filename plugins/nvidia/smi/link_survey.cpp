#include "smi/link_survey.hpp"

#include <algorithm>

#include "smi/complaint.hpp"
#include "smi/roll_call.hpp"

namespace nvidia::smi {
namespace {

constexpr int kMostRestarts = 2;

// A lost card is left to the watch `fault`, and a counter that failed has its card's sentence.
void add_later_reply(const Reply& reply, const gpusonde_template& request, LinkSurvey& survey) {
  if (reply.status == GPUSONDE_REPLY_REFUSED) return;
  if (!reply.done()) {
    survey.unanswered = reply;
    survey.problems.emplace_back(reply.err);
    return;
  }
  if (!was_killed(reply)) add_link_sections(reply.out, survey.sections);
  if (reply.exit_code <= 3 || complaint_of_exit_code(reply.exit_code) || complaint_in(reply.out) ||
      complaint_in(reply.err) || contains(reply.out, "NVML: ") || contains(reply.err, "NVML: "))
    return;
  survey.problems.push_back(std::string(request.words) + " exited with code " +
                            std::to_string(reply.exit_code) + ". Run it on the host to see why.");
}

// Each of these returns false while it waits.

bool ask_later(const Step& step, const gpusonde_template& request, const LinkWish& wish,
               LinkSurvey& survey) {
  const auto reply = step.ask(request.id, "", 0, wish.flags);
  if (reply) add_later_reply(*reply, request, survey);
  return reply.has_value();
}

bool ask_one_switch_at_a_time(const Step& step, const LinkWish& wish, LinkSurvey& survey) {
  const auto states = step.ask(kLinkStates.id, "", 0, wish.flags);
  if (!states) return false;
  survey.first = *states;
  add_link_sections(states->out, survey.sections);
  const auto has_link_up = [](const LinkSection& section) {
    return std::any_of(section.states.begin(), section.states.end(),
                       [](const LinkLine& line) { return !contains(line.words, "inactive"); });
  };
  const bool has_links = std::any_of(survey.sections.begin(), survey.sections.end(), has_link_up);
  const size_t with_states = survey.sections.size();
  if (wish.counts && has_links && !ask_later(step, kLinkCounts, wish, survey)) return false;
  survey.sections.resize(with_states);  // Any other card would seem to have no link up.
  // A key that is locked to `xid` allows the ends alone.
  const bool wants_ends = wish.ends && (has_links || !wish.counts);
  return !wants_ends || ask_later(step, kLinkEnds, wish, survey);
}

bool ends_at_failed_counter(const Reply& reply) {
  return reply.done() && reply.exit_code != 0 && !was_killed(reply) && contains(reply.out, "GPU-");
}

// Driver 470 ends at the first counter that it cannot read, and leaves out the cards after it.
bool ask_remaining_cards(const Step& step, const LinkWish& wish, LinkSurvey& survey) {
  for (int restarts = 0; restarts < kMostRestarts && !survey.sections.empty(); ++restarts) {
    if (contains(survey.sections.back().sentence, "Not Supported")) break;
    const auto list = step.ask(kList.id, "", 0, wish.flags);
    if (!list) return false;
    std::vector<unsigned> remaining = read_roll_call(*list).present;
    if (remaining.empty()) break;
    std::erase_if(remaining, [&](unsigned index) { return index <= survey.sections.back().index; });
    if (remaining.empty()) return true;
    const auto reply = step.ask(kSomeLinks.id, index_list(remaining), 0, wish.flags);
    if (!reply) return false;
    add_later_reply(*reply, kSomeLinks, survey);
    if (!ends_at_failed_counter(*reply)) return true;
  }
  return ask_later(step, kLinkStates, wish, survey);
}

}  // namespace

std::optional<Reply> ask_for_links(const Step& step, const LinkWish& wish) {
  return ask_around_lost_cards(step, wish.ends ? kLinksWithEnds : kLinks, kSomeLinks, wish.flags);
}

std::optional<LinkSurvey> survey_links(const Step& step, const LinkWish& wish) {
  const auto first = ask_for_links(step, wish);
  return first ? survey_links(step, wish, *first) : std::nullopt;
}

std::optional<LinkSurvey> survey_links(const Step& step, const LinkWish& wish, const Reply& first) {
  LinkSurvey survey;
  survey.first = first;
  survey.has_older_key = first.status == GPUSONDE_REPLY_REFUSED;
  const bool is_rejected = first.done() && (first.exit_code == 2 || was_killed(first));
  if (survey.has_older_key || is_rejected) {
    if (!ask_one_switch_at_a_time(step, wish, survey)) return std::nullopt;
    return survey;
  }
  add_link_sections(first.out, survey.sections);
  // Drivers from 570 on go past a lost card, and only the exit code tells of it.
  const bool is_cut_short = ends_at_failed_counter(first) && !complaint_in(first.out);
  if (is_cut_short && !ask_remaining_cards(step, wish, survey)) return std::nullopt;
  return survey;
}

}  // namespace nvidia::smi
