/* The plugin ABI: how a loadable module offers collectors to gpusonde.
 *
 * A module exports one function, gpusonde_plugin_entry(), which returns its manifests. In each run
 * the host calls a collector's step() with the replies so far. A step either asks for more
 * replies, or gives its records and findings, which ends the collector's run.
 *
 * Rules:
 *  - A step does no I/O and keeps nothing between calls. What must last goes in the memo. Steps of
 *    different probes may run at the same time on different threads.
 *  - What the host hands over is valid until the step returns. The host copies what it is given.
 *    Manifests must live as long as the module.
 *  - No exception may leave a step.
 *  - Every struct starts with its own size, and only ever grows at the end. A field beyond `size`
 *    reads as zero. Set `size` to sizeof the struct.
 */
#ifndef GPUSONDE_COLLECTOR_H
#define GPUSONDE_COLLECTOR_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSONDE_ABI_VERSION 1

/* The instance of a finding that concerns the whole target. */
#define GPUSONDE_HOST_INSTANCE "host"

/* A device with no more utilization than this is idle. */
#define GPUSONDE_IDLE_PERCENT 2

typedef enum gpusonde_level {
  GPUSONDE_LEVEL_OK = 0,
  GPUSONDE_LEVEL_WARNING = 1,
  GPUSONDE_LEVEL_CRITICAL = 2,
  GPUSONDE_LEVEL_UNKNOWN = 3
} gpusonde_level;

/* ---- The manifest ---- */

typedef enum gpusonde_output_kind {
  GPUSONDE_OUTPUT_GAUGE = 0,   /* A number that goes up and down. */
  GPUSONDE_OUTPUT_COUNTER = 1, /* A number that only rises, until a restart. */
  GPUSONDE_OUTPUT_STATE = 2,   /* One of a few words. */
  GPUSONDE_OUTPUT_INFO = 3     /* A text or number that describes the instance. */
} gpusonde_output_kind;

/* What an output means to the views, the history and `free`, whatever its name. A reading has to be
 * in the unit that is given here. */
typedef enum gpusonde_role {
  GPUSONDE_ROLE_NONE = 0,
  /* The instance of the device that the record belongs to. A device with one is a partition. */
  GPUSONDE_ROLE_PARENT = 1,
  /* Names of a device, from any collector's record with its instance. */
  GPUSONDE_ROLE_INDEX = 2,
  GPUSONDE_ROLE_MODEL = 3,
  GPUSONDE_ROLE_SERIAL = 4,
  GPUSONDE_ROLE_ADDRESS = 5,
  GPUSONDE_ROLE_FIRMWARE = 6,
  GPUSONDE_ROLE_DRIVER = 7, /* In the record "host", it holds for all devices of the vendor. */
  /* Readings of a device. The two of memory also give the space of a disk, and in the record
   * "host" the RAM. */
  GPUSONDE_ROLE_UTILIZATION = 8,         /* % */
  GPUSONDE_ROLE_MEMORY_USED = 9,         /* MiB; also of a process. */
  GPUSONDE_ROLE_MEMORY_TOTAL = 10,       /* MiB */
  GPUSONDE_ROLE_TEMPERATURE = 11,        /* °C */
  GPUSONDE_ROLE_POWER = 12,              /* W */
  GPUSONDE_ROLE_MEMORY_TEMPERATURE = 13, /* °C */
  GPUSONDE_ROLE_CLOCK = 14,              /* MHz */
  GPUSONDE_ROLE_FAN = 15,                /* % */
  GPUSONDE_ROLE_ACCESS = 16, /* "prohibited" if no job may start, "exclusive..." if one. */
  /* Of a process. */
  GPUSONDE_ROLE_USER = 17,
  GPUSONDE_ROLE_PROGRAM = 18,
  GPUSONDE_ROLE_AGE = 19, /* s */
  GPUSONDE_ROLE_JOB = 20,
  GPUSONDE_ROLE_POD = 21,
  GPUSONDE_ROLE_CONTAINER = 22,
  /* For active tests. One fails if this count of logged faults rises, on a record of any kind. */
  GPUSONDE_ROLE_FAULT_COUNT = 23,
  GPUSONDE_ROLE_SPARE_ROWS = 24, /* The word "none" if a device cannot repair more of its memory. */
  GPUSONDE_ROLE_SLOT_GENERATION = 25, /* The highest of PCIe that a device and its slot have. */
  /* "host" or "partitions", if the device shares its memory with those. Their use then shows in its
   * readings, so used memory does not make it busy. */
  GPUSONDE_ROLE_MEMORY_SHARING = 26,
  GPUSONDE_ROLE_SHARE = 27,     /* %: how much of its card a partition is, for the accounts. */
  GPUSONDE_ROLE_PARTITION = 28, /* Of a process: the partition of its parent that it holds. */
  /* What stands for a device in the collector's `selector`, if its instance does not. */
  GPUSONDE_ROLE_SELECTED_AS = 29,
  /* Settings of a device, which should be alike in a fleet. */
  GPUSONDE_ROLE_POWER_LIMIT = 30, /* W */
  GPUSONDE_ROLE_ECC_MODE = 31,    /* "enabled" or "disabled" */
  GPUSONDE_ROLE_LINK_COUNT = 32   /* Not needed if a collector has a record for each link. */
} gpusonde_role;

/* For the flags of an output. */
enum {
  /* It is in a brief scrape, as is every reading with a role. */
  GPUSONDE_OUTPUT_IS_ESSENTIAL = 1,
  /* A state that is "active" while the device is slowed. Its label says by what. */
  GPUSONDE_OUTPUT_TELLS_SLOWDOWN = 2
};

typedef struct gpusonde_output {
  size_t size;
  const char* name;
  const char* label;
  const char* unit; /* NULL for none. Metrics convert %, MiB, B, °C, W, s, MHz, GB/s and Gb/s. */
  gpusonde_output_kind kind;
  const char* brief; /* Up to 10 characters, for perfdata and table heads. NULL leaves it out. */
  const char* note;
  gpusonde_role role;
  unsigned flags;
} gpusonde_output;

typedef enum gpusonde_watch_kind {
  GPUSONDE_WATCH_ABOVE = 0,
  GPUSONDE_WATCH_BELOW = 1,
  GPUSONDE_WATCH_AVOID = 2,    /* The output is in a state to avoid. */
  GPUSONDE_WATCH_ROSE = 3,     /* A counter rose by more than the threshold since the last run. */
  GPUSONDE_WATCH_EXPECTED = 4, /* Instances that the user named or counted are absent. */
  GPUSONDE_WATCH_REPORTED = 5  /* The collector judges, through findings. */
} gpusonde_watch_kind;

/* For the flags of a watch or a finding. */
enum {
  /* Its action is to drain or reboot the whole host, so no card there is free. On a finding, it
   * counts only with an action of its own. */
  GPUSONDE_DRAINS_HOST = 1,
  GPUSONDE_IS_ABOUT_USE = 2, /* A watch on how a device is used. It makes no device sick. */
  GPUSONDE_IS_GONE = 4,      /* A finding that its instance is lost or has vanished. */
  /* With IS_GONE: the instance only stands in for the device's own, which is not known. */
  GPUSONDE_IS_UNIDENTIFIED = 8,
  GPUSONDE_RESTS_ON_PAST = 16, /* A watch whose alerts can stand until `forget` accepts a change. */
  /* A watch that full load can raise on a good device. During an active test nobody is told of it,
   * and only a critical alert fails the test. */
  GPUSONDE_FOLLOWS_LOAD = 32,
  GPUSONDE_IS_ABOUT_SETTING = 64 /* A watch that finds no bad hardware, and so fails no test. */
};

typedef struct gpusonde_watch {
  size_t size;
  /* Unique among all collectors, but two vendors may each have a watch of one name and kind. The
   * user's settings then apply to both. */
  const char* name;
  const char* title;
  gpusonde_watch_kind kind;
  const char* output; /* NULL for a reported watch. */
  int enabled;
  /* Defaults, written as the settings of the same names are. NULL for none. */
  const char* warning;
  const char* critical;
  const char* avoid;
  gpusonde_level level; /* What an avoid or expected watch raises. */
  unsigned runs;        /* Runs in a row before it is raised; 0 or 1 is at once. */
  const char* action;   /* What the operator should do. */
  const char* meaning;  /* For the manual: when it is raised, and at what level. */
  const char* basis;    /* For the manual: where its threshold comes from. */
  /* Watches, separated by commas, whose alerts on the same instance have the same cause. They fold
   * under the gravest, and among equals under the one that explains the others. */
  const char* explains;
  uint64_t flags;
} gpusonde_watch;

/* Users write it as collector:COLLECTOR:NAME. */
typedef struct gpusonde_setting {
  size_t size;
  const char* name;
  const char* type; /* "boolean", "count", "number", "seconds" or "text". */
  const char* fallback;
  const char* help;
} gpusonde_setting;

enum {
  /* `words` are paths (globs allowed). Each line of the reply is PATH:LINE. */
  GPUSONDE_TEMPLATE_FILES = 1,
  /* It can block in a driver. Such requests are sent after the others, one in each round trip, and
   * not at all while an earlier one is stuck. */
  GPUSONDE_TEMPLATE_MAY_HANG = 2,
  /* It can reveal secrets, so a forced command allows it only on request. */
  GPUSONDE_TEMPLATE_SENSITIVE = 4,
  /* It loads or changes the target. A probe only reads, so it never runs such a template, and no
   * forced command allows one. */
  GPUSONDE_TEMPLATE_ACTIVE = 8
};

/* One thing that may be run or read on a target. An installed forced command knows a template by
 * its id, so give a changed template a new id. */
typedef struct gpusonde_template {
  size_t size;
  const char* id;
  /* A program and its options, separated by spaces. Up to four of {digits}, {fields} and {segment}
   * stand for the arguments of a request. */
  const char* words;
  const char* filter; /* Basic regular expressions, separated by spaces; other lines are dropped. */
  const char* search; /* Directories, separated by colons, to try after the login's PATH. */
  unsigned flags;
  unsigned last_lines; /* Unless it is 0, only this many lines from the end are sent. */
  const char* if_slow; /* What the operator can do if its program is slow. NULL for nothing. */
  /* With MAY_HANG: what it can block in, such as "lustre". A stuck process holds up only the
   * requests of its own domain. NULL is a domain too, which NVIDIA's driver has. */
  const char* hang_domain;
} gpusonde_template;

/* ---- A step ---- */

typedef enum gpusonde_reply_status {
  GPUSONDE_REPLY_DONE = 0,     /* It ran to its end: see exit_code. */
  GPUSONDE_REPLY_HUNG = 1,     /* It did not end by the deadline, or an earlier one is stuck. */
  GPUSONDE_REPLY_REFUSED = 2,  /* The target's forced command does not allow it. */
  GPUSONDE_REPLY_TOO_LONG = 3, /* It printed more than the limit. */
  GPUSONDE_REPLY_NOT_RUN = 4   /* The run ended before its turn, or had too little time left. */
} gpusonde_reply_status;

/* For ask_with(). All but the first apply only to a template that may hang. Those requests go out
 * in the order FIRST, OVERDUE, without either, LAST; and otherwise in that of their collectors. */
enum {
  GPUSONDE_ASK_PEEK = 1,  /* Give the reply if it has come for any collector, and queue nothing. */
  GPUSONDE_ASK_FIRST = 2, /* The readings that matter most. */
  GPUSONDE_ASK_OVERDUE = 4,   /* Occasional work for which earlier runs had no time. */
  GPUSONDE_ASK_LAST = 8,      /* Work that a later run can do as well. */
  GPUSONDE_ASK_IF_QUICK = 16, /* Do not run it on a host that is short of time. */
  /* Kill it after a third of the run, or longer on a slow host, so that there is time to ask
   * something else. Its status is then HUNG. */
  GPUSONDE_ASK_BRIEFLY = 32,
  GPUSONDE_ASK_SOON = 64 /* Routine work whose turn has come. It goes after OVERDUE. */
};

/* Bytes from a target: any encoding, and not terminated. */
typedef struct gpusonde_bytes {
  const char* data;
  size_t length;
} gpusonde_bytes;

typedef struct gpusonde_reply {
  size_t size;
  gpusonde_reply_status status;
  int exit_code;
  gpusonde_bytes out;
  gpusonde_bytes err; /* Unless the status is DONE, the host's explanation. */
} gpusonde_reply;

typedef enum gpusonde_outcome {
  GPUSONDE_OUTCOME_OK = 0,
  GPUSONDE_OUTCOME_MISCONFIGURED = 1,
  GPUSONDE_OUTCOME_UNREACHABLE = 2,
  GPUSONDE_OUTCOME_FAILED = 3,
  GPUSONDE_OUTCOME_SKIPPED = 4
} gpusonde_outcome;

/* The verdict of a reported watch on one instance. Where there is none, a run whose outcome is ok
 * clears the alert and any other run leaves it as it was. Level OK clears it in any run; level
 * UNKNOWN leaves it as it was in any run, for every instance if `instance` is NULL. */
typedef struct gpusonde_finding {
  size_t size;
  const char* watch;
  const char* instance;
  gpusonde_level level;
  const char* message;
  const char* action; /* NULL for the watch's own. */
  /* Alerts with one cause fold under the gravest. For an instance that is gone, give its name. */
  const char* cause;
  unsigned runs;     /* Runs in a row that this finding needs, if more than its watch does. */
  unsigned reserved; /* Zero. Without it `size` would count padding, where a later field goes. */
  uint64_t flags;
} gpusonde_finding;

typedef enum gpusonde_remark {
  GPUSONDE_REMARK_NOTE = 0,    /* Shown, and changes nothing. */
  GPUSONDE_REMARK_PARTIAL = 1, /* A note that instances may be hidden, so absence proves nothing. */
  GPUSONDE_REMARK_PROBLEM = 2, /* As PARTIAL, and the status is at least unknown. */
  /* From a collector that lists GPUs and fails: the target has none of its vendor's. Unless it has
   * no other vendor's either, all collectors of that vendor are then skipped in silence. */
  GPUSONDE_REMARK_NO_DEVICES = 3
} gpusonde_remark;

typedef enum gpusonde_cell_kind {
  GPUSONDE_CELL_ABSENT = 0, /* The instance does not serve it. Never give zero instead. */
  GPUSONDE_CELL_UNREADABLE = 1,
  GPUSONDE_CELL_NUMBER = 2,
  GPUSONDE_CELL_TEXT = 3
} gpusonde_cell_kind;

typedef struct gpusonde_cell {
  size_t size;
  gpusonde_cell_kind kind;
  double number;
  gpusonde_bytes text;
} gpusonde_cell;

typedef enum gpusonde_fact_role {
  GPUSONDE_FACT_IDENTITY = 0, /* Another name of the instance, such as its serial number. */
  GPUSONDE_FACT_USE = 1       /* Something that depends on it, such as a job. */
} gpusonde_fact_role;

typedef struct gpusonde_step gpusonde_step;
struct gpusonde_step {
  size_t size;
  void* host; /* The host's own. */

  int64_t time; /* Seconds since 1970. */
  const char* boot_id;
  double uptime_seconds; /* Negative if the target does not tell. */
  const char* memo;      /* Empty at first. */
  unsigned memo_version; /* The manifest's memo_version when the memo was written. */

  /* Its own by name, or another collector's as COLLECTOR:NAME. */
  const char* (*setting)(const gpusonde_step*, const char* name);
  int (*watch_enabled)(const gpusonde_step*, const char* watch);

  /* Returns the reply if it has come. Otherwise returns NULL and queues the request: the step
   * should then return, and is called again when all that it queued is answered. `arguments` are
   * separated by spaces. Another `attempt` number runs the same request anew. */
  const gpusonde_reply* (*ask)(const gpusonde_step*, const char* template_id, const char* arguments,
                               unsigned attempt);

  /* The records of a collector that has ended in this run. Instance n, or NULL past the last. */
  const char* (*needed_instance)(const gpusonde_step*, const char* collector, size_t n);
  const gpusonde_cell* (*needed_cell)(const gpusonde_step*, const char* collector, size_t n,
                                      const char* output);

  /* The calls below count only in a step that queued no request. */

  /* `cells` has one entry for each output, in the manifest's order. `label` names the instance to
   * people ("GPU 3"), and `key` is a short lasting name for it ("5e4c0d3a"); either may be NULL. */
  void (*record)(const gpusonde_step*, const char* instance, const char* label, const char* key,
                 const gpusonde_cell* cells, size_t cell_count);
  void (*finding)(const gpusonde_step*, const gpusonde_finding*);
  void (*remark)(const gpusonde_step*, gpusonde_remark, const char* text);
  void (*keep_memo)(const gpusonde_step*, const char* memo); /* UTF-8. Unchanged if not called. */
  /* The outcome is ok unless this is called. The last sentence of the message is the advice.
   * SKIPPED with the reason "no-devices" is not shown as "not checked". */
  void (*fail)(const gpusonde_step*, gpusonde_outcome, const char* reason, const char* message);

  /* Returns 1 if that collector has ended, or is not in this probe. Otherwise the step should
   * return, as after ask(). Unlike `needs`, it lets a step send its own requests first. */
  int (*wait_for)(const gpusonde_step*, const char* collector);
  /* Goes into every alert on the instance, from any collector: under `name` in JSON, and as
   * "LABEL VALUE" in the message unless `label` is empty: in the brackets that begin with the
   * instance, or else at the end. The instance needs no record. */
  void (*fact)(const gpusonde_step*, const char* instance, gpusonde_fact_role, const char* name,
               const char* label, const char* value);

  /* As ask(), with GPUSONDE_ASK_ flags. */
  const gpusonde_reply* (*ask_with)(const gpusonde_step*, const char* template_id,
                                    const char* arguments, unsigned attempt, unsigned flags);
  /* Returns 1 if that collector is in this probe and due in this run. */
  int (*takes_part)(const gpusonde_step*, const char* collector);
  /* As remark(), for something that could not be checked on one card, which is then not free. It
   * casts no doubt on the others. */
  void (*doubt)(const gpusonde_step*, gpusonde_remark, const char* instance, const char* text);

  /* Spares a step the work on what has not changed. Call it when all that is left of the step
   * depends only on the memo and on `inputs`: not on the time, on another collector's records or on
   * further replies. It returns 1 if both are as they were in the last run, whose records, findings
   * and remarks then count again; the step should return. Not every host has a last run. */
  int (*repeats)(const gpusonde_step*, const gpusonde_bytes* inputs, size_t input_count);
  /* As keep_memo(), for a change whose loss would do no harm, such as the time of the run. A server
   * stores it later, and repeats() takes it for no change. It may follow a repeat. */
  void (*refresh_memo)(const gpusonde_step*, const char* memo);
};

/* What the records of a collector are about. */
typedef enum gpusonde_subject {
  /* The noun "GPU" then stands for GPU, the output "gpu" has the role PARENT, and a finding whose
   * cause is its own instance IS_GONE. */
  GPUSONDE_SUBJECT_UNSTATED = 0,
  GPUSONDE_SUBJECT_OTHER = 1,
  GPUSONDE_SUBJECT_HOST = 2,
  GPUSONDE_SUBJECT_GPU = 3, /* Its instances must differ from those of every other device. */
  GPUSONDE_SUBJECT_PARTITION = 4,
  GPUSONDE_SUBJECT_LINK = 5,
  GPUSONDE_SUBJECT_PORT = 6,
  GPUSONDE_SUBJECT_PROCESS = 7, /* Each holds the device that is its parent. */
  GPUSONDE_SUBJECT_DISK = 8
} gpusonde_subject;

/* For the flags of a collector. */
enum {
  /* Its records say which devices the host has. The host remembers those that are then lost. */
  GPUSONDE_LISTS_DEVICES = 1,
  /* It runs unless the user names others. No device of its vendor is free while it fails. */
  GPUSONDE_IS_DEFAULT = 2,
  GPUSONDE_IS_DEFAULT_IN_VIEWS = 4,  /* Likewise, but only in the views and the server. */
  GPUSONDE_IS_DEFAULT_IN_SERVER = 8, /* The server runs it unless the user names others. */
  /* It tells of the host around the devices. They stay free while it fails, and a configuration
   * that names only such collectors looks for no devices. */
  GPUSONDE_IS_ABOUT_HOST = 16,
  /* With LISTS_DEVICES: a job can use one of them, and no other device. */
  GPUSONDE_ONE_PER_JOB = 32,
  /* A site may have had its own use for this collector's names. It is left out if a plugin that
   * loads later has its name, and so is a watch whose name that plugin or the user has. */
  GPUSONDE_GIVES_WAY = 64
};

typedef struct gpusonde_collector {
  size_t size;
  const char* name;
  const char* title;
  const char* noun; /* What one instance is called: "port". */
  unsigned memo_version;
  const char* needs; /* Collectors, separated by commas, that run first. NULL for none. */
  const gpusonde_output* outputs;
  size_t output_count;
  const gpusonde_watch* watches;
  size_t watch_count;
  const gpusonde_setting* settings;
  size_t setting_count;
  const gpusonde_template* templates;
  size_t template_count;
  void (*step)(const gpusonde_step*);
  /* Optional: drop one instance from the memo, through keep_memo(). Returns whether it was there.
   * An empty instance stands for all: the memo is then dropped, unless this returns 1. */
  int (*forget)(const gpusonde_step*, const char* instance);
  gpusonde_subject subject;
  unsigned flags;
  /* Such as "nvidia". Its alerts on the host keep that vendor's devices from being free. NULL for a
   * collector that is not about one vendor's devices. */
  const char* vendor;
  /* With LISTS_DEVICES: the environment variable that gives a job its devices, by instance. */
  const char* selector;
  /* The default of the setting collector:NAME:interval. 0 is every run. */
  uint64_t interval_seconds;
} gpusonde_collector;

typedef struct gpusonde_plugin {
  size_t size;
  unsigned abi_version; /* GPUSONDE_ABI_VERSION */
  const gpusonde_collector* collectors;
  size_t collector_count;
} gpusonde_plugin;

__attribute__((visibility("default"))) const gpusonde_plugin* gpusonde_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
