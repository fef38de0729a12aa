#pragma once

#include <gpusonde/collector.h>

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/manifest.hpp"

namespace gpusonde {

// Where the shipped plugins are.
const std::string& plugin_directory();

// The loaded modules and their collectors.
class Plugins {
 public:
  // Loads the modules installed beside this program or library, then `extra_files`. Throws
  // UserError if there are none, or one of `extra_files` cannot be used.
  explicit Plugins(const std::vector<std::string>& extra_files);

  const std::vector<const Manifest*>& manifests() const { return manifests_; }
  // A message for each installed module that had to be left out.
  const std::vector<std::string>& faults() const { return faults_; }
  // Those, and one for each collector or watch that has given way to a plugin.
  std::vector<std::string> omissions() const;
  // Runs the check of some settings. A UserError from it also tells what was left out, which may
  // be why a name is unknown.
  template <typename Check>
  auto explaining(const Check& check) const {
    try {
      return check();
    } catch (const UserError& error) {
      if (omissions().empty()) throw;
      throw UserError(error.what() + (" " + joined(omissions(), " ")));
    }
  }
  // Null if no plugin has that collector.
  const Manifest* find(std::string_view name) const;
  bool has_loaded(std::string_view name) const;
  // A collector of that name which fails in every run.
  void add_stand_in(const std::string& name);
  const gpusonde_collector& functions_of(const Manifest& manifest) const;

 private:
  struct Collector {
    Manifest manifest;
    gpusonde_collector functions;
  };

  void load(const std::string& path);
  void make_way_for(const Manifest& added);

  std::vector<std::unique_ptr<void, int (*)(void*)>> modules_;
  std::deque<Collector> collectors_;
  std::vector<const Manifest*> manifests_;
  std::vector<std::string> faults_;
  std::vector<std::string> displacements_;
};

// Each once, however many of the collectors share it.
std::vector<const Template*> templates_of(const std::vector<const Manifest*>& manifests);

}  // namespace gpusonde
