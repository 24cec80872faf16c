// Messages, and the batches in which they travel.
#pragma once

#include <optional>
#include <utility>

#include <catena/value.hpp>

namespace catena {

/// To make one message from another, copy it and change the payload: it then answers to the same sender.
struct Message {
  Value payload;
  Value metadata = {};
  catena_origin* origin = nullptr;
  uint64_t part = 0;

  /// The piece with this number, counted from 1, of a message that is being split.
  Message piece(Value content, uint64_t number) const { return {content, metadata, origin, part == 0 ? number : part}; }
};
static_assert(sizeof(Message) == sizeof(catena_message));

/// What becomes of one message.
struct Status {
  enum Action { pass, discard, refuse } action = pass;
  std::string cause = {};
};

inline Status ok() { return {}; }
/// Filters the message out on purpose. Its sender is told that it was accepted.
inline Status drop() { return {Status::discard}; }
/// Refuses the message to its sender, or keeps it as a dead letter. Throwing does the same.
template <class... Args>
Status reject(fmt::format_string<Args...> format, Args&&... args) {
  return {Status::refuse, fmt::format(format, std::forward<Args>(args)...)};
}

/// The text of the exception being handled.
inline std::string current_error() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

/// A counted reference to a batch. Senders hear their verdicts when the last reference goes.
class Batch {
 public:
  Batch() = default;
  static Batch adopt(catena_batch* raw) {
    if (!raw) throw std::bad_alloc();
    return Batch(raw);
  }
  static Batch share(catena_batch* raw) {
    raw->host->retain(raw);
    return Batch(raw);
  }
  Batch(const Batch& other) : raw_(other.raw_) {
    if (raw_) raw_->host->retain(raw_);
  }
  Batch(Batch&& other) noexcept : raw_(other.detach()) {}
  Batch& operator=(Batch other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Batch() {
    if (raw_) raw_->host->release(raw_);
  }

  explicit operator bool() const { return raw_ != nullptr; }
  catena_batch* raw() const { return raw_; }
  catena_batch* detach() { return std::exchange(raw_, nullptr); }

  Arena& arena() const { return *static_cast<Arena*>(raw_->arena); }
  size_t size() const { return raw_->count; }
  Message* begin() const { return reinterpret_cast<Message*>(raw_->messages); }
  Message* end() const { return begin() + size(); }

  void add(const Message& message) {
    if (raw_->count == raw_->capacity) reserve(std::max<size_t>(16, 2 * raw_->capacity));
    begin()[raw_->count++] = message;
  }

  void reserve(size_t capacity) {
    if (capacity <= raw_->capacity) return;
    const auto larger = arena().allocate<Message>(capacity);
    std::copy(begin(), end(), larger.begin());
    raw_->messages = reinterpret_cast<catena_message*>(larger.data());
    raw_->capacity = capacity;
  }

  /// Empties the batch and returns what it held, which stays valid while you add() others.
  std::span<const Message> take() {
    const std::span<const Message> taken(begin(), end());
    raw_->messages = nullptr;
    raw_->count = raw_->capacity = 0;
    return taken;
  }

  /// Moves the messages of `other` to the end of this batch.
  void append(Batch other) {
    for (const Message& message : other.take()) add(message);
    raw_->host->absorb(raw_, other.detach());
  }

  /// A message that stands for all of `parts`.
  Message merge(std::span<const Message> parts, Value payload, Value metadata) {
    for (const Message& part : parts) raw_->host->merged(raw_, reinterpret_cast<const catena_message*>(&part));
    return {payload, metadata, nullptr,
            parts.empty() || parts[0].origin ? 0 : parts[0].part + (uint64_t{parts.size()} << 40)};
  }

  /// Reports a message that you are leaving out because it is bad.
  void reject(const Message& message, std::string_view cause) {
    raw_->host->reject(raw_, reinterpret_cast<const catena_message*>(&message), Value(cause));
  }

  /// Calls `Status edit(Message&)` on each message. A rejection or an exception costs only that message.
  template <class Edit>
  void transform(Edit&& edit) {
    Message* kept = begin();
    for (const Message& original : *this) {
      Message message = original;
      try {
        const Status status = edit(message);
        if (status.action == Status::pass) *kept++ = message;
        if (status.action == Status::refuse) reject(original, status.cause);
      } catch (...) {
        reject(original, current_error());
      }
    }
    raw_->count = kept - begin();
  }

 private:
  explicit Batch(catena_batch* raw) : raw_(raw) {}

  catena_batch* raw_ = nullptr;
};

}  // namespace catena
