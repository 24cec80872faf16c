// Appends each message to a file as a line.
#pragma once

#include <catena/transport.hpp>

#include "transports/file/write_mark.hpp"

namespace catena::file {

/// Makes the folders that `path` lacks. A failure shows when it is opened.
void make_folders_for(std::string_view path);

class LineWriter {
 public:
  /// `path` is the option's own text.
  LineWriter(Context context, std::string_view path);

  void write(Batch& batch);
  void flush();

 private:
  bool is_named_file() const { return is_regular_ && path_ != "-"; }
  void open(bool is_recovering);
  std::string first_row() const;
  void end_last_line(const WriteMark& unfinished) const;
  void append_lines(uint64_t file_size);

  Context context_;
  std::string path_;
  File file_;
  bool is_regular_ = false;
  bool may_be_torn_ = false, has_written_ = false;
  WriteMark unflushed_;
  std::string header_;  // of a CSV file
  Buffer lines_;
};

}  // namespace catena::file
