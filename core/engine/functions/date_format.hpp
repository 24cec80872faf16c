// Dates as text: the patterns of Java's SimpleDateFormat, in English, and ISO 8601.
// ICU's patterns look the same, but several letters differ, and its two-digit years depend on the wall clock.
#pragma once

#include <catena/value.hpp>

#include "core/engine/functions/calendar.hpp"

namespace catena::engine {

class DateFormat {
 public:
  /// Throws an Error that says what is wrong.
  explicit DateFormat(std::string_view pattern);

  std::string_view format(const LocalTime& time, Arena& arena) const;
  /// As lenient as Java: month 13 is January of the next year, and what follows the last field is ignored.
  /// UTC, unless the text has an offset. Throws an Error.
  Time parse(std::string_view text) const;
  /// The same moment in another zone. `from` is for a text that has no offset.
  std::string_view convert(std::string_view text, const Zone& from, const Zone& to, Arena& arena) const;

 private:
  struct Part {
    char letter;  // 0 for plain text
    size_t width;
    std::string text = {};
    bool is_fraction = false;  // an S after a point or a comma

    bool is_number() const;
  };

  struct Fields;

  Fields read(std::string_view text) const;
  std::string_view write(const LocalTime& time, std::string_view finer_digits, Arena& arena) const;

  std::string pattern_;
  std::vector<Part> parts_;
};

/// Takes "2024-03-01", "2024-03-01 12:30:00.250", "20240301T1230+0200" and so on. UTC, unless the text has an offset.
Time parse_iso_time(std::string_view text);

}  // namespace catena::engine
