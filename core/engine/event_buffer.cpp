#include "core/engine/event_buffer.hpp"

#include <cmath>

#include "core/support/binary.hpp"
#include "core/support/json.hpp"

namespace catena {
namespace {

[[noreturn]] void refuse(const Attribute& attribute, Value value, bool is_out_of_range = false) {
  std::string shown(describe(value.kind()));
  if (value.is_string()) shown = "the text " + quote(value.text());
  if (value.kind() <= Kind::decimal) shown = to_json(value).substr(0, 60);
  if (is_out_of_range)
    throw Error("attribute '{}': {} is out of range for {}", attribute.name, shown, name_of(attribute.type));
  throw Error("attribute '{}' must be {}, not {}", attribute.name, name_of(attribute.type), shown);
}

// Numbers often arrive as text, as from a query string or a Mapper literal.
Value as_number(const Attribute& attribute, Value value) {
  if (value.is(Kind::integer) || value.is(Kind::real)) [[likely]]
    return value;
  if (!value.is_string() && !value.is(Kind::decimal)) refuse(attribute, value);
  const std::string_view text = value.is_string() ? value.text() : value.digits();
  if (const auto integer = parse_number<int64_t>(text)) return *integer;
  if (const auto real = parse_number<double>(text)) return *real;
  refuse(attribute, value, value.is(Kind::decimal));
}

template <class T>
T convert(const Attribute& attribute, Value value, Arena& arena) {
  if constexpr (std::same_as<T, Value>) {
    return value;
  } else if constexpr (std::same_as<T, std::string_view>) {
    if (value.is(Kind::text)) [[likely]]
      return value.text();
    if (value.is(Kind::list) || value.is(Kind::map)) refuse(attribute, value);
    if (value.is(Kind::bytes) && !is_utf8(value.text()))
      throw Error("attribute '{}' is not valid UTF-8", attribute.name);
    return to_text(value, arena);
  } else if constexpr (std::same_as<T, bool>) {
    if (value.is(Kind::boolean)) return value.boolean();
    const auto parsed = value.is_string() ? parse_boolean(value.text()) : std::nullopt;
    return parsed ? *parsed : (refuse(attribute, value), false);
  } else if constexpr (std::floating_point<T>) {
    const double real = as_number(attribute, value).real();
    if (std::isinf(static_cast<T>(real)) && !std::isinf(real)) refuse(attribute, value, true);
    return static_cast<T>(real);
  } else {
    Value number = as_number(attribute, value);
    if (number.is(Kind::real)) {
      if (number.real() != std::trunc(number.real())) refuse(attribute, value);
      if (value.is(Kind::decimal)) refuse(attribute, value, true);
      if (std::abs(number.real()) >= 1e15) {  // its last digits may already be lost
        throw Error("attribute '{}': the number is out of range unless written as digits alone", attribute.name);
      }
      number = static_cast<int64_t>(number.real());
    }
    if (!std::in_range<T>(number.integer())) refuse(attribute, value, true);
    return static_cast<T>(number.integer());
  }
}

}  // namespace

EventBuffer::EventBuffer(Schema schema)
    : schema_(std::move(schema)), row_(schema_.size()), storage_(schema_.size()), columns_(schema_.size()) {
  for (size_t i = 0; i < schema_.size(); ++i) by_name_.emplace(schema_[i].name, i);
}

void EventBuffer::add(Time time, std::span<const Value> values) {
  if (values.size() != schema_.size())
    throw Error("expected {}, found {}", plural(schema_.size(), "value"), values.size());
  const size_t row = size();
  for (size_t i = 0; i < values.size(); ++i) {
    Storage& storage = storage_[i];
    const bool is_null = values[i].is_null();
    with_type(schema_[i].type, [&]<class T>(T blank) {
      const T cell = is_null ? blank : convert<T>(schema_[i], values[i], arena_);
      storage.cells.truncate(row * sizeof cell);  // drops what a refused event left
      storage.cells.append({reinterpret_cast<const char*>(&cell), sizeof cell});
    });
    storage.nulls.truncate(row);
    storage.nulls.append(static_cast<char>(is_null));
    storage.has_nulls |= is_null;
  }
  times_.push_back(time);
}

size_t EventBuffer::attribute_for(size_t position, std::string_view key) {
  if (position == last_seen_.size()) last_seen_.push_back(0);
  size_t& guess = last_seen_[position];
  if (schema_[guess].name == key) return guess;
  const auto found = by_name_.find(key);
  return found == by_name_.end() ? schema_.size() : (guess = found->second);
}

void EventBuffer::add_map(Time time, Value map, Absence absence) {
  if (!map.is(Kind::map)) throw Error("an event must be a map of its attributes, not {}", describe(map.kind()));
  std::ranges::fill(row_, Value());
  const auto fields = map.fields();
  for (size_t position = 0; position < fields.size(); ++position) {
    const size_t attribute = attribute_for(position, fields[position].key.text());
    if (attribute == row_.size()) continue;
    // Formats that have only text, such as CSV, leave a cell empty for null.
    const Value value = fields[position].value;
    row_[attribute] =
        schema_[attribute].type < Type::string && value.is_string() && value.text().empty() ? Value() : value;
  }
  for (size_t i = 0; i < row_.size() && absence != Absence::allowed; ++i) {
    const std::string& name = schema_[i].name;
    if (!row_[i].is_null() || ((absence == Absence::null_allowed || schema_[i].type == Type::object) && map.find(name)))
      continue;
    throw Error("attribute '{}' is {}", name, !map.find(name) ? "missing" : map[name].is_null() ? "null" : "empty");
  }
  add(time, row_);
}

void EventBuffer::own_last() {
  for (size_t i = 0; i < schema_.size(); ++i) {
    char* const cells = storage_[i].cells.data();
    if (schema_[i].type == Type::string) {
      auto& text = reinterpret_cast<std::string_view*>(cells)[size() - 1];
      text = arena_.copy(text);
    } else if (schema_[i].type == Type::object) {
      auto& object = reinterpret_cast<Value*>(cells)[size() - 1];
      object = deep_copy(object, arena_);
    }
  }
}

Events EventBuffer::events() {
  for (size_t i = 0; i < schema_.size(); ++i) {
    const Storage& storage = storage_[i];
    columns_[i] = {schema_[i].type, storage.cells.data(),
                   storage.has_nulls ? reinterpret_cast<const bool*>(storage.nulls.data()) : nullptr};
  }
  return {size(), columns_, times_.data()};
}

void EventBuffer::clear() {
  times_.clear();
  for (Storage& storage : storage_) storage.has_nulls = false;
  arena_.clear();
}

}  // namespace catena
