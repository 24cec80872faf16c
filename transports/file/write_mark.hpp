// Tells a line that a crash tore from one that someone else left unended. Until they are synced, an extended attribute
// of the file says which bytes are being written. Where it cannot be set, no line counts as torn.
#pragma once

#include <sys/xattr.h>

#include "core/support/file.hpp"

namespace catena::file {

class WriteMark {
 public:
  /// Empty if the file has none.
  static WriteMark of(const File& file) {
    WriteMark mark;
    return ::fgetxattr(file.descriptor(), name, &mark, sizeof mark) == sizeof mark ? mark : WriteMark();
  }
  static void remove_from(const File& file) { ::fremovexattr(file.descriptor(), name); }
  void put_on(const File& file) const { ::fsetxattr(file.descriptor(), name, this, sizeof *this, 0); }

  /// Takes in a write that is about to be made. One that does not follow on from the last starts afresh.
  void cover(uint64_t offset, std::string_view bytes) {
    if (offset != end_ || start_ == end_) start_ = offset, opening_size_ = bytes.copy(opening_, sizeof opening_);
    end_ = offset + bytes.size();
  }

  /// Whether the file stops partway through the marked bytes, in the line that starts at `line_start`.
  bool is_torn(const File& file, uint64_t line_start) const {
    if (line_start < start_ || static_cast<uint64_t>(file.status().st_size) >= end_) return false;
    const std::string_view opening = std::string_view(opening_, sizeof opening_).substr(0, opening_size_);
    Buffer found;
    file.read_at(start_, found, opening.size());
    return opening.starts_with(found.view());  // or someone has written it anew
  }

 private:
  static constexpr const char* name = "user.catena.writing";

  uint64_t start_ = 0, end_ = 0, opening_size_ = 0;
  char opening_[24]{};
};

}  // namespace catena::file
