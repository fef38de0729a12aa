// A state file for each host, apart from those of `check`.
#pragma once

#include "engine/poller/state_storage.hpp"
#include "engine/probe/state_file.hpp"

namespace gpusonde {

class FileStates final : public StateStorage {
 public:
  explicit FileStates(StateOwner owner) : owner_(owner) {}

  ProbeState load(const PolledHost& host) override;
  void save(const PolledHost& host, const std::shared_ptr<const ProbeState>& state,
            Result* result) override;
  // That lets `forget` reach a collection that stays running.
  bool is_shared() const override { return owner_ == StateOwner::kCollect; }

 private:
  StateOwner owner_;
};

}  // namespace gpusonde
