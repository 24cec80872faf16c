#include "core/engine/row_store.hpp"

namespace catena::engine {
namespace {

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

inline std::string_view copy_out(const StoredText& text, Arena& arena) {
  // Copying all 16 bytes is quicker than copying an unknown few.
  if (!text.is_in_place()) return arena.copy(text.view());
  return {reinterpret_cast<const char*>(&(arena.allocate<StoredText>(1)[0] = text)), text.view().size()};
}

}  // namespace

RowStore::RowStore(Schema schema) : schema_(std::move(schema)), has_had_nulls_(schema_.size()) {
  static_assert(sizeof(StoredText) == sizeof(std::string_view) && sizeof(StoredText) == sizeof(Value));
  width_ = nulls_offset + schema_.size();
  for (const Attribute& attribute : schema_) {
    const size_t width = width_of(attribute.type);
    offsets_.push_back(round_up(width_, std::min<size_t>(width, 8)));
    if (attribute.type >= Type::string) text_offsets_.push_back(offsets_.back());
    width_ = offsets_.back() + width;
  }
  width_ = round_up(width_, 8);
  const RowId blank = allocate();
  for (size_t i = 0; i < schema_.size(); ++i) cell<bool>(blank, nulls_offset + i) = true;
}

RowStore::~RowStore() {
  for (const size_t offset : text_offsets_) {
    for (RowId row = 0; row < row_limit(); ++row) cell<StoredText>(row, offset).release();
  }
}

RowId RowStore::allocate() {
  if (free_.empty()) {
    std::memset(bytes_.room(width_), 0, width_);
    bytes_.commit(width_);
    return static_cast<RowId>(bytes_.size() / width_ - 1);
  }
  const RowId row = free_.back();
  free_.pop_back();
  return row;
}

const RowId* RowStore::add(const Batch& batch, Arena& arena) {
  const RowId* rows = tabulate(batch.size, arena, [&](size_t) { return allocate(); });
  const auto scatter = [rows, bytes = bytes_.data(), size = batch.size, width = width_](size_t offset, auto value_of) {
    char* const base = bytes + offset;
    for (size_t i = 0; i < size; ++i) *reinterpret_cast<decltype(value_of(i))*>(base + rows[i] * width) = value_of(i);
  };
  scatter(time_offset, [times = batch.times](size_t i) { return times[i]; });
  for (size_t c = 0, count = offsets_.size(); c < count; ++c) {
    const Column& column = batch.columns[c];
    if (!column.values) continue;
    if (column.nulls) has_had_nulls_[c] = true;
    if (has_had_nulls_[c]) scatter(nulls_offset + c, [column](size_t i) { return column.is_null(i); });
    with_type(column.type, [&]<class T>(T) {
      scatter(offsets_[c], [&, cells = column.as<T>()](size_t i) {
        if constexpr (std::same_as<T, Value>) return StoredText(encode(cells[i], arena));
        if constexpr (std::same_as<T, std::string_view>) return StoredText(cells[i]);
        if constexpr (std::is_arithmetic_v<T>) return cells[i];
      });
    });
  }
  return rows;
}

void RowStore::release(std::span<const RowId> rows) {
  for (const RowId row : rows) {
    for (const size_t offset : text_offsets_) cell<StoredText>(row, offset).release();
    free_.push_back(row);
  }
}

std::span<const Column> RowStore::read(std::span<const RowId> rows, const ColumnSet& needed, Arena& arena) const {
  const auto read_column = [&](size_t c) { return needed[c] ? read(rows, c, false, arena) : Column(); };
  return make_columns(offsets_.size(), arena, read_column);
}

Column RowStore::read(std::span<const RowId> rows, size_t column, bool has_blanks, Arena& arena) const {
  const auto each = [&]<class T>(T, size_t offset, auto convert) {
    const auto cells = arena.allocate<decltype(convert(T()))>(rows.size());
    const char* const base = bytes_.data() + offset;
    for (size_t i = 0, width = width_; i < rows.size(); ++i)
      cells[i] = convert(*reinterpret_cast<const T*>(base + rows[i] * width));
    return cells.data();
  };
  const auto as_it_is = [](auto cell) { return cell; };
  const bool* nulls = has_blanks || has_had_nulls_[column] ? each(bool{}, nulls_offset + column, as_it_is) : nullptr;
  return with_type(schema_[column].type, [&]<class T>(T blank) -> Column {
    if constexpr (std::is_arithmetic_v<T>) {
      return {each(blank, offsets_[column], as_it_is), nulls};
    } else {
      const auto to_cell = [&arena](const StoredText& stored) -> T {
        const std::string_view text = copy_out(stored, arena);
        if constexpr (std::same_as<T, Value>) return text.empty() ? Value() : Decoder(text).value(arena);
        return text;
      };
      return {each(StoredText(), offsets_[column], to_cell), nulls};
    }
  });
}

void RowStore::persist(const RowQueue& queue, Encoder& archive) const {
  archive.count(queue.size);
  for (RowQueue rest = queue; rest.size > 0;) save(pop(rest), archive);
}

void RowStore::persist(RowQueue& queue, Decoder& archive) {
  for (size_t left = archive.length(); left > 0; --left) push(queue, load(archive));
}

void RowStore::save(RowId row, Encoder& archive) const {
  archive(time(row));
  for (size_t c = 0; c < schema_.size(); ++c) {
    archive(is_null(row, c));
    if (is_text(c)) archive(get<std::string_view>(row, c));
    if (!is_text(c)) archive.raw(&cell<char>(row, offsets_[c]), width_of(schema_[c].type));
  }
}

void RowStore::expect_columns(const Schema& saved) {
  saved_columns_.clear();
  for (const auto& [name, type] : saved) saved_columns_.emplace_back(type, find_attribute(schema_, name));
  for (size_t c = 0; c < schema_.size(); ++c) has_had_nulls_[c] = !find_attribute(saved, schema_[c].name);
}

RowId RowStore::load(Decoder& archive) {
  const RowId row = allocate();
  std::memcpy(&cell<char>(row, 0), &cell<char>(0, 0), width_);
  archive(cell<Time>(row, time_offset));
  for (const auto& [type, column] : saved_columns_) {
    const bool is_null = archive.read<uint8_t>() != 0;
    const std::string_view bytes =
        type >= Type::string ? archive.read<std::string_view>() : archive.raw(width_of(type));
    if (!column) continue;
    if (type == Type::boolean) Decoder(bytes).read<bool>();  // which refuses all but 0 and 1
    cell<bool>(row, nulls_offset + *column) = is_null;
    if (is_null) has_had_nulls_[*column] = true;
    if (is_text(*column)) cell<StoredText>(row, offsets_[*column]) = StoredText(bytes);
    if (!is_text(*column)) std::memcpy(&cell<char>(row, offsets_[*column]), bytes.data(), bytes.size());
  }
  return row;
}

}  // namespace catena::engine
