// Preloaded, it sets the wall clock a day back while the file $CLOCK_SHIFT_FILE exists.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = (int)syscall(SYS_clock_gettime, clock, time);
  const char* file = getenv("CLOCK_SHIFT_FILE");
  if (clock == CLOCK_REALTIME && file != NULL && access(file, F_OK) == 0) time->tv_sec -= 86400;
  return status;
}
