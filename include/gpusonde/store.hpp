// A thin C++20 helper over store.h, which has the rules.
#pragma once

#include <gpusonde/store.h>

#include <exception>
#include <span>
#include <stdexcept>

namespace gpusonde::plugin {

using Samples = std::span<const gpusonde_store_sample* const>;

// For write() to throw. After any other exception, the samples come again.
class Rejected : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// For a class with a constructor from the call and a method write(Samples), which throw to fail.
template <typename Store>
constexpr gpusonde_store store(std::span<const gpusonde_setting> settings) {
  const auto open = [](const gpusonde_store_call* call) noexcept -> void* {
    try {
      return new Store(*call);
    } catch (const std::exception& error) {
      call->explain(call, error.what());
      return nullptr;
    }
  };
  const auto write = [](void* instance, const gpusonde_store_call* call,
                        const gpusonde_store_sample* const* samples, size_t count) noexcept {
    try {
      static_cast<Store*>(instance)->write(Samples(samples, count));
      return GPUSONDE_STORE_WRITTEN;
    } catch (const std::exception& error) {
      call->explain(call, error.what());
      return dynamic_cast<const Rejected*>(&error) == nullptr ? GPUSONDE_STORE_RETRY
                                                              : GPUSONDE_STORE_REJECTED;
    }
  };
  const auto close = [](void* instance) noexcept { delete static_cast<Store*>(instance); };
  return {sizeof(gpusonde_store),
          GPUSONDE_STORE_ABI_VERSION,
          settings.data(),
          settings.size(),
          open,
          write,
          close};
}

}  // namespace gpusonde::plugin
