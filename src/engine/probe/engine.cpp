#include "engine/probe/engine.hpp"

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "config/value.hpp"
#include "engine/probe/broken_plugins.hpp"
#include "remote/failing_link.hpp"
#include "remote/local_link.hpp"
#include "remote/plain_transport.hpp"
#include "remote/replay.hpp"
#include "remote/runner_script.hpp"
#include "remote/runner_transport.hpp"

namespace gpusonde {

Engine::Engine(const SettingsTree& tree) try : plugins_(plugin_files(tree)), ssh_(loop_) {
} catch (const FileError& error) {
  throw blamed_on_line(error, {&tree});
}

std::unique_ptr<Probe> Engine::open(const SettingsTree& tree) {
  try {
    return open(compile(tree));
  } catch (const FileError& error) {
    throw blamed_on_line(error, {&tree});
  }
}

std::shared_ptr<const Transcript> Engine::transcript_at(const std::string& path) {
  std::shared_ptr<const Transcript>& transcript = transcripts_[path];
  if (!transcript) {
    try {
      transcript = std::make_shared<const Transcript>(
          parse_transcript(read_text_file(path, "the transcript", limits::kStoredBytes), path));
    } catch (const UserError& error) {
      throw FileError(error.what(), path);
    }
  }
  return transcript;
}

ProbeSettings Engine::compile(SettingsTree tree) {
  ProbeSettings settings = compile_own(std::move(tree));
  Target& target = settings.target;
  if (target.protocol == Target::Protocol::kSsh) ssh_config_.complete(target.ssh, target.host);
  return settings;
}

std::unique_ptr<Probe> Engine::open_failed(ProbeSettings settings, Problem failure) {
  auto transport =
      make_runner_transport(loop_, settings.target.host, failing_links(loop_, std::move(failure)),
                            script_for(settings), Seconds(1));
  return std::make_unique<Probe>(loop_, plugins_, std::move(settings), std::move(transport),
                                 nullptr);
}

ProbeSettings Engine::compile_any(SettingsTree tree) {
  return plugins_.explaining([&] {
    UnusedSettings unused = make_do_without_broken(plugins_, tree);
    ProbeSettings settings = compile_settings(tree, plugins_.manifests(), &plans_);
    settings.unused = std::move(unused);
    return settings;
  });
}

ProbeSettings Engine::compile_own(SettingsTree tree) {
  ProbeSettings settings = compile_any(tree);
  if (settings.target.protocol != Target::Protocol::kReplay) {
    if (!settings.target.host.empty()) return settings;
    throw UserError("There is no target. Name a host (-H), or use --local or --replay.");
  }
  const Transcript& transcript = *transcript_at(settings.target.transcript_file);
  const std::string origin = "the transcript " + in_quotes(settings.target.transcript_file);
  if (tree.find("host") == nullptr) {
    tree.set("host", transcript.host.empty() ? "replay" : transcript.host, origin);
  }
  if (tree.find("collectors") == nullptr) {
    tree.set("collectors", joined(transcript.collectors, ","), origin);
  }
  return compile_any(std::move(tree));
}

std::unique_ptr<Probe> Engine::open(ProbeSettings settings, const ssh::GivenSecrets& given) {
  const Target& target = settings.target;
  if (target.protocol == Target::Protocol::kReplay) {
    const auto transcript = transcript_at(target.transcript_file);
    return std::make_unique<Probe>(loop_, plugins_, std::move(settings),
                                   make_replay_transport(loop_, transcript), transcript);
  }
  if (target.protocol == Target::Protocol::kSsh && target.ssh.user.empty()) {
    throw UserError("The local user has no name to log in with. Give one with -l.");
  }
  if (target.protocol == Target::Protocol::kSsh && target.ssh.uses_plain_commands) {
    auto shell = ssh_.shell_on(target.ssh, given);
    return open_on(std::move(shell), std::move(settings));
  }
  auto transport = make_runner_transport(loop_, target.host, links_to(target, given),
                                         script_for(settings), settings.timeout);
  return std::make_unique<Probe>(loop_, plugins_, std::move(settings), std::move(transport),
                                 nullptr);
}

LinkFactory Engine::links_to(const Target& target, const ssh::GivenSecrets& given) {
  return target.protocol == Target::Protocol::kLocal ? local_links(loop_)
                                                     : ssh_.links_to(target.ssh, given);
}

std::unique_ptr<Probe> Engine::open_on(std::unique_ptr<Shell> shell, ProbeSettings settings) {
  if (!settings.target.search_path.empty()) {
    throw UserError(
        "protocol:search-path does not work with --plain-commands. Put the programs "
        "on the account's PATH, and leave that setting empty.");
  }
  auto transport = make_plain_transport(loop_, settings.target.host, std::move(shell),
                                        manifests_of(*settings.collectors), settings.timeout);
  return std::make_unique<Probe>(loop_, plugins_, std::move(settings), std::move(transport),
                                 nullptr);
}

std::shared_ptr<const std::string> Engine::script_for(const ProbeSettings& settings) {
  const Manifests manifests = manifests_of(*settings.collectors);
  std::string key = joined(settings.target.search_path, ":");
  for (const Manifest* manifest : manifests) key += " " + manifest->name;
  std::shared_ptr<const std::string>& script = scripts_[key];
  if (!script) {
    script = std::make_shared<const std::string>(
        runner_script(templates_of(manifests), settings.target.search_path));
  }
  return script;
}

}  // namespace gpusonde
