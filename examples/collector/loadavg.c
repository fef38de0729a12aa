/* A whole collector: the load average of a target, with one watch.
 *
 *   cc -shared -fPIC $(pkg-config --cflags gpusonde) loadavg.c -o loadavg.so
 *   gpusonde check --local --plugin ./loadavg.so --collector loadavg
 */
#include <gpusonde/collector.h>

static const gpusonde_output outputs[] = {
    {.size = sizeof(gpusonde_output), .name = "load", .label = "Load", .brief = "load"},
};

static const gpusonde_watch watches[] = {
    {.size = sizeof(gpusonde_watch),
     .name = "overloaded",
     .title = "High load",
     .kind = GPUSONDE_WATCH_ABOVE,
     .output = "load",
     .enabled = 1,
     .warning = "500",
     .runs = 3,
     .action = "Look for runaway jobs."},
};

static const gpusonde_template templates[] = {
    {.size = sizeof(gpusonde_template),
     .id = "loadavg.read",
     .words = "/proc/loadavg",
     .flags = GPUSONDE_TEMPLATE_FILES},
};

/* Reads the whole part of the first number in "/proc/loadavg:3.52 2.58 ...". */
static gpusonde_cell read_load(gpusonde_bytes text) {
  gpusonde_cell cell = {.size = sizeof(gpusonde_cell), .kind = GPUSONDE_CELL_UNREADABLE};
  size_t at = sizeof "/proc/loadavg:" - 1;
  for (; at < text.length && text.data[at] >= '0' && text.data[at] <= '9'; ++at) {
    cell.kind = GPUSONDE_CELL_NUMBER;
    cell.number = cell.number * 10 + (text.data[at] - '0');
  }
  return cell;
}

static void collect(const gpusonde_step* step) {
  const gpusonde_reply* reply = step->ask(step, "loadavg.read", "", 0);
  if (reply == NULL) return; /* This function is called again when the reply has come. */
  if (reply->status != GPUSONDE_REPLY_DONE || reply->exit_code != 0) {
    step->fail(step, GPUSONDE_OUTCOME_FAILED, "unreadable", "/proc/loadavg cannot be read.");
    return;
  }
  const gpusonde_cell load = read_load(reply->out);
  step->record(step, GPUSONDE_HOST_INSTANCE, NULL, NULL, &load, 1);
}

static const gpusonde_collector collector = {
    .size = sizeof(gpusonde_collector),
    .name = "loadavg",
    .title = "The load average",
    .noun = "host",
    .outputs = outputs,
    .output_count = 1,
    .watches = watches,
    .watch_count = 1,
    .templates = templates,
    .template_count = 1,
    .step = collect,
};

const gpusonde_plugin* gpusonde_plugin_entry(void) {
  static const gpusonde_plugin plugin = {sizeof plugin, GPUSONDE_ABI_VERSION, &collector, 1};
  return &plugin;
}
