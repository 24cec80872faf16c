// Tells a source that all up to one of its positions is safe, once everything that must say so has.
#pragma once

#include "chains/runtime/host_batch.hpp"

namespace catena::chains {

class Receipt final : public state::Waiter {
 public:
  /// It deletes itself after `count` calls to settle().
  Receipt(Sender& source, std::string position, size_t count)
      : source_(source), number_(source.expect_commit()), position_(std::move(position)), left_(count) {}

  void settle(bool is_safe) override {
    if (!is_safe) is_safe_ = false;
    if (--left_ > 0) return;
    source_.on_commit(number_, is_safe_ ? position_ : "");
    delete this;
  }

 private:
  Sender& source_;
  uint64_t number_;
  std::string position_;
  std::atomic<size_t> left_;
  std::atomic<bool> is_safe_ = true;
};

}  // namespace catena::chains
