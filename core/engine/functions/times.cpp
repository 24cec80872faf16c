// The `time` namespace. "Now" is the app's time, and the zone is UTC wherever none is given.
#include "core/engine/functions/adapter.hpp"
#include "core/engine/functions/date_format.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::engine {
namespace {

using Text = std::string_view;
using Format = const DateFormat*;

constexpr Time day_length = 24 * 3600 * 1000;

const DateFormat to_the_millisecond("yyyy-MM-dd HH:mm:ss.SSS"), to_the_second("yyyy-MM-dd HH:mm:ss"),
    date_alone("yyyy-MM-dd"), time_alone("HH:mm:ss"), weekday_alone("EEEE");

struct Unit {
  explicit Unit(Text name) {
    constexpr Text names[] = {"second", "minute", "hour", "day", "week", "month", "quarter", "year"};
    const auto* found = std::ranges::find(names, lower_case(name));
    if (found == std::end(names))
      throw Error("{} is not SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR", quote(name));
    index = found - names;
  }
  size_t index;
};

Time parse(Text date, Format format) { return format ? format->parse(date) : parse_iso_time(date); }
Text print(Time time, const DateFormat& format, Arena& arena) { return format.format(Zone().at(time), arena); }

// A day past the end of a shorter month becomes its last.
Time shifted(Time time, int64_t amount, Unit unit) {
  constexpr Time lengths[] = {1000, 60'000, 3'600'000, day_length, 7 * day_length};
  constexpr int months[] = {1, 3, 12};
  if (unit.index < std::size(lengths)) {
    if (__builtin_add_overflow(time, amount * lengths[unit.index], &time)) throw Error("the result is out of range");
    return time;
  }
  const LocalTime local = Zone().at(time);
  const cctz::civil_month month = cctz::civil_month(local.civil) + amount * months[unit.index - std::size(lengths)];
  const cctz::civil_day day =
      std::min(cctz::civil_day(month) + (local.civil.day() - 1), cctz::civil_day(month + 1) - 1);
  return Zone().time_of(cctz::civil_second(day) + (local.civil - cctz::civil_second(cctz::civil_day(local.civil)))) +
         local.millisecond;
}

template <int64_t sign>
void declare_shift(const char* name, const char* summary, query::Catalog& catalog) {
  const std::vector functions = {
      function(name, "date, amount, unit, format", summary,
               [](Arena& arena, Text date, int32_t amount, const Unit& unit, Format format) {
                 return print(shifted(parse(date, format), sign * amount, unit), format ? *format : to_the_millisecond,
                              arena);
               }),
      function(name, "milliseconds, amount, unit", "The same in milliseconds since 1970, given as a string.",
               [](Arena& arena, Time time, int32_t amount, const Unit& unit) {
                 return to_text(shifted(time, sign * amount, unit), arena);
               }),
  };
  add_functions(catalog, functions);
}

int32_t extract(Time time, Unit unit, const Weeks* weeks) {
  const cctz::civil_second civil = Zone().at(time).civil;
  constexpr size_t week = 4;
  if (unit.index == week) return (weeks ? *weeks : Weeks()).number_of(cctz::civil_day(civil));
  const int parts[] = {civil.second(),
                       civil.minute(),
                       civil.hour(),
                       civil.day(),
                       0,
                       civil.month(),
                       (civil.month() + 2) / 3,
                       static_cast<int>(civil.year())};
  return parts[unit.index];
}

int64_t days_between(Time later, Time earlier) {
  return static_cast<int64_t>((__int128_t{later} - earlier) / day_length);
}

}  // namespace

void declare_times(query::Catalog& catalog) {
  const std::vector functions = {
      function("time:currentDate", "", "The app's date, as yyyy-MM-dd.",
               [](Arena& arena, Now now) { return print(now.milliseconds, date_alone, arena); }),
      function("time:currentTime", "", "The app's time of day, as HH:mm:ss.",
               [](Arena& arena, Now now) { return print(now.milliseconds, time_alone, arena); }),
      function("time:currentTimestamp", "zone", "The app's time, as yyyy-MM-dd HH:mm:ss.",
               [](Arena& arena, Now now, const Zone* zone) {
                 return to_the_second.format((zone ? *zone : Zone()).at(now.milliseconds), arena);
               }),
      function("time:utcTimestamp", "format", "The app's time, by default as yyyy-MM-dd HH:mm:ss.",
               [](Arena& arena, Now now, Format format) {
                 return print(now.milliseconds, format ? *format : to_the_second, arena);
               }),
      function("time:timestampInMilliseconds", "date, format",
               "A date, or else the app's time, in milliseconds since 1970.",
               [](Now now, std::optional<Text> date, Format format) {
                 return date ? parse(*date, format) : now.milliseconds;
               }),
      function("time:date", "date, format", "The date without its time of day, as yyyy-MM-dd.",
               [](Arena& arena, Text date, Format format) { return print(parse(date, format), date_alone, arena); }),
      function("time:dayOfWeek", "date, format", "The day of the week, such as Monday.",
               [](Arena& arena, Text date, Format format) { return print(parse(date, format), weekday_alone, arena); }),
      function("time:dateDiff", "date, earlier, format, earlierFormat",
               "The whole days from the second date to the first.",
               [](Text date, Text earlier, Format format, Format earlier_format) {
                 return days_between(parse(date, format), parse(earlier, earlier_format));
               }),
      function("time:dateDiff", "milliseconds, earlier", "The whole days from the second time to the first.",
               [](Time time, Time earlier) noexcept { return days_between(time, earlier); }),
      function("time:dateFormat", "date, targetFormat, format", "The date in another format.",
               [](Arena& arena, Text date, const DateFormat& target, Format format) {
                 return print(parse(date, format), target, arena);
               }),
      function("time:dateFormat", "milliseconds, targetFormat", "A time in a format.",
               [](Arena& arena, Time time, const DateFormat& target) { return print(time, target, arena); }),
      function("time:extract", "unit, date, format, locale",
               "One part of a date. Weeks are numbered as in the locale, by default en_US.",
               [](const Unit& unit, Text date, Format format, const Weeks* weeks) {
                 return extract(parse(date, format), unit, weeks);
               }),
      function("time:extract", "milliseconds, unit, locale", "One part of a time.",
               [](Time time, const Unit& unit, const Weeks* weeks) { return extract(time, unit, weeks); }),
      function("time:timezoneConvert", "date, format, targetZone, zone",
               "What a clock in another zone shows at that time.",
               [](Arena& arena, Text date, const DateFormat& format, const Zone& target, const Zone* zone) {
                 return format.convert(date, zone ? *zone : Zone(), target, arena);
               }),
  };
  add_functions(catalog, functions);
  declare_shift<1>("time:dateAdd",
                   "The date plus an amount of some unit, in the same format, or else as yyyy-MM-dd HH:mm:ss.SSS.",
                   catalog);
  declare_shift<-1>("time:dateSub",
                    "The date less an amount of some unit, in the same format, or else as yyyy-MM-dd HH:mm:ss.SSS.",
                    catalog);
}

}  // namespace catena::engine
