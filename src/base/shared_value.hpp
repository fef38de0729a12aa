// An optional value that never changes, so that copies can share it.
#pragma once

#include <memory>
#include <utility>

namespace gpusonde {

template <typename Value>
class SharedValue {
 public:
  SharedValue() = default;
  explicit SharedValue(Value value) { *this = std::move(value); }

  SharedValue& operator=(Value value) {
    value_ = std::make_shared<const Value>(std::move(value));
    return *this;
  }

  explicit operator bool() const { return value_ != nullptr; }
  const Value& operator*() const { return *value_; }
  const Value* operator->() const { return value_.get(); }

 private:
  std::shared_ptr<const Value> value_;
};

}  // namespace gpusonde
