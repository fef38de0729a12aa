/* Collectors that use the corners of the ABI, or break its rules. */
#include <gpusonde/collector.h>

static const gpusonde_output outputs[] = {{.size = sizeof(gpusonde_output), .name = "heat"}};

static const gpusonde_template templates[] = {
    {.size = sizeof(gpusonde_template),
     .id = "odd.read",
     .words = "/proc/{digits}/{segment}",
     .flags = GPUSONDE_TEMPLATE_FILES},
};

static void copy_temperatures(const gpusonde_step* step) {
  for (size_t n = 0; step->needed_instance(step, "gpus", n) != NULL; ++n) {
    step->record(step, step->needed_instance(step, "gpus", n), NULL, NULL,
                 step->needed_cell(step, "gpus", n, "temperature"), 1);
  }
}

static void climb_out(const gpusonde_step* step) {
  step->ask(step, "odd.read", "1 ../../etc/passwd", 0);
}

static void ask_for_ever(const gpusonde_step* step) {
  for (unsigned attempt = 0; step->ask(step, "odd.read", "1 stat", attempt) != NULL; ++attempt) {
  }
}

static void lack_permission(const gpusonde_step* step) {
  step->fail(step, GPUSONDE_OUTCOME_SKIPPED, "no-permission", "Not allowed.");
}

static void find_nothing_to_do(const gpusonde_step* step) {
  step->fail(step, GPUSONDE_OUTCOME_SKIPPED, "not-applicable", "Nothing here.");
}

#ifdef MISNAMED
#define LAST_NAME "need_less"
#else
#define LAST_NAME "needless"
#endif

#define COLLECTOR(NAME, NEEDS, STEP)                                                          \
  {                                                                                           \
    .size = sizeof(gpusonde_collector), .name = (NAME), .needs = (NEEDS), .outputs = outputs, \
    .output_count = 1, .templates = templates, .template_count = 1, .step = (STEP)            \
  }

static const gpusonde_collector collectors[] = {
    COLLECTOR("follower", "gpus", copy_temperatures), COLLECTOR("climber", NULL, climb_out),
    COLLECTOR("endless", NULL, ask_for_ever),         COLLECTOR("forbidden", NULL, lack_permission),
    COLLECTOR(LAST_NAME, NULL, find_nothing_to_do),
};

const gpusonde_plugin* gpusonde_plugin_entry(void) {
#ifdef FUTURE_ABI
  static const gpusonde_plugin plugin = {sizeof plugin, GPUSONDE_ABI_VERSION + 1, collectors, 5};
#else
  static const gpusonde_plugin plugin = {sizeof plugin, GPUSONDE_ABI_VERSION, collectors, 5};
#endif
  return &plugin;
}
