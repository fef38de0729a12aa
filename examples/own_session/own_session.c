/* A monitoring host with its own libssh session and its own scheduler. gpusonde tells it which
 * commands to run, and judges their output.
 *
 *   cc own_session.c $(pkg-config --cflags --libs gpusonde libssh) -o own_session
 *   ./own_session HOST RUNS SECONDS [SSH_CONFIG]
 */
#define _POSIX_C_SOURCE 200809L
#include <gpusonde/probe.h>
#include <libssh/libssh.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct target {
  const char* host;
  const char* ssh_config; /* NULL for the user's. */
  ssh_session session;    /* NULL until the first command, and after a failure. */
};

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Ends the command, and drops the session so that the next command logs in again. */
static void give_up(struct target* target, gpusonde_command* command, gpusonde_command_failure why,
                    const char* message) {
  gpusonde_command_fail(command, why, message);
  ssh_free(target->session);
  target->session = NULL;
}

/* Returns 0 if it has had to end the command. */
static int log_in(struct target* target, gpusonde_command* command) {
  const long seconds = 10;
  ssh_session session = target->session = ssh_new();
  ssh_options_set(session, SSH_OPTIONS_HOST, target->host);
  ssh_options_parse_config(session, target->ssh_config);
  ssh_options_set(session, SSH_OPTIONS_TIMEOUT, &seconds);
  if (ssh_connect(session) != SSH_OK) {
    give_up(target, command, GPUSONDE_COMMAND_UNREACHABLE, ssh_get_error(session));
  } else if (ssh_session_is_known_server(session) != SSH_KNOWN_HOSTS_OK) {
    give_up(target, command, GPUSONDE_COMMAND_NO_LOGIN, "the host key is not in known_hosts");
  } else if (ssh_userauth_publickey_auto(session, NULL, NULL) != SSH_AUTH_SUCCESS) {
    give_up(target, command, GPUSONDE_COMMAND_NO_LOGIN, "no key was accepted");
  }
  return target->session != NULL;
}

/* Returns 1 at the end of both streams, and 0 if the time is up or no more is wanted. */
static int pass_on_output(ssh_channel channel, gpusonde_command* command, double deadline) {
  char bytes[4096];
  while (now() < deadline) {
    const int out = ssh_channel_read_timeout(channel, bytes, sizeof bytes, 0, 100);
    if (out < 0 && out != SSH_AGAIN) return 0;
    if (!gpusonde_command_output(command, 0, bytes, out < 0 ? 0 : (size_t)out)) return 0;
    const int err = ssh_channel_read_nonblocking(channel, bytes, sizeof bytes, 1);
    if (err > 0) gpusonde_command_output(command, 1, bytes, (size_t)err);
    if (ssh_channel_is_eof(channel)) return 1;
  }
  return 0;
}

/* What gpusonde calls for each command. */
static void run_command(void* user, gpusonde_command* command, const char* line, double timeout) {
  struct target* target = user;
  const double deadline = now() + timeout;
  if (target->session == NULL && !log_in(target, command)) return;
  ssh_channel channel = ssh_channel_new(target->session);
  if (ssh_channel_open_session(channel) != SSH_OK ||
      ssh_channel_request_exec(channel, line) != SSH_OK) {
    give_up(target, command, GPUSONDE_COMMAND_UNREACHABLE, ssh_get_error(target->session));
  } else if (pass_on_output(channel, command, deadline)) {
    gpusonde_command_exit(command, ssh_channel_get_exit_status(channel));
    ssh_channel_free(channel);
  } else {
    ssh_channel_request_send_signal(channel, "KILL");
    /* A cut network looks like a hang, except that the server opens no further channel. */
    const int has_hung =
        now() >= deadline && ssh_channel_open_session(ssh_channel_new(target->session)) == SSH_OK;
    give_up(target, command, has_hung ? GPUSONDE_COMMAND_TIMED_OUT : GPUSONDE_COMMAND_UNREACHABLE,
            ssh_get_error(target->session));
  }
}

int main(int argc, char** argv) {
  if (argc < 4) {
    puts("Usage: own_session HOST RUNS SECONDS [SSH_CONFIG]");
    return 2;
  }
  struct target target = {argv[1], argc > 4 ? argv[4] : NULL, NULL};
  const gpusonde_probe_options options = {
      .size = sizeof options, .run_command = run_command, .user = &target};
  char settings[300];
  (void)snprintf(settings, sizeof settings, "{\"host\": \"%.255s\", \"collectors\": \"gpus\"}",
                 target.host);

  char* error = NULL;
  gpusonde_probe* probe = gpusonde_probe_open_with(settings, &options, &error);
  for (long runs = strtol(argv[2], NULL, 10); error == NULL && runs > 0; --runs) {
    char* result = gpusonde_probe_run(probe, &error);
    if (result != NULL) puts(result);
    (void)fflush(stdout);
    gpusonde_free(result);
    if (runs > 1) sleep((unsigned)strtoul(argv[3], NULL, 10));
  }
  const int failed = error != NULL;
  if (failed) puts(error);
  gpusonde_free(error);
  gpusonde_probe_close(probe);
  ssh_free(target.session);
  return failed;
}
