/* A made-up vendor, whose program acme-smi prints lines of these forms:
 *   device ID PARENT-OR-DASH MODEL UTILIZATION USED TOTAL TEMPERATURE
 *   process ID/PID ID USER MEMORY
 *   lost ID */
#include <gpusonde/collector.h>

#include <stdio.h>
#include <string.h>

#define OUTPUT(NAME, UNIT, KIND, BRIEF, ROLE)                                      \
  {                                                                                \
    .size = sizeof(gpusonde_output), .name = (NAME), .unit = (UNIT),               \
    .kind = GPUSONDE_OUTPUT_##KIND, .brief = (BRIEF), .role = GPUSONDE_ROLE_##ROLE \
  }

static const gpusonde_output device_outputs[] = {
    OUTPUT("card", NULL, INFO, NULL, PARENT),
    OUTPUT("product", NULL, INFO, NULL, MODEL),
    OUTPUT("busy", "%", GAUGE, "busy", UTILIZATION),
    OUTPUT("vram-used", "MiB", GAUGE, "vram", MEMORY_USED),
    OUTPUT("vram", "MiB", GAUGE, NULL, MEMORY_TOTAL),
    OUTPUT("temperature", "°C", GAUGE, "temp", TEMPERATURE),
};

static const gpusonde_output process_outputs[] = {
    OUTPUT("device", NULL, INFO, NULL, PARENT),
    OUTPUT("owner", NULL, INFO, "owner", USER),
    OUTPUT("held", "MiB", GAUGE, NULL, MEMORY_USED),
};

static const gpusonde_watch watches[] = {
    {.size = sizeof(gpusonde_watch),
     .name = "hot",
     .kind = GPUSONDE_WATCH_ABOVE,
     .output = "temperature",
     .enabled = 1,
     .warning = "80",
     .critical = "90",
     .action = "Cool it."},
    {.size = sizeof(gpusonde_watch),
     .name = "fault",
     .kind = GPUSONDE_WATCH_REPORTED,
     .enabled = 1,
     .action = "Reseat it."},
};

static const gpusonde_template templates[] = {
    {.size = sizeof(gpusonde_template),
     .id = "acme.list",
     .words = "acme-smi",
     .flags = GPUSONDE_TEMPLATE_MAY_HANG,
     .hang_domain = "acme"},
    {.size = sizeof(gpusonde_template),
     .id = "acme.burn",
     .words = "acme-burn",
     .flags = GPUSONDE_TEMPLATE_ACTIVE},
};

static gpusonde_cell text(const char* words) {
  const gpusonde_cell cell = {sizeof cell,
                              strcmp(words, "-") == 0 ? GPUSONDE_CELL_ABSENT : GPUSONDE_CELL_TEXT,
                              0,
                              {words, strlen(words)}};
  return cell;
}

static gpusonde_cell number(double value) {
  const gpusonde_cell cell = {sizeof cell, GPUSONDE_CELL_NUMBER, value, {NULL, 0}};
  return cell;
}

static void read_device(const gpusonde_step* step, const char* line) {
  char id[64];
  char parent[64];
  char model[64];
  double values[4];
  if (sscanf(line, "device %63s %63s %63s %lf %lf %lf %lf", id, parent, model, &values[0],
             &values[1], &values[2], &values[3]) == 7) {
    const gpusonde_cell cells[] = {text(parent),      text(model),       number(values[0]),
                                   number(values[1]), number(values[2]), number(values[3])};
    step->record(step, id, NULL, NULL, cells, 6);
  } else if (sscanf(line, "lost %63s", id) == 1) {
    const gpusonde_finding lost = {.size = sizeof lost,
                                   .watch = "fault",
                                   .instance = id,
                                   .level = GPUSONDE_LEVEL_CRITICAL,
                                   .message = "It is lost",
                                   .flags = GPUSONDE_IS_GONE};
    step->finding(step, &lost);
  }
}

static void read_process(const gpusonde_step* step, const char* line) {
  char id[64];
  char device[64];
  char user[64];
  double memory = 0;
  if (sscanf(line, "process %63s %63s %63s %lf", id, device, user, &memory) != 4) return;
  const gpusonde_cell cells[] = {text(device), text(user), number(memory)};
  step->record(step, id, NULL, NULL, cells, 3);
}

static void read_lines(const gpusonde_step* step, void (*take)(const gpusonde_step*, const char*)) {
  const gpusonde_reply* reply = step->ask(step, "acme.list", "", 0);
  if (reply == NULL) return;
  if (reply->status != GPUSONDE_REPLY_DONE || reply->exit_code != 0) {
    step->fail(step, GPUSONDE_OUTCOME_FAILED, "acme-down", "acme-smi failed. Start it.");
    return;
  }
  char line[256];
  size_t length = 0;
  for (size_t i = 0; i < reply->out.length; ++i) {
    if (reply->out.data[i] == '\n') {
      line[length] = '\0';
      take(step, line);
      length = 0;
    } else if (length + 1 < sizeof line) {
      line[length++] = reply->out.data[i];
    }
  }
}

static void list_devices(const gpusonde_step* step) {
  read_lines(step, read_device);
}

static void list_processes(const gpusonde_step* step) {
  read_lines(step, read_process);
}

static void try_to_burn(const gpusonde_step* step) {
  step->ask(step, "acme.burn", "", 0);
}

static const gpusonde_collector collectors[] = {
    {.size = sizeof(gpusonde_collector),
     .name = "acme",
     .noun = "GPU",
     .outputs = device_outputs,
     .output_count = 6,
     .watches = watches,
     .watch_count = 2,
     .templates = templates,
     .template_count = 2,
     .step = list_devices,
     .subject = GPUSONDE_SUBJECT_GPU,
     .flags = GPUSONDE_LISTS_DEVICES | GPUSONDE_IS_DEFAULT,
     .vendor = "acme",
     .selector = "ACME_DEVICES"},
    {.size = sizeof(gpusonde_collector),
     .name = "acme-jobs",
     .noun = "job",
     .outputs = process_outputs,
     .output_count = 3,
     .templates = templates,
     .template_count = 2,
     .step = list_processes,
     .subject = GPUSONDE_SUBJECT_PROCESS,
     .flags = GPUSONDE_IS_DEFAULT_IN_VIEWS,
     .vendor = "acme"},
    {.size = sizeof(gpusonde_collector),
     .name = "acme-burner",
     .templates = templates,
     .template_count = 2,
     .step = try_to_burn,
     .subject = GPUSONDE_SUBJECT_OTHER},
};

const gpusonde_plugin* gpusonde_plugin_entry(void) {
  static const gpusonde_plugin plugin = {sizeof plugin, GPUSONDE_ABI_VERSION, collectors, 3};
  return &plugin;
}
