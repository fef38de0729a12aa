/* The C API, for a monitoring host that has its own scheduler. Link with -lgpusonde.
 *
 * Rules:
 *  - All text is UTF-8. Release every string that a function returns, and every error, with
 *    gpusonde_free().
 *  - A function that fails returns NULL or -1 and, if `error` is not NULL, stores a message there.
 *    A target that is down or sick is a result, not a failure.
 *  - One probe is used by one thread at a time, and so is a context with all its probes. Others
 *    may run on other threads. The functions that any thread may call say so.
 *  - Callbacks come on the thread that is in gpusonde_probe_run() or gpusonde_context_process().
 *    What they are handed is valid until they return. No exception may leave them.
 *  - The library never exits, prints, or changes a signal handler.
 */
#ifndef GPUSONDE_PROBE_H
#define GPUSONDE_PROBE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSONDE_API __attribute__((visibility("default")))

typedef struct gpusonde_probe gpusonde_probe;
typedef struct gpusonde_context gpusonde_context;
typedef struct gpusonde_command gpusonde_command;

/* The release, such as "0.1.0". Do not free it. */
GPUSONDE_API const char* gpusonde_version(void);

/* The collectors with their outputs, watches and settings, as JSON. `settings_json` may be NULL;
 * only its "plugins" setting is used. */
GPUSONDE_API char* gpusonde_describe(const char* settings_json, char** error);

/* Checks the settings and reads the keys. It does not connect yet. */
GPUSONDE_API gpusonde_probe* gpusonde_probe_open(const char* settings_json, char** error);

/* One run, which returns within the "timeout" setting with the result as JSON. The connection is
 * kept for the next run, and opened again if it has been lost. */
GPUSONDE_API char* gpusonde_probe_run(gpusonde_probe* probe, char** error);

/* The probe keeps its state (run counts, learned GPUs) in memory. To carry it over a restart,
 * export it and import it into a probe opened later. A failed import changes nothing. */
GPUSONDE_API char* gpusonde_probe_export_state(const gpusonde_probe* probe, char** error);
GPUSONDE_API int gpusonde_probe_import_state(gpusonde_probe* probe, const char* state,
                                             char** error);

/* Accepts the removal of one instance, or forgets all that was learned if `instance` is NULL.
 * Returns 1 if there was something to forget, else 0. */
GPUSONDE_API int gpusonde_probe_forget(gpusonde_probe* probe, const char* instance, char** error);

/* In place of the three functions above: later runs keep the state in the file that
 * `gpusonde check` would use, under "state-dir", where `gpusonde forget` finds it. */
GPUSONDE_API void gpusonde_probe_use_state_file(gpusonde_probe* probe);

/* Any thread may call it, until the probe is closed. The run in progress soon fails, with its
 * connection dropped and the state as it was. Returns 1 if there was such a run, else 0. */
GPUSONDE_API int gpusonde_probe_cancel(gpusonde_probe* probe);

/* Both accept NULL. A run that was started ends without its callback. */
GPUSONDE_API void gpusonde_probe_close(gpusonde_probe* probe);
GPUSONDE_API void gpusonde_free(char* text);

/* ---- A host's own session and secrets ---- */

/* Runs `line` on the target as `ssh HOST LINE` would, for at most `timeout_seconds`. End each
 * command exactly once, with gpusonde_command_exit() or gpusonde_command_fail(): before returning,
 * or later from any thread. Until then it stays valid, even if the probe is closed. The callback
 * must call no other function of this library than those for commands. With
 * gpusonde_probe_start() it must not wait, or the other probes' hosts will seem slow. */
typedef void gpusonde_run_command(void* user, gpusonde_command* command, const char* line,
                                  double timeout_seconds);

/* Adds to its stdout or stderr, in pieces of any size. Returns 0 if no more is wanted, because the
 * run is cancelled or over or the output is too long; end the command then. A length of 0 only
 * asks that. */
GPUSONDE_API int gpusonde_command_output(gpusonde_command* command, int is_stderr,
                                         const char* bytes, size_t length);

/* For a signal, give 128 and its number. */
GPUSONDE_API void gpusonde_command_exit(gpusonde_command* command, int exit_code);

typedef enum gpusonde_command_failure {
  GPUSONDE_COMMAND_UNREACHABLE = 0, /* There is no session, or it was lost. */
  /* It has had all its time, on a target that still answers. That counts towards a fault. Say so
   * promptly: the run ends 2 s later, or after a quarter more of the time if that is less. */
  GPUSONDE_COMMAND_TIMED_OUT = 1,
  GPUSONDE_COMMAND_NOT_ALLOWED = 2, /* The host's own policy forbids this command. */
  GPUSONDE_COMMAND_NO_LOGIN = 3     /* The host key or the credentials were refused. */
} gpusonde_command_failure;

/* `message` goes into the result, and may be NULL. */
GPUSONDE_API void gpusonde_command_fail(gpusonde_command* command, gpusonde_command_failure why,
                                        const char* message);

/* Set `size` to sizeof the struct, and leave zero what you do not use. */
typedef struct gpusonde_probe_options {
  size_t size;
  gpusonde_context* context;
  /* With it, the library opens no connection, and the setting "host" is only a name. */
  gpusonde_run_command* run_command;
  void* user; /* For run_command. */
  /* For the library's own SSH client, in place of files. It wipes its copies of the first two
   * before the open returns, and the key that it made of them and the password at the close. */
  const char* private_key; /* The text of a key file. */
  const char* passphrase;
  const char* password;
} gpusonde_probe_options;

/* As gpusonde_probe_open(). */
GPUSONDE_API gpusonde_probe* gpusonde_probe_open_with(const char* settings_json,
                                                      const gpusonde_probe_options* options,
                                                      char** error);

/* ---- Many probes on one thread, and the log ---- */

typedef enum gpusonde_log_level {
  GPUSONDE_LOG_WARNING = 0, /* A plugin that cannot be used; a run that could not check all. */
  GPUSONDE_LOG_INFO = 1,    /* The status of each other run. */
  GPUSONDE_LOG_DEBUG = 2    /* Each step of a run. */
} gpusonde_log_level;

/* `host` is empty if it is about none. Both texts are one printable line. The callback must call no
 * function of this library. It may also come from within the other functions. */
typedef void gpusonde_log(void* user, gpusonde_log_level level, const char* host,
                          const char* message);

/* Its probes share the plugins, keys, known hosts and logins to jump hosts. The settings are their
 * defaults, and only these can name "plugins". The settings and `log` may be NULL. */
GPUSONDE_API gpusonde_context* gpusonde_context_open(const char* settings_json, gpusonde_log* log,
                                                     void* user, char** error);

/* Whenever it is readable, call gpusonde_context_process(). It covers timers too, so no timeout is
 * needed. Poll it level-triggered, and neither read nor close it. */
GPUSONDE_API int gpusonde_context_descriptor(gpusonde_context* context);

/* Does what can be done without waiting, and calls the callbacks. Returns 0. */
GPUSONDE_API int gpusonde_context_process(gpusonde_context* context, char** error);

/* Gets the result as JSON, or else NULL and the error. It may start, open and close probes, but
 * not call gpusonde_probe_run() or gpusonde_context_process(). */
typedef void gpusonde_done(void* user, gpusonde_probe* probe, const char* result,
                           const char* error);

/* Begins a run of a probe that has a context, and returns 0 at once. `done` is called once. */
GPUSONDE_API int gpusonde_probe_start(gpusonde_probe* probe, gpusonde_done* done, void* user,
                                      char** error);

/* Accepts NULL. It ends the log. What its probes need stays until they are closed too. */
GPUSONDE_API void gpusonde_context_close(gpusonde_context* context);

#ifdef __cplusplus
}
#endif

#endif
