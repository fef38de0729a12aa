/* vault_host SETTINGS KEY PASSPHRASE PASSWORD: gives a probe the secrets in those files, prints one
 * result, and copies all its writable memory into the files "opened" and "closed" at those times.
 */
#define _DEFAULT_SOURCE
#include <fcntl.h>
#include <gpusonde/probe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kSecrets = 3, kLongest = 8192 };

static void copy_memory(const char* path) {
  const int memory = open("/proc/self/mem", O_RDONLY);
  const int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  FILE* maps = fopen("/proc/self/maps", "r");
  static char line[512];
  static char page[4096];
  while (fgets(line, sizeof line, maps) != NULL) {
    char* rest = NULL;
    off_t at = (off_t)strtoull(line, &rest, 16);
    const off_t end = (off_t)strtoull(rest + 1, &rest, 16);
    for (; rest[2] == 'w' && at < end; at += (off_t)sizeof page) {
      if (pread(memory, page, sizeof page, at) > 0 && write(copy, page, sizeof page) < 0) abort();
    }
  }
  explicit_bzero(page, sizeof page);
  (void)fclose(maps);
  close(copy);
  close(memory);
}

int main(int argc, char** argv) {
  static char secrets[kSecrets][kLongest];
  if (argc != 2 + kSecrets) return 2;
  for (int i = 0; i < kSecrets; ++i) {
    const int file = open(argv[2 + i], O_RDONLY);
    if (read(file, secrets[i], kLongest - 1) < 0) return 2;
    close(file);
  }
  const gpusonde_probe_options options = {.size = sizeof options,
                                          .private_key = *secrets[0] ? secrets[0] : NULL,
                                          .passphrase = secrets[1],
                                          .password = *secrets[2] ? secrets[2] : NULL};
  char* error = NULL;
  gpusonde_probe* probe = gpusonde_probe_open_with(argv[1], &options, &error);
  explicit_bzero(secrets, sizeof secrets);
  copy_memory("opened");
  char* result = probe == NULL ? error : gpusonde_probe_run(probe, NULL);
  puts(result);
  gpusonde_free(result);
  gpusonde_probe_close(probe);
  copy_memory("closed");
  return 0;
}
