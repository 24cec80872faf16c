// The state folder: where its parts are, its lock, and the replacing of its checkpoint.
#pragma once

#include <functional>
#include <optional>

#include "core/state/checkpoint.hpp"
#include "core/support/file.hpp"

namespace catena::state {

class Folder {
 public:
  /// For reading, even while another process runs in it. Touches nothing.
  explicit Folder(std::string path);
  bool is_in_use() const;
  /// For writing: makes the folder if need be, and throws an Error if another process has it.
  static Folder acquire(std::string path);

  const std::string& path() const { return path_; }
  std::string journal() const { return path_ + "/journal"; }
  std::string overflow(uint64_t number) const { return fmt::format("{}/overflow-{}", path_, number); }
  std::string spool(uint64_t number) const { return fmt::format("{}/spool-{}", path_, number); }
  std::string dead_letters() const { return path_ + "/dead-letters.jsonl"; }
  std::string crashes() const { return path_ + "/crashes"; }

  /// Nothing if the folder is new.
  std::optional<Checkpoint> load() const;
  /// Replaces the checkpoint in one step, and then removes the journal from before it. Returns its size.
  size_t commit(const Checkpoint& checkpoint) const;
  void remove_unused_logs(const Checkpoint& checkpoint) const;

  /// Makes `destination` a state folder as this one was at some moment during the call.
  void back_up(const std::string& destination) const;

  /// Calls `read(checkpoint)`, again if it fails because a running process replaced the checkpoint meanwhile.
  void read_consistently(const std::function<void(Checkpoint)>& read) const;

 private:
  std::string checkpoint_path() const { return path_ + "/checkpoint"; }

  std::string path_;
  File lock_;
};

}  // namespace catena::state
