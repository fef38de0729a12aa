/* Runs a probe on each of several threads, and checks the library's promises to its host.
 * Prints each thread's last result, and a line that begins "BROKEN" for a broken promise. */
#define _POSIX_C_SOURCE 200809L
#include <gpusonde/probe.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { kThreads = 4, kRuns = 5, kSignals = 32 };

static void require(int holds, const char* promise) {
  if (!holds) printf("BROKEN: %s\n", promise);
}

static void* run_probe(void* settings) {
  gpusonde_probe* probe = gpusonde_probe_open(settings, NULL);
  char* result = NULL;
  for (int run = 0; run < kRuns; ++run) {
    gpusonde_free(result);
    result = gpusonde_probe_run(probe, NULL);
  }
  require(gpusonde_probe_import_state(probe, "{", NULL) == -1, "damaged state is refused");
  require(gpusonde_probe_forget(probe, "GPU-unheard-of", NULL) == 0, "nothing to forget");
  require(gpusonde_probe_forget(probe, NULL, NULL) == 1, "the state outlived a failed import");
  gpusonde_probe_close(probe);
  return result;
}

static void check_errors(void) {
  char* error = NULL;
  require(gpusonde_probe_open(NULL, &error) == NULL && error != NULL, "NULL settings are an error");
  gpusonde_free(error);
  require(gpusonde_probe_run(NULL, NULL) == NULL, "a NULL probe is an error");
  gpusonde_probe_close(NULL);
  char* description = gpusonde_describe(NULL, &error);
  require(error == NULL && strstr(description, "\"vanished\"") != NULL, "describe lists watches");
  gpusonde_free(description);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  struct sigaction before[kSignals] = {0};
  for (int number = 1; number < kSignals; ++number) sigaction(number, NULL, &before[number]);

  check_errors();
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, run_probe, argv[1]);
  for (int i = 0; i < kThreads; ++i) {
    void* result = NULL;
    pthread_join(threads[i], &result);
    puts(result == NULL ? "BROKEN: a run gives a result" : result);
    gpusonde_free(result);
  }

  for (int number = 1; number < kSignals; ++number) {
    struct sigaction after = {0};
    sigaction(number, NULL, &after);
    require(after.sa_handler == before[number].sa_handler, "signal handlers stay as they were");
  }
  return 0;
}
