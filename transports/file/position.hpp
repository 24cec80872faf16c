// A place in a file, known by the file's content and not its name or inode. It therefore survives rotation, and
// copying to another machine, and is never applied to another file.
#pragma once

#include <vector>

#include "core/support/file.hpp"

namespace catena::file {

struct Position {
  uint64_t offset = 0;
  uint64_t line = 0;  // the number of lines before it
  uint64_t fingerprint = 0;
  uint64_t inode = 0;  // only to choose among files that have the same content

  bool is_in(const File& file) const;
  void persist(auto& archive) { archive(offset, line, fingerprint, inode); }
};

/// Keeps a Position up to date as a file is read.
class Progress {
 public:
  Progress() = default;
  Progress(const File& file, Position position);

  const Position& position() const { return position_; }
  void advance(std::string_view bytes, uint64_t lines);

 private:
  Position position_;
  Buffer head_, tail_;  // the first bytes of the file, and the last before the position
};

/// The file beside `path`, named like it, that holds `position`; or a closed File. Its inode is preferred.
File find_rotated(const std::string& path, const Position& position);
/// The oldest file that was rotated out of `path` after `finished` was; or a closed File.
File find_successor(const std::string& path, const File& finished);
bool is_same_file(const struct stat& a, const struct stat& b);

}  // namespace catena::file
