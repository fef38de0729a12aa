/* A monitoring host in miniature. It runs a probe twice, "restarts", and runs it once more.
 *
 *   cc host.c $(pkg-config --cflags --libs gpusonde) -o host
 *   ./host '{"host": "gpu1", "protocol": {"ssh": {"user": "monitor"}}}'
 */
#include <gpusonde/probe.h>
#include <stdio.h>

/* Returns the state after the runs, or NULL with `error` set. */
static char* run_probe(const char* settings, const char* state, int runs, char** error) {
  gpusonde_probe* probe = gpusonde_probe_open(settings, error);
  int works = probe != NULL;
  if (works && state != NULL) works = gpusonde_probe_import_state(probe, state, error) == 0;
  for (int run = 0; works && run < runs; ++run) {
    char* result = gpusonde_probe_run(probe, error);
    works = result != NULL;
    if (works) puts(result);
    gpusonde_free(result);
  }
  char* next_state = works ? gpusonde_probe_export_state(probe, error) : NULL;
  gpusonde_probe_close(probe);
  return next_state;
}

int main(int argc, char** argv) {
  const char* settings = argc > 1 ? argv[1] : "{\"protocol\": {\"local\": true}}";
  char* error = NULL;
  char* saved = run_probe(settings, NULL, 2, &error);
  char* last = saved == NULL ? NULL : run_probe(settings, saved, 1, &error);
  const int failed = last == NULL;
  if (failed) puts(error == NULL ? "Out of memory." : error);
  gpusonde_free(error);
  gpusonde_free(saved);
  gpusonde_free(last);
  return failed;
}
