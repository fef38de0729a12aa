// The part of the manager that grants: at once, or from the queue.
#include <fmt/format.h>

#include <algorithm>

#include "base/secrets.hpp"
#include "server/reservations/manager.hpp"
#include "server/reservations/refusals.hpp"

namespace gpusonde::reservations {
namespace {

constexpr size_t kMostReservations = 100'000;
constexpr ptrdiff_t kMostWaitingOfUser = 100;
constexpr std::chrono::days kFarthestStart{366};
constexpr std::chrono::minutes kClockSlack{2};
constexpr std::chrono::seconds kOpenEndedStart = std::chrono::hours(1);
// A plan looks at every host for each request, and holds up the polling for that time.
constexpr size_t kMostHostsLookedAt = 200'000;

bool comes_before(const Reservation* a, const Reservation* b) {
  return std::tie(a->round, a->number) < std::tie(b->round, b->number);
}

}  // namespace

const Reservation& Manager::reserve(Reservation request, std::optional<Time> from, bool waits) {
  const Time now = wall_time();
  if (from && (*from < now - kClockSlack || *from > now + kFarthestStart))
    throw UserError(format_time(*from) +
                    (*from < now ? " has passed." : " is more than a year ahead."));
  if (waits && from > now)
    throw UserError("A request either waits or names its start, and not both.");
  if (calendar_.all().size() >= kMostReservations)
    throw Unmet("There are 100,000 reservations already.");
  if (!pool_) fill_pool();
  serve_queue_if_due();
  resolve_named_cards(pool_.value(), request.wish);
  request.is_open_ended = request.duration == Seconds();
  if (request.is_open_ended)
    request.duration =
        std::min(kOpenEndedStart, std::chrono::floor<std::chrono::seconds>(settings_.longest));
  request.created = now;
  request.lease_ends = std::chrono::steady_clock::now() + request.lease;
  while (request.id.empty() || calendar_.find(request.id) != nullptr) request.id = random_hex(4);

  const Time start = std::max(from.value_or(now), now);
  const Span span{start, start + request.duration};
  const Allocator allocator = allocator_for(request);
  if (auto place = allocator.place(span)) {
    Reservation& granted = calendar_.add(std::move(request));
    grant(granted, span, std::move(*place));
    return granted;
  }
  if (const std::string why = why_never(allocator, request, settings_); !why.empty())
    throw Unmet(why);
  request.awaited = why_not_then(allocator, request, settings_, span);
  if (!waits) {
    const auto earliest = allocator.earliest(span, true);
    Unmet refusal(request.awaited + (earliest ? " It could start at " + format_time(*earliest) + "."
                                              : " When it could start is not known."));
    refusal.earliest = earliest;
    refusal.can_wait = start == now;
    throw Unmet(refusal);
  }
  enqueue(request);
  Reservation& waiting = calendar_.add(std::move(request));
  const auto place =
      queue_.insert(std::ranges::upper_bound(queue_, &waiting, comes_before), &waiting);
  waiting.position = static_cast<size_t>(place - queue_.begin()) + 1;
  store(waiting);
  record(waiting, "queued", waiting.by, waiting.awaited);
  return waiting;
}

void Manager::enqueue(Reservation& request) {
  if (std::ranges::count(queue_, request.user, &Reservation::user) >= kMostWaitingOfUser)
    throw Unmet(
        fmt::format("{} has {} requests waiting already.", request.user, kMostWaitingOfUser));
  if (queue_.empty()) served_rounds_.clear();
  request.round = queue_.empty() ? 0 : queue_.front()->round;
  for (const auto& [user, round] : served_rounds_)
    request.round = std::max(request.round, round + (user == request.user ? 1 : 0));
  for (const Reservation* other : queue_) {
    request.number = std::max(request.number, other->number + 1);
    if (other->user == request.user) request.round = std::max(request.round, other->round + 1);
  }
}

// At most a tenth of the time goes into plans.
void Manager::serve_queue_if_due() {
  const Deadline started = std::chrono::steady_clock::now();
  if (queue_.empty() || started < next_plan_) return;
  serve_queue();
  next_plan_ = started + 10 * (std::chrono::steady_clock::now() - started);
}

// Each request in turn gets its cards now, or has them held from when they come free. So a later
// request goes ahead only where it delays no earlier one.
void Manager::serve_queue() {
  if (state_.is_failing()) return;
  std::ranges::sort(queue_, comes_before);
  for (Reservation* waiting : queue_) calendar_.move(*waiting, {});
  const Time now = wall_time();
  const size_t most_planned =
      kMostHostsLookedAt / std::max<size_t>(pool_.value().hosts().size(), 200);
  for (Reservation* waiting : std::exchange(queue_, {})) {
    if (queue_.size() < std::max<size_t>(most_planned, 1)) {
      const Allocator allocator = allocator_for(*waiting);
      const Span soonest{now, now + waiting->duration};
      const Time start = allocator.earliest(soonest, false).value_or(now);
      waiting->span = {start, start + waiting->duration};
      std::optional<Placement> place = allocator.place(waiting->span);
      if (place && start == now) {
        served_rounds_[waiting->user] = std::max(served_rounds_[waiting->user], waiting->round);
        grant(*waiting, soonest, std::move(*place));
        tell(*waiting, "granted",
             fmt::format("The wait of {} is over: {}, until {}", waiting->user,
                         words_for(waiting->place), format_time(soonest.until)),
             "'gpusonde reservations " + waiting->id + "' prints the line to run.");
        continue;
      }
      waiting->awaited = why_not_then(allocator, *waiting, settings_, soonest);
      if (place) calendar_.move(*waiting, std::move(*place));
    }
    queue_.push_back(waiting);
    waiting->position = queue_.size();
  }
}

void Manager::grant(Reservation& reservation, Span span, Placement place) {
  reservation.span = span;
  reservation.state = span.from <= wall_time() ? State::kActive : State::kBooked;
  calendar_.move(reservation, std::move(place));
  store(reservation);
  record(reservation, "granted", reservation.by, "");
  on_change(reservation.place.host);
}

}  // namespace gpusonde::reservations
