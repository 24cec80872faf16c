// The events that windows hold. Rows have one width and lie side by side, so reading one costs one cache miss.
// Each has a link, so that a key's queue of rows needs no memory of its own.
#pragma once

#include "core/engine/batch.hpp"
#include "core/engine/stored_text.hpp"
#include "core/support/binary.hpp"

namespace catena::engine {

/// Row 0 is blank, and stands for no row.
using RowId = uint32_t;

struct RowQueue {
  RowId first = 0, last = 0;
  uint32_t size = 0;
};

class RowStore {
 public:
  explicit RowStore(Schema schema);
  RowStore(const RowStore&) = delete;
  ~RowStore();

  /// Columns that the batch does not carry are left unset.
  const RowId* add(const Batch& batch, Arena& arena);
  void release(std::span<const RowId> rows);
  /// Copies rows out, so that they may be released at once.
  std::span<const Column> read(std::span<const RowId> rows, const ColumnSet& needed, Arena& arena) const;
  /// With `has_blanks`, some of the rows may be 0, and read as null.
  Column read(std::span<const RowId> rows, size_t column, bool has_blanks, Arena& arena) const;

  const Schema& schema() const { return schema_; }
  size_t size() const { return row_limit() - free_.size() - 1; }
  /// Every row is below this.
  size_t row_limit() const { return bytes_.size() / width_; }
  /// T is the column's own type. For an object it is std::string_view, which gives the stored form.
  template <class T>
  T get(RowId row, size_t column) const {
    if constexpr (std::is_arithmetic_v<T>) return cell<T>(row, offsets_[column]);
    if constexpr (!std::is_arithmetic_v<T>) return cell<StoredText>(row, offsets_[column]).view();
  }
  template <class T>
  T& number(RowId row, size_t column) {
    return cell<T>(row, offsets_[column]);
  }
  bool is_null(RowId row, size_t column) const { return cell<bool>(row, nulls_offset + column); }
  Time time(RowId row) const { return cell<Time>(row, time_offset); }
  void set_time(RowId row, Time time) { cell<Time>(row, time_offset) = time; }
  void set_long(RowId row, size_t column, int64_t value) { cell<int64_t>(row, offsets_[column]) = value; }
  [[gnu::always_inline]] void prefetch(RowId row) const {
    __builtin_prefetch(&cell<char>(row, 0));
    __builtin_prefetch(&cell<char>(row, width_ - 1));
  }
  RowId next(RowId row) const { return cell<RowId>(row, link_offset); }

  void push(RowQueue& queue, RowId row) {
    (queue.size++ == 0 ? queue.first : cell<RowId>(queue.last, link_offset)) = row;
    queue.last = row;
  }
  RowId pop(RowQueue& queue) const {
    --queue.size;
    return std::exchange(queue.first, next(queue.first));
  }

  void persist(const RowQueue& queue, Encoder& archive) const;
  /// Columns are matched by name with those given to expect_columns(); new ones are null.
  void persist(RowQueue& queue, Decoder& archive);
  void save(RowId row, Encoder& archive) const;
  RowId load(Decoder& archive);
  void expect_columns(const Schema& saved);

 private:
  static constexpr size_t time_offset = 0, link_offset = 8, nulls_offset = 12;

  template <class T>
  T& cell(RowId row, size_t offset) const {
    return *reinterpret_cast<T*>(const_cast<char*>(bytes_.data()) + row * width_ + offset);
  }
  bool is_text(size_t column) const { return schema_[column].type >= Type::string; }
  RowId allocate();

  Schema schema_;
  std::vector<size_t> offsets_;
  std::vector<size_t> text_offsets_;
  ColumnSet has_had_nulls_;
  size_t width_ = 0;
  Buffer bytes_;
  std::vector<RowId> free_;
  std::vector<std::pair<Type, std::optional<size_t>>> saved_columns_;
};

}  // namespace catena::engine
