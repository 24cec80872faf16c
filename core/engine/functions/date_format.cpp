#include "core/engine/functions/date_format.hpp"

#include <fmt/format.h>

#include <cctype>

#include "core/engine/functions/java.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

using Text = std::string_view;

constexpr Text months[] = {"January", "February", "March",     "April",   "May",      "June",
                           "July",    "August",   "September", "October", "November", "December"};
constexpr Text weekdays[] = {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"};
constexpr Text halves[] = {"AM", "PM"}, eras[] = {"BC", "AD"};
// The abbreviations that mean one thing in mail and HTTP, and those of central Europe.
constexpr std::pair<Text, int> zone_hours[] = {{"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5},
                                               {"MST", -7}, {"MDT", -6}, {"PST", -8}, {"PDT", -7},
                                               {"CET", 1},  {"CEST", 2}, {"UTC", 0},  {"GMT", 0}};

int weekday_of(cctz::civil_day day) { return static_cast<int>(cctz::get_weekday(day)); }

int64_t number_for(char letter, const LocalTime& time) {
  const cctz::civil_second& civil = time.civil;
  const cctz::civil_day day(civil);
  switch (letter) {
    case 'y':
      return civil.year() > 0 ? civil.year() : 1 - civil.year();
    case 'Y':
      return Weeks().year_of(day).year();
    case 'M':
    case 'L':
      return civil.month();
    case 'w':
      return Weeks().number_of(day);
    case 'W':
      return (day - Weeks().first_in(cctz::civil_month(day))) / 7 + 1;
    case 'D':
      return cctz::get_yearday(day);
    case 'd':
      return civil.day();
    case 'F':
      return (civil.day() + 6) / 7;
    case 'u':
      return weekday_of(day) + 1;
    case 'H':
      return civil.hour();
    case 'k':
      return (civil.hour() + 23) % 24 + 1;
    case 'K':
      return civil.hour() % 12;
    case 'h':
      return (civil.hour() + 11) % 12 + 1;
    case 'm':
      return civil.minute();
    case 's':
      return civil.second();
    default:
      return time.millisecond;
  }
}

void write_number(int64_t number, size_t width, TextBuilder& out) {
  const fmt::format_int digits(number);
  for (size_t size = digits.size(); size < width; ++size) out << "0";
  out << Text(digits.data(), digits.size());
}

// `detail` is 1 for +02, 2 for +0200, and 3 for +02:00.
void write_offset(int seconds, size_t detail, TextBuilder& out) {
  write_number(std::abs(seconds) / 3600, 2, out << (seconds < 0 ? "-" : "+"));
  if (detail > 1) write_number(std::abs(seconds) / 60 % 60, 2, out << (detail > 2 ? ":" : ""));
}

// Takes things off the front of a text, and remembers whether all were there.
struct Scanner {
  Text rest;
  bool is_sound = true;

  size_t digits_ahead() const {
    return std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }) - rest.begin();
  }
  bool accept(Text word) {
    return equal_ignoring_case(rest.substr(0, word.size()), word) && (rest.remove_prefix(word.size()), true);
  }
  Text digits(size_t most) {
    const Text taken = rest.substr(0, std::min(most, digits_ahead()));
    rest.remove_prefix(taken.size());
    return taken;
  }
  int number(size_t most_digits) {
    const std::optional<int> value = parse_number<int>(digits(most_digits));
    is_sound &= value.has_value();
    return value.value_or(0);
  }
  int name(std::span<const Text> names) {
    for (size_t i = 0; i < names.size(); ++i) {
      if (accept(names[i]) || accept(names[i].substr(0, 3))) return static_cast<int>(i);
    }
    is_sound = false;
    return 0;
  }
  int offset() {
    const auto* named = std::ranges::find_if(zone_hours, [&](const auto& each) { return accept(each.first); });
    const bool is_named = named != std::end(zone_hours);
    const std::optional<int> seconds = is_named && named->second != 0 ? named->second * 3600 : take_offset(rest);
    is_sound &= is_named || seconds;
    return seconds.value_or(0);
  }
};

}  // namespace

// What a text says, before it is put together.
struct DateFormat::Fields {
  int year = 1970, month = 1, hour = 0, minute = 0, second = 0, millisecond = 0;
  std::optional<int> day, day_of_year, hour_of_day, offset, week, week_of_month, weekday, weekday_in_month;
  Text finer_digits;  // of a fraction of a second, after its first three
  bool is_afternoon = false, is_before_christ = false;

  void set(char letter, int number) {
    switch (letter) {
      case 'y':
      case 'Y':
        year = number;
        break;
      case 'M':
      case 'L':
        month = number;
        break;
      case 'D':
        day_of_year = number;
        break;
      case 'd':
        day = number;
        break;
      case 'w':
        week = number;
        break;
      case 'W':
        week_of_month = number;
        break;
      case 'F':
        weekday_in_month = number;
        break;
      case 'u':
        weekday = number - 1;
        break;
      case 'H':
        hour_of_day = number;
        break;
      case 'k':
        hour_of_day = number == 24 ? 0 : number;
        break;
      case 'K':
        hour = number;
        break;
      case 'h':
        hour = number == 12 ? 0 : number;
        break;
      case 'm':
        minute = number;
        break;
      case 's':
        second = number;
        break;
      default:
        millisecond = number;
    }
  }

  // A week only repeats what a day says.
  cctz::civil_day date() const {
    const cctz::civil_year whole_year(is_before_christ ? 1 - year : year);
    const cctz::civil_day first = cctz::civil_month(whole_year.year(), month);
    const auto in_week = [&](cctz::civil_day start, int64_t number) {
      return cctz::next_weekday(start - 1, static_cast<cctz::weekday>((weekday.value_or(6) + 7L) % 7)) +
             7 * (number - 1);
    };
    if (day_of_year) return cctz::civil_day(whole_year) + (*day_of_year - 1);
    if (day) return first + (*day - 1);
    if (week) return in_week(Weeks().first_in(whole_year), *week);
    if (week_of_month) return in_week(Weeks().first_in(first), *week_of_month);
    return weekday_in_month ? in_week(first, *weekday_in_month) : first;
  }

  Time time_in(const Zone& zone) const {
    const cctz::civil_day date = this->date();
    const cctz::civil_second civil(date.year(), date.month(), date.day(),
                                   hour_of_day ? *hour_of_day : hour + (is_afternoon ? 12L : 0L), minute, second);
    return (offset ? Zone().time_of(civil - *offset) : zone.time_of(civil)) + millisecond;
  }
};

bool DateFormat::Part::is_number() const {
  return letter == 'M' || letter == 'L' ? width < 3 : Text("yYwWDdFuHkKhmsS").find(letter) != Text::npos;
}

DateFormat::DateFormat(Text pattern) : pattern_(pattern) {
  bool is_quoted = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    if (c == '\'' && !pattern.substr(i).starts_with("''")) {
      is_quoted = !is_quoted;
    } else if (is_quoted || std::isalpha(static_cast<unsigned char>(c)) == 0) {
      if (parts_.empty() || parts_.back().letter != 0) parts_.push_back({0, 0});
      parts_.back().text += pattern[c == '\'' ? ++i : i];
    } else if (i > 0 && pattern[i - 1] == c) {
      ++parts_.back().width;
    } else if (parts_.push_back({c, 1}); !parts_.back().is_number() && Text("GEazZX").find(c) == Text::npos) {
      throw Error("'{0}' means nothing in the date format {1}; for the letter itself, write \"...'{0}'...\"", c,
                  quote(pattern));
    } else {
      parts_.back().is_fraction = c == 'S' && i > 0 && (pattern[i - 1] == '.' || pattern[i - 1] == ',');
    }
  }
  for (Part& part : parts_) {
    if (part.letter == 'u' && part.width == 4) part.letter = 'y';  // as in java.time
  }
}

Text DateFormat::format(const LocalTime& time, Arena& arena) const { return write(time, "", arena); }

Time DateFormat::parse(Text text) const { return read(text).time_in(Zone()); }

Text DateFormat::convert(Text text, const Zone& from, const Zone& to, Arena& arena) const {
  const Fields fields = read(text);
  return write(to.at(fields.time_in(from)), fields.finer_digits, arena);
}

Text DateFormat::write(const LocalTime& time, Text finer_digits, Arena& arena) const {
  TextBuilder out(arena);
  for (const Part& part : parts_) {
    const auto& [letter, width, text, is_fraction] = part;
    const size_t name_size = width < 4 ? 3 : Text::npos;
    if (letter == 0) {
      out << text;
    } else if (is_fraction && width > 3) {
      write_number(time.millisecond, 3, out);
      for (size_t i = 0; i < width - 3; ++i) out << (i < finer_digits.size() ? finer_digits.substr(i, 1) : "0");
    } else if (part.is_number()) {
      const int64_t number = number_for(letter, time);
      write_number((letter == 'y' || letter == 'Y') && width == 2 ? number % 100 : number, width, out);
    } else if (letter == 'M' || letter == 'L') {
      out << months[time.civil.month() - 1].substr(0, name_size);
    } else if (letter == 'E') {
      out << weekdays[weekday_of(cctz::civil_day(time.civil))].substr(0, name_size);
    } else if (letter == 'a' || letter == 'G') {
      out << (letter == 'a' ? halves[time.civil.hour() / 12] : eras[time.civil.year() > 0 ? 1 : 0]);
    } else if (letter == 'z') {
      out << time.abbreviation;
    } else if (time.offset == 0 && (letter == 'X' || width == 2)) {
      out << "Z";
    } else {
      write_offset(time.offset, letter == 'X' ? width : width == 2 ? 3 : 2, out);
    }
  }
  return out.view();
}

DateFormat::Fields DateFormat::read(Text text) const {
  Scanner in{text};
  Fields fields;
  for (const Part& part : parts_) {
    const char letter = part.letter;
    if (letter == 0) {
      in.is_sound &= in.accept(part.text);
    } else if (part.is_fraction && in.digits_ahead() > 3) {  // Java would take microseconds for milliseconds
      fields.millisecond = in.number(3);
      fields.finer_digits = in.digits(SIZE_MAX);
    } else if (part.is_number()) {
      in.rest.remove_prefix(std::min(in.rest.find_first_not_of(' '), in.rest.size()));
      const bool abuts = &part != &parts_.back() && (&part + 1)->is_number();
      const int number = in.number(abuts ? part.width : SIZE_MAX);
      const bool is_short_year = (letter == 'y' || letter == 'Y') && part.width <= 2 && number < 100;
      fields.set(letter, is_short_year ? number + (number < 50 ? 2000 : 1900) : number);
    } else if (letter == 'M' || letter == 'L') {
      fields.month = in.name(months) + 1;
    } else if (letter == 'E') {
      fields.weekday = in.name(weekdays);
    } else if (letter == 'a') {
      fields.is_afternoon = in.name(halves) == 1;
    } else if (letter == 'G') {
      fields.is_before_christ = in.name(eras) == 0;
    } else {
      fields.offset = in.offset();
    }
  }
  if (!in.is_sound) throw Error("{} does not have the format {}", quote(text), quote(pattern_));
  return fields;
}

Time parse_iso_time(Text text) {
  Scanner in{trim(text)};
  const auto next = [&](Text separator) { return in.accept(separator) || in.digits_ahead() > 0 ? in.number(2) : -1; };
  const int year = in.digits_ahead() >= 4 ? in.number(4) : -1, month = next("-"), day = next("-");
  const bool has_time = in.accept("T") || in.accept(" ");
  const int hour = has_time ? in.number(2) : 0, minute = has_time ? std::max(next(":"), 0) : 0,
            second = has_time ? std::max(next(":"), 0) : 0;
  int millisecond = 0;
  if (has_time && (in.accept(".") || in.accept(","))) {
    const size_t digits = in.digits_ahead();
    millisecond = in.number(3) * (digits == 1 ? 100 : digits == 2 ? 10 : 1);
    in.digits(SIZE_MAX);
  }
  in.accept(" ");
  const int offset = in.rest.empty() || in.accept("z") ? 0 : in.offset();
  const bool names_zone = in.rest.starts_with('[') && in.rest.ends_with(']');  // Java adds it after the offset

  const cctz::civil_day date(year, month, day);
  const bool is_on_clock = hour < 24 ? minute < 60 && second <= 60 : hour == 24 && minute + second + millisecond == 0;
  if (!in.is_sound || !(in.rest.empty() || names_zone) || year < 0 || date.month() != month || date.day() != day ||
      !is_on_clock)
    throw Error("{} is not a time like '2024-03-01T12:30:00Z'; give its format", quote(text));
  return Zone().time_of(cctz::civil_second(year, month, day, hour, minute, second - offset)) + millisecond;
}

}  // namespace catena::engine
