/* The store ABI: how a loadable module takes the records of `gpusonde serve` to a file or a
 * database.
 *
 * A module exports one function, gpusonde_store_entry(). For each [[store]] that names it, the
 * server calls open(), then write() with one batch after another, and at last close().
 *
 * Rules:
 *  - open() only checks its settings and must not block. It is also called to check a
 *    configuration, and on a reload while the earlier instance is still open.
 *  - write() has a thread of its own and may block. No run waits for it. Different instances may
 *    write at the same time.
 *  - What the server hands over is valid until the call returns. All text is one line of printable
 *    UTF-8, but a target may have chosen it: quote it.
 *  - No exception may leave a call.
 *  - Structs grow as those of collector.h do, so arrays of them are given as arrays of pointers.
 */
#ifndef GPUSONDE_STORE_H
#define GPUSONDE_STORE_H

#include <gpusonde/collector.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GPUSONDE_STORE_ABI_VERSION 1

typedef struct gpusonde_store_record {
  size_t size;
  const char* instance;
  const gpusonde_cell* const* cells; /* One for each output. */
} gpusonde_store_record;

/* What one collector saw on one host in one run. */
typedef struct gpusonde_store_sample {
  size_t size;
  int64_t time; /* Seconds since 1970. */
  const char* host;
  const char* const* labels; /* The host's: a name, its value, the next name, and so on to NULL. */
  const char* collector;
  const gpusonde_output* const*
      outputs; /* With the rates, if the collector has them on this host. */
  size_t output_count;
  const gpusonde_store_record* const* records;
  size_t record_count;
} gpusonde_store_sample;

typedef struct gpusonde_store_call gpusonde_store_call;
struct gpusonde_store_call {
  size_t size;
  void* host; /* The server's own. */
  /* The value or the fallback of a declared setting. One of the type "file" is a whole path. */
  const char* (*setting)(const gpusonde_store_call*, const char* name);
  /* Says why the call fails, and what to do. It goes into the log, so it must hold no secret. */
  void (*explain)(const gpusonde_store_call*, const char* message);
};

typedef enum gpusonde_store_outcome {
  GPUSONDE_STORE_WRITTEN = 0,
  GPUSONDE_STORE_RETRY = 1,   /* The same samples come again after a pause, perhaps with more. */
  GPUSONDE_STORE_REJECTED = 2 /* They can never be written, and count as dropped. */
} gpusonde_store_outcome;

typedef struct gpusonde_store {
  size_t size;
  unsigned abi_version; /* GPUSONDE_STORE_ABI_VERSION */
  /* Each has the type "text", "count" or "file". One without a fallback must be given. */
  const gpusonde_setting* settings;
  size_t setting_count;
  /* Returns the instance, or NULL to refuse the settings. */
  void* (*open)(const gpusonde_store_call*);
  gpusonde_store_outcome (*write)(void* instance, const gpusonde_store_call*,
                                  const gpusonde_store_sample* const* samples, size_t sample_count);
  void (*close)(void* instance);
} gpusonde_store;

__attribute__((visibility("default"))) const gpusonde_store* gpusonde_store_entry(void);

#ifdef __cplusplus
}
#endif

#endif
