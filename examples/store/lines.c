/* An example store: appends "TIME HOST COLLECTOR INSTANCE OUTPUT VALUE" to a file for each number.
 *   cc -shared -fPIC lines.c -o lines.so
 *
 *   [[store]]
 *   kind = "./lines.so"
 *   file = "/var/lib/gpusonde/gpus.txt"
 */
#include <gpusonde/store.h>
#include <stdio.h>

static void* open_store(const gpusonde_store_call* call) {
  static int no_state;
  (void)call;
  return &no_state;
}

static void close_store(void* instance) {
  (void)instance;
}

static void write_sample(FILE* file, const gpusonde_store_sample* sample) {
  for (size_t n = 0; n < sample->record_count; ++n) {
    const gpusonde_store_record* record = sample->records[n];
    for (size_t i = 0; i < sample->output_count; ++i) {
      if (record->cells[i]->kind != GPUSONDE_CELL_NUMBER) continue;
      (void)fprintf(file, "%lld %s %s %s %s %.15g\n", (long long)sample->time, sample->host,
                    sample->collector, record->instance, sample->outputs[i]->name,
                    record->cells[i]->number);
    }
  }
}

static gpusonde_store_outcome write_samples(void* instance, const gpusonde_store_call* call,
                                            const gpusonde_store_sample* const* samples,
                                            size_t count) {
  (void)instance;
  FILE* file = fopen(call->setting(call, "file"), "ae");
  if (file != NULL) {
    for (size_t n = 0; n < count; ++n) write_sample(file, samples[n]);
    const int has_failed = ferror(file);
    if (fclose(file) == 0 && !has_failed) return GPUSONDE_STORE_WRITTEN;
  }
  call->explain(call, "Cannot write its file.");
  return GPUSONDE_STORE_RETRY;
}

const gpusonde_store* gpusonde_store_entry(void) {
  static const gpusonde_setting settings[] = {
      {sizeof(gpusonde_setting), "file", "file", NULL, "Where the lines go"}};
  static const gpusonde_store store = {sizeof(gpusonde_store),
                                       GPUSONDE_STORE_ABI_VERSION,
                                       settings,
                                       1,
                                       open_store,
                                       write_samples,
                                       close_store};
  return &store;
}
