// Finds a message that crashes a plug-in at every start.
//
// A crash inside a plug-in leaves a note in the state folder. The next run hands that plug-in one message at a time,
// so a second crash names the message, and the run after that makes it a dead letter. A clean stop wipes the notes.
#pragma once

#include <set>

#include <catena/value.hpp>

#include "core/support/file.hpp"

namespace catena::chains {

class CrashGuard {
 public:
  struct Note {
    uint64_t site;
    uint64_t message = 0;  // 0 for a whole batch
    friend auto operator<=>(const Note&, const Note&) = default;
  };

  /// While it lives, a crash on this thread leaves its note.
  class Scope {
   public:
    explicit Scope(Note note);
    Scope(const Scope&) = delete;
    ~Scope();

   private:
    Note note_;
    const Note* outer_;
  };

  static uint64_t site_of(std::string_view chain, std::string_view alias, bool towards_host);
  static uint64_t fingerprint(Value payload);

  /// Reads the notes at `path`, and handles fatal signals from now on.
  void watch(const std::string& path);
  void wipe() const;

  bool suspects(uint64_t site) const { return !notes_.empty() && notes_.contains({site}); }
  bool convicts(Note note) const { return notes_.contains(note); }

 private:
  std::set<Note> notes_;
  File file_;
};

}  // namespace catena::chains
