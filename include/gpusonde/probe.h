/* The C API, for a monitoring host that has its own scheduler. Link with -lgpusonde.
 *
 * Rules:
 *  - All text is UTF-8. Release every string that a function returns, and every error, with
 *    gpusonde_free().
 *  - A function that fails returns NULL or -1 and, if `error` is not NULL, stores a message there.
 *    A target that is down or sick is a result, not a failure.
 *  - One probe is used by one thread at a time. Different probes may run on different threads.
 *  - The library never exits, prints, or changes a signal handler.
 */
#ifndef GPUSONDE_PROBE_H
#define GPUSONDE_PROBE_H

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSONDE_API __attribute__((visibility("default")))

typedef struct gpusonde_probe gpusonde_probe;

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

/* Both accept NULL. */
GPUSONDE_API void gpusonde_probe_close(gpusonde_probe* probe);
GPUSONDE_API void gpusonde_free(char* text);

#ifdef __cplusplus
}
#endif

#endif
