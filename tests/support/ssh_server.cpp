#include "support/ssh_server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <filesystem>
#include <random>
#include <system_error>

#include "base/text.hpp"

namespace gpusonde::test {
namespace {

const std::string kServers = SOURCE_DIR "/build/servers";
const std::string kLibraries = kServers + "/usr/lib/" MULTIARCH;

// No socket if the address is taken.
template <typename Address>
Descriptor bound(const Address& address, size_t size = sizeof(Address)) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  Descriptor socket(::socket(generic->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(socket.get(), generic, static_cast<socklen_t>(size)) == 0) return socket;
  if (errno == EADDRINUSE) return {};
  throw std::system_error(errno, std::generic_category(), "Cannot look for a free port");
}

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
  static std::vector<Descriptor> claims;
  // Below the ports that the kernel gives to connections, and to listeners that ask for any.
  std::uniform_int_distribution<uint16_t> ports(20000, 29999);
  for (std::random_device random;;) {
    const uint16_t port = ports(random);
    // An abstract socket has one owner, and ends with it. rig.py claims by the same name.
    sockaddr_un name{AF_UNIX, {}};
    const size_t length = fmt::format("gpusonde-test-port-{}", port).copy(&name.sun_path[1], 99);
    Descriptor claim = bound(name, offsetof(sockaddr_un, sun_path) + 1 + length);
    if (claim && bound(sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}})) {
      claims.push_back(std::move(claim));
      return std::to_string(port);
    }
  }
}

SshServer::SshServer(const Workspace& workspace, ServerOptions options)
    : workspace_(workspace), options_(std::move(options)) {
  const Environment environment = prepare();
  port_ = free_port();
  process_.emplace(options_.is_dropbear ? dropbear_command() : sshd_command(), environment);
  eventually([&] {
    return process_->has_ended() ||
           count_in_log(options_.is_dropbear ? "Not backgrounding" : "Server listening") > 0;
  });
  if (process_->has_ended()) throw std::runtime_error("The server did not start: " + log());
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
