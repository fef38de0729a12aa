/* Probes many hosts at once on one thread, from the host's own poll loop.
 *
 *   cc many.c $(pkg-config --cflags --libs gpusonde) -o many
 *   ./many '{"protocol:ssh:user": "monitor"}' gpu1 gpu2 gpu3
 */
#include <gpusonde/probe.h>
#include <poll.h>
#include <stdio.h>

static void log_line(void* user, gpusonde_log_level level, const char* host, const char* message) {
  if (level == GPUSONDE_LOG_WARNING) (void)fprintf(user, "%s: %s\n", host, message);
}

/* A real host would keep the probe, and start it again after its interval. */
static void on_done(void* running, gpusonde_probe* probe, const char* result, const char* error) {
  puts(result == NULL ? error : result);
  gpusonde_probe_close(probe);
  --*(int*)running;
}

int main(int argc, char** argv) {
  char* error = NULL;
  gpusonde_context* context = gpusonde_context_open(argv[1], log_line, stderr, &error);
  const gpusonde_probe_options options = {.size = sizeof options, .context = context};
  int running = 0;
  for (int i = 2; i < argc && error == NULL; ++i) {
    char settings[300];
    (void)snprintf(settings, sizeof settings, "{\"host\": \"%.255s\"}", argv[i]);
    gpusonde_probe* probe = gpusonde_probe_open_with(settings, &options, &error);
    if (probe != NULL && gpusonde_probe_start(probe, on_done, &running, &error) == 0) ++running;
  }

  struct pollfd ready = {gpusonde_context_descriptor(context), POLLIN, 0};
  while (running > 0 && error == NULL) {
    if (poll(&ready, 1, -1) > 0) gpusonde_context_process(context, &error);
  }
  const int failed = error != NULL;
  if (failed) puts(error);
  gpusonde_free(error);
  gpusonde_context_close(context);
  return failed;
}
