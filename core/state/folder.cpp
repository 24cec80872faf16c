#include "core/state/folder.hpp"

#include <sys/file.h>

#include <filesystem>
#include <set>

#include "core/state/spool.hpp"

namespace catena::state {
namespace {

namespace fs = std::filesystem;

void copy_synced(const std::string& from, const std::string& to) {
  fs::copy_file(from, to, fs::copy_options::overwrite_existing);
  File(to, O_WRONLY).sync();
  sync_parent(to);
}

// Record by record, since the end of a segment may be changing.
void copy_log(const std::string& from, uint64_t start, const std::string& to) {
  fs::remove_all(to);
  Log copy(to, start);
  scan_log(from, start, [&](std::string_view record) { copy.append(record); });
  copy.sync();
}

}  // namespace

Folder::Folder(std::string path) : path_(std::move(path)) {
  while (path_.size() > 1 && path_.ends_with('/')) path_.pop_back();
}

bool Folder::is_in_use() const {
  return fs::exists(path_) && ::flock(File(path_, O_RDONLY | O_DIRECTORY).descriptor(), LOCK_SH | LOCK_NB) != 0;
}

Folder Folder::acquire(std::string path) {
  Folder folder(std::move(path));
  make_private_folder(folder.path_);
  folder.lock_ = File(folder.path_, O_RDONLY | O_DIRECTORY);
  if (::flock(folder.lock_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) throw_system_error("lock", folder.path_);
    throw Error("the state folder {} is locked: another process is using it. Give each its own with --state",
                folder.path_);
  }
  // A folder that holds other things is not ours to close to others. Our own files in it are private anyway.
  if (fs::is_empty(folder.path_)) ::fchmod(folder.lock_.descriptor(), 0700);
  return folder;
}

std::optional<Checkpoint> Folder::load() const {
  if (fs::exists(checkpoint_path()))
    return load_checkpoint(File(checkpoint_path(), O_RDONLY).read_all().view(), checkpoint_path());
  // A first run that died early leaves just an empty first segment.
  const auto is_used = [](const Segment& segment) { return segment.start > 0 || !fs::is_empty(segment.path); };
  if (std::ranges::any_of(list_segments(journal()), is_used))
    throw Error("{} is damaged: it has a journal but no checkpoint", path_);
  return std::nullopt;
}

size_t Folder::commit(const Checkpoint& checkpoint) const {
  const Buffer bytes = to_bytes(checkpoint);
  const File draft(checkpoint_path() + ".new", O_WRONLY | O_CREAT | O_TRUNC);
  try {
    draft.write(bytes.view());
    draft.sync();
    if (::rename(draft.name().c_str(), checkpoint_path().c_str()) != 0) throw_system_error("rename", draft.name());
  } catch (const Error&) {
    ::remove(draft.name().c_str());  // on a full disk, the journal needs the room
    throw;
  }
  sync_parent(checkpoint_path());
  trim_log(journal(), checkpoint.journal_start);
  for (const SavedChain& chain : checkpoint.chains) {
    if (chain.profile.spools) trim_log(spool(chain.number), Spool::offset_of(chain.position));
  }
  return bytes.size();
}

void Folder::remove_unused_logs(const Checkpoint& checkpoint) const {
  std::set<fs::path> used;
  for (const SavedChain& chain : checkpoint.chains) {
    used.insert(overflow(chain.number));
    if (chain.profile.spools) used.insert(spool(chain.number));
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    const bool is_log = (name.starts_with("overflow-") || name.starts_with("spool-")) && entry.is_directory();
    if (is_log && !used.contains(entry.path())) fs::remove_all(entry.path());
  }
}

void Folder::read_consistently(const std::function<void(Checkpoint)>& read) const {
  for (int attempts_left = 20;; --attempts_left) {
    if (!fs::exists(checkpoint_path())) throw Error("{} is not a state folder: it has no checkpoint", path_);
    const File opened(checkpoint_path(), O_RDONLY);
    const auto was_replaced = [&] { return opened.status().st_nlink == 0; };
    try {
      return read(load_checkpoint(opened.read_all().view(), checkpoint_path()));
    } catch (const std::runtime_error&) {
      if (!was_replaced() || attempts_left == 0) throw;
    }
  }
}

void Folder::back_up(const std::string& destination) const {
  if (fs::exists(destination) && !fs::is_empty(destination))
    throw Error("{} already exists, and is not empty", destination);
  if (!fs::exists(checkpoint_path())) throw Error("{} is not a state folder: it has no checkpoint", path_);
  const Folder copy = acquire(destination);
  read_consistently([&](const Checkpoint& checkpoint) {
    copy_log(journal(), checkpoint.journal_start, copy.journal());
    for (const SavedChain& chain : checkpoint.chains) {
      if (chain.profile.spools && !list_segments(spool(chain.number)).empty()) {
        // If a later checkpoint has removed that segment, the copying fails, and all starts again.
        const uint64_t unread = Spool::offset_of(chain.position);
        const auto first = segment_holding(spool(chain.number), unread);
        copy_log(spool(chain.number), first ? first->start : unread, copy.spool(chain.number));
      }
      std::optional<Log> overflow_copy;
      for (const OutboxPiece& piece : chain.outbox) {
        if (!piece.is_on_disk()) continue;
        if (!overflow_copy || overflow_copy->end() != piece.position)
          overflow_copy.emplace(copy.overflow(chain.number), piece.position);
        overflow_copy->append(read_record(overflow(chain.number), piece.position).view());
        overflow_copy->sync();
      }
    }
    if (fs::exists(dead_letters())) copy_synced(dead_letters(), copy.dead_letters());
    copy.commit(checkpoint);
  });
}

}  // namespace catena::state
