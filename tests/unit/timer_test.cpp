#include <gtest/gtest.h>
#include <sys/eventfd.h>

#include <thread>

#include "base/descriptor.hpp"
#include "base/event_loop.hpp"

namespace gpusonde::test {
namespace {

class Timers : public testing::Test {
 protected:
  void set(Timer& which, Deadline when, char name) {
    which.at(when, [this, when, name] { fired += now() >= when ? name : '!'; });
  }
  void run_until_fired(char name) {
    loop.run_until([&] { return fired.find_first_of({name, '!'}) != std::string::npos; });
  }
  static Deadline in_milliseconds(int count) { return now() + std::chrono::milliseconds(count); }

  EventLoop loop;
  Timer timer{loop};
  Timer other{loop};
  std::string fired;
};

TEST_F(Timers, OnlyTheLastDeadlineCountsWhetherItIsLaterOrEarlier) {
  set(timer, in_milliseconds(1), 'a');
  set(timer, in_milliseconds(30), 'b');
  run_until_fired('b');
  set(timer, in_milliseconds(3'600'000), 'c');
  set(timer, in_milliseconds(1), 'd');
  run_until_fired('d');
  set(timer, Deadline(), 'e');
  set(timer, in_milliseconds(30), 'f');
  run_until_fired('f');
  EXPECT_EQ(fired, "bdf");
}

TEST_F(Timers, OneThatIsCancelledOrDestroyedDoesNotFire) {
  set(timer, in_milliseconds(1), 'a');
  timer.cancel();
  {
    Timer brief(loop);
    set(brief, Deadline(), 'b');
  }
  set(other, in_milliseconds(30), 'c');
  run_until_fired('c');
  set(timer, in_milliseconds(1), 'd');
  run_until_fired('d');
  EXPECT_EQ(fired, "cd");
}

TEST_F(Timers, AfterAStallWhatHasArrivedIsReadBeforeItsDeadline) {
  const Descriptor bell(eventfd(0, EFD_CLOEXEC));
  Readiness reply(loop, bell.get(), [&] { fired += 'r'; });
  reply.await_readable();
  set(timer, in_milliseconds(1), 'a');
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  eventfd_write(bell.get(), 1);
  run_until_fired('a');
  EXPECT_EQ(fired, "ra");
}

// All of a jump host's traffic comes through one socket, of which libssh reads a little each time.
TEST_F(Timers, AGatheringLoopDoesNotSleepWhileThereIsMoreToRead) {
  loop.gather_for(std::chrono::hours(1));
  const Descriptor bell(eventfd(3, EFD_CLOEXEC | EFD_SEMAPHORE));
  Readiness reply(loop, bell.get(), [&] {
    eventfd_t count = 0;
    fired += eventfd_read(bell.get(), &count) == 0 ? 'r' : '!';
    reply.await_readable();
  });
  reply.await_readable();
  loop.run_until([&] { return fired.size() == 3; });
  EXPECT_EQ(fired, "rrr");
}

TEST_F(Timers, AGatheringLoopStillWakesForTimersAndOtherThreads) {
  loop.gather_for(std::chrono::milliseconds(5));
  set(timer, in_milliseconds(1), 'a');
  set(other, in_milliseconds(30), 'b');
  run_until_fired('b');
  loop.run_aside([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); },
                 [&] { fired += 'c'; });
  run_until_fired('c');
  EXPECT_EQ(fired, "abc");
}

}  // namespace
}  // namespace gpusonde::test
