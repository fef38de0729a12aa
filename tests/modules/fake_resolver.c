/* Preloaded in place of a name server, so that no test asks a real one. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

__attribute__((visibility("default"))) int getaddrinfo(const char* name, const char* service,
                                                       const struct addrinfo* hints,
                                                       struct addrinfo** found) {
  union {
    void* symbol;
    int (*function)(const char*, const char*, const struct addrinfo*, struct addrinfo**);
  } real = {dlsym(RTLD_NEXT, "getaddrinfo")};
  if ((hints->ai_flags & AI_NUMERICHOST) != 0) return real.function(name, service, hints, found);
  if (strcmp(name, "silent.test") == 0) sleep(600);
  if (strcmp(name, "both.test") != 0) return EAI_NONAME;
  const int error = real.function("::1", service, hints, found);
  return real.function("127.0.0.1", service, hints, error == 0 ? &(*found)->ai_next : found);
}
