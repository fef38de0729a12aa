/* A site's plugin from before gpusonde had collectors and watches of these names. */
#include <gpusonde/collector.h>

static const gpusonde_output outputs[] = {{.size = sizeof(gpusonde_output), .name = "own"}};

static const gpusonde_watch watches[] = {{.size = sizeof(gpusonde_watch),
                                          .name = "disk-full",
                                          .output = "own",
                                          .enabled = 1,
                                          .warning = "6"}};

static void record_seven(const gpusonde_step* step) {
  const gpusonde_cell cell = {.size = sizeof cell, .kind = GPUSONDE_CELL_NUMBER, .number = 7};
  step->record(step, "one", NULL, NULL, &cell, 1);
}

#define COLLECTOR(NAME, NEEDS, WATCH_COUNT)                                                    \
  {                                                                                            \
    .size = sizeof(gpusonde_collector), .name = (NAME), .outputs = outputs, .output_count = 1, \
    .watches = watches, .watch_count = (WATCH_COUNT), .needs = (NEEDS), .step = record_seven   \
  }

static const gpusonde_collector collectors[] = {
    COLLECTOR("ram", NULL, 0), COLLECTOR("amdgpu", NULL, 0), COLLECTOR("mig", "processes", 0),
    COLLECTOR("storage", NULL, 1)};

const gpusonde_plugin* gpusonde_plugin_entry(void) {
  static const gpusonde_plugin plugin = {sizeof plugin, GPUSONDE_ABI_VERSION, collectors, 4};
  return &plugin;
}
