#include "support/ssh_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/text.hpp"

namespace gpusonde::test {
namespace {

const std::string kServers = SOURCE_DIR "/build/servers";
const std::string kLibraries = kServers + "/usr/lib/" MULTIARCH;

// crypt(3) of kPassword.
constexpr const char* kPasswordHash = "$5$gpusonde$7LeLr.yZtRyIUq6HAUeybiSb.P5B90BNy3riAcYIKY3";

}  // namespace

std::string unpacked(const std::string& name) {
  for (const char* folder : {"/usr/sbin/", "/usr/bin/", "/bin/"}) {
    std::string path = kServers + folder + name;
    if (std::filesystem::exists(path)) return path;
  }
  throw std::runtime_error(name + " is not in build/servers. Run scripts/test.");
}

std::string free_port() {
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(socket.get(), generic, size) != 0 || getsockname(socket.get(), generic, &size) != 0) {
    throw std::runtime_error("There is no free port.");
  }
  return std::to_string(ntohs(address.sin_port));
}

SshServer::SshServer(const Workspace& workspace, ServerOptions options)
    : workspace_(workspace), options_(std::move(options)) {
  const Environment environment = prepare();
  // Another test may take the port first.
  for (int attempt = 0; attempt < 5; ++attempt) {
    port_ = free_port();
    process_.emplace(options_.is_dropbear ? dropbear_command() : sshd_command(), environment);
    eventually([&] {
      return process_->has_ended() ||
             count_in_log(options_.is_dropbear ? "Not backgrounding" : "Server listening") > 0;
    });
    if (!process_->has_ended()) return;
  }
  throw std::runtime_error("The server did not start: " + log());
}

// The account exists only in a passwd file of our own, with our own user id, so this works with or
// without root and touches no real account.
Environment SshServer::prepare() const {
  const std::string& name = options_.name;
  if (!workspace_.has("id")) {
    workspace_.make_key("id");
    workspace_.write(".ssh/authorized_keys", workspace_.read("id.pub"));
  }
  for (const std::string& type : options_.host_key_types) {
    workspace_.make_key(name + "/" + type,
                        type == "rsa" ? Words{"-t", type, "-b", "2048"} : Words{"-t", type});
  }
  // A root sshd insists on this empty directory.
  if (geteuid() == 0) mkdir(options_.is_openssh_10 ? "/var/empty" : "/run/sshd", 0755);
  const std::string passwd =
      fmt::format("monitor:{}:{}:{}::{}:{}\nsshd:*:65534:65534::/run/sshd:/bin/false\n",
                  kPasswordHash, geteuid(), getegid(), workspace_.path(), options_.shell);
  Environment environment{
      {"LD_LIBRARY_PATH", kLibraries + ":" + kServers + "/lib/" MULTIARCH},
      {"LD_PRELOAD", "libnss_wrapper.so"},
      {"NSS_WRAPPER_PASSWD", workspace_.write(name + "/passwd", passwd)},
      {"NSS_WRAPPER_GROUP",
       workspace_.write(name + "/group", fmt::format("monitor:x:{}:\n", getegid()))}};
  if (!options_.uses_pam) return environment;

  const std::string module =
      fmt::format("required {}/pam_wrapper/pam_matrix.so passdb={}\n", kLibraries,
                  workspace_.write(name + "/passdb", "monitor:" + kPassword + ":sshd\n"));
  workspace_.write(name + "/pam/sshd",
                   "auth " + module + "account " + module + "session " + module);
  environment["LD_PRELOAD"] += ":libpam_wrapper.so";
  environment["PAM_WRAPPER"] = "1";
  environment["PAM_WRAPPER_SERVICE_DIR"] = workspace_.path(name + "/pam");
  return environment;
}

Words SshServer::sshd_command() const {
  std::string config = fmt::format(
      "{}\nPort {}\nListenAddress {}\nPidFile none\nStrictModes no\nPermitRootLogin yes\n"
      "UsePAM {}\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nLogLevel DEBUG1\n"
      "SetEnv PATH={}:/usr/bin:/bin LD_LIBRARY_PATH={}\n",
      options_.config, port_, options_.address, options_.uses_pam ? "yes" : "no",
      workspace_.path("bin"), kLibraries);
  for (const std::string& type : options_.host_key_types) {
    config += "HostKey " + workspace_.path(options_.name + "/" + type) + "\n";
  }
  // OpenSSH 9.8 and later come in several programs.
  const std::string helpers =
      options_.is_openssh_10 ? kOpenSsh10 + "/libexec/" : kServers + "/usr/lib/openssh/";
  if (std::filesystem::exists(helpers + "sshd-session")) {
    config += "SshdSessionPath " + helpers + "sshd-session\n";
    if (options_.stands_for_many) config += "PerSourcePenalties no\n";
  }
  if (std::filesystem::exists(helpers + "sshd-auth"))
    config += "SshdAuthPath " + helpers + "sshd-auth\n";
  return {options_.is_openssh_10 ? kOpenSsh10 + "/bin/sshd" : unpacked("sshd"), "-D", "-e", "-f",
          workspace_.write(options_.name + "/config", config)};
}

Words SshServer::dropbear_command() const {
  Words command{unpacked("dropbear"),
                "-F",
                "-E",
                "-p",
                options_.address + ":" + port_,
                "-P",
                workspace_.path(options_.name + "/pid")};
  for (const std::string& type : options_.host_key_types) {
    const std::string key = workspace_.path(options_.name + "/" + type);
    Process({unpacked("dropbearconvert"), "openssh", "dropbear", key, key + ".db"},
            {{"LD_LIBRARY_PATH", kLibraries}})
        .wait();
    command = command + Words{"-r", key + ".db"};
  }
  return command;
}

std::string SshServer::fingerprint(const std::string& type) const {
  return workspace_.fingerprint_of(options_.name + "/" + type);
}

std::string SshServer::public_key(const std::string& type) const {
  const Words words = split(workspace_.read(options_.name + "/" + type + ".pub"), " ");
  return words.at(0) + " " + words.at(1);
}

size_t SshServer::count_in_log(const std::string& words) const {
  const std::string text = log();
  size_t count = 0;
  for (size_t at = text.find(words); at != std::string::npos; at = text.find(words, at + 1))
    ++count;
  return count;
}

Words SshServer::command() const {
  return Words{kProgram,   "check", "-H",    options_.address,
               "-p",       port_,   "-l",    "monitor",
               "--format", "json",  "--set", "protocol:search-path=" + workspace_.path("bin")} +
         kOnlyGpus;
}

Words SshServer::login_flags() const {
  return {"-i", workspace_.path("id"), "--fingerprint",
          fingerprint(options_.host_key_types.front())};
}

Ended SshServer::check(const Words& more) const {
  return workspace_.run(command() + login_flags() + more);
}

std::string SshServer::settings_json() const {
  const nlohmann::json ssh{
      {"port", std::stoi(port_)},   {"user", "monitor"}, {"identity", workspace_.path("id")},
      {"known-hosts", "/dev/null"}, {"config", "none"},  {"fingerprint", fingerprint()}};
  return nlohmann::json{
      {"host", options_.address}, {"collectors", "gpus"}, {"protocol", {{"ssh", ssh}}}}
      .dump();
}

}  // namespace gpusonde::test
