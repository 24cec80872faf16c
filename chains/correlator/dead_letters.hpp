// Keeps what could not be handled, with its cause, as JSON lines.
#pragma once

#include <atomic>
#include <deque>
#include <map>

#include "core/engine/events.hpp"
#include "core/support/buffer.hpp"
#include "core/support/log.hpp"

namespace catena::chains {

struct DeadLetter {
  std::string_view chain;  // empty if a query failed
  std::string_view stage;  // a plug-in's alias, or a query
  bool towards_host = true;
  std::string_view cause;
  Value payload;
  Value metadata = {};
  uint64_t part = 0;          // if not 0, the payload is this part of what arrived, as it was at `stage`
  std::string_view app = {};  // of a query
};

inline DeadLetter letter_for(const Failure& failure, std::string_view app = {}) {
  return {"", failure.where, true, failure.cause, failure.event, {}, 0, app};
}

/// Safe from any thread.
class DeadLetters {
 public:
  using Copier = std::function<void(const DeadLetter&, Value content, Arena&)>;

  static constexpr const char* file_name = "dead-letters.jsonl";
  /// Where the file is while its letters are being retried.
  static std::string aside(const std::string& path) { return path + ".retrying"; }

  /// With no `path`, letters are forgotten.
  DeadLetters(std::string path, bool syncs) : path_(std::move(path)), syncs_(syncs) {}

  /// Counts and logs the letter. It is in the file after the next save().
  void add(const DeadLetter& letter);
  /// Counts and logs a message that went back to its sender instead.
  void note_refusal(std::string_view chain, std::string_view cause);
  /// Returns false, having logged why, if letters are still waiting.
  bool save() { return !has_unsaved_ || write_unsaved(); }

  /// Each later letter is also given to `copier`, if that is not empty.
  void copy_to(Copier copier);
  /// Moves the file aside, unless an interrupted retry left one there, and returns that path.
  std::string set_aside();
  void put_back(std::string_view line);

  /// A chain or an app, a stage, and whether towards the host; as in a DeadLetter.
  using Place = std::tuple<std::string, std::string, bool>;
  /// Counts an error there. add() does that itself.
  void tally(Place place);
  std::map<Place, uint64_t> errors();
  void forget_errors_of(const std::string& chain);
  /// The last of this run's letters, oldest first, as JSON with long payloads cut short.
  std::deque<std::string> latest();

  const std::string& path() const { return path_; }
  size_t count() const { return count_; }
  size_t refusals() const { return refusals_; }

 private:
  bool write_unsaved();

  const std::string path_;
  const bool syncs_;
  std::mutex mutex_;
  Copier copier_;
  Buffer unsaved_;
  std::map<Place, uint64_t> errors_;
  std::deque<std::string> latest_;
  std::atomic<bool> has_unsaved_ = false;
  std::atomic<size_t> count_ = 0, refusals_ = 0;
  log::Throttle throttle_;
  log::Outage outage_;
};

}  // namespace catena::chains
