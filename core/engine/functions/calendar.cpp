#include "core/engine/functions/calendar.hpp"

#include <unicode/locid.h>
#include <unicode/ucal.h>

#include <cctype>
#include <filesystem>
#include <utility>

#include <catena/value.hpp>

#include "core/support/text.hpp"

namespace catena::engine {
namespace {

// java.time.ZoneId.SHORT_IDS
constexpr std::pair<std::string_view, std::string_view> short_names[] = {{"ACT", "Australia/Darwin"},
                                                                         {"AET", "Australia/Sydney"},
                                                                         {"AGT", "America/Argentina/Buenos_Aires"},
                                                                         {"ART", "Africa/Cairo"},
                                                                         {"AST", "America/Anchorage"},
                                                                         {"BET", "America/Sao_Paulo"},
                                                                         {"BST", "Asia/Dhaka"},
                                                                         {"CAT", "Africa/Harare"},
                                                                         {"CNT", "America/St_Johns"},
                                                                         {"CST", "America/Chicago"},
                                                                         {"CTT", "Asia/Shanghai"},
                                                                         {"EAT", "Africa/Addis_Ababa"},
                                                                         {"ECT", "Europe/Paris"},
                                                                         {"EST", "-05:00"},
                                                                         {"HST", "-10:00"},
                                                                         {"IET", "America/Indiana/Indianapolis"},
                                                                         {"IST", "Asia/Kolkata"},
                                                                         {"JST", "Asia/Tokyo"},
                                                                         {"MIT", "Pacific/Apia"},
                                                                         {"MST", "-07:00"},
                                                                         {"NET", "Asia/Yerevan"},
                                                                         {"NST", "Pacific/Auckland"},
                                                                         {"PLT", "Asia/Karachi"},
                                                                         {"PNT", "America/Phoenix"},
                                                                         {"PRT", "America/Puerto_Rico"},
                                                                         {"PST", "America/Los_Angeles"},
                                                                         {"SST", "Pacific/Guadalcanal"},
                                                                         {"VST", "Asia/Ho_Chi_Minh"}};

// The name may come from an event, and cctz would open any path, and remember each name that it is given.
bool is_in_zone_database(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/_+-").find(c) != std::string_view::npos;
  };
  const char* const folder = std::getenv("TZDIR");
  std::error_code ignored;
  return !name.empty() && name[0] >= 'A' && name[0] <= 'Z' && std::ranges::all_of(name, is_plain) &&
         name.find("//") == std::string_view::npos &&
         std::filesystem::is_regular_file(std::filesystem::path(folder ? folder : "/usr/share/zoneinfo") / name,
                                          ignored);
}

}  // namespace

Zone::Zone(std::string_view name) {
  const auto* alias = std::ranges::find(short_names, name, [](const auto& each) { return each.first; });
  if (alias != std::end(short_names)) name = alias->second;
  if (name == "UTC" || name == "GMT") return;
  std::string_view rest = name.substr(name.starts_with("UTC") || name.starts_with("GMT") ? 3 : 0);
  if (const std::optional<int> offset = take_offset(rest); offset && rest.empty()) {
    zone_ = cctz::fixed_time_zone(cctz::seconds(*offset));
  } else if (!is_in_zone_database(name) || !cctz::load_time_zone(std::string(name), &zone_)) {
    throw Error("{} is not a time zone like 'Europe/Paris' or '+05:30'", quote(name));
  }
}

LocalTime Zone::at(Time time) const {
  const Time millisecond = time % 1000, seconds = time / 1000 - (millisecond < 0 ? 1 : 0);
  const auto local = zone_.lookup(cctz::time_point<cctz::seconds>(cctz::seconds(seconds)));
  return {local.cs, static_cast<int>(millisecond + 1000) % 1000, local.offset, local.abbr};
}

Time Zone::time_of(cctz::civil_second civil) const {
  const int64_t seconds = zone_.lookup(civil).pre.time_since_epoch().count();
  if (std::abs(seconds) > INT64_MAX / 2000) throw Error("the year {} is out of range", civil.year());
  return seconds * 1000;
}

std::optional<int> take_offset(std::string_view& text) {
  if (text.starts_with('Z')) return text.remove_prefix(1), 0;
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  std::string_view rest = text.substr(1);
  const auto two_digits = [&] {
    const std::string_view digits = rest.substr(0, std::min<size_t>(2, rest.find_first_not_of("0123456789")));
    rest.remove_prefix(digits.size());
    return parse_number<int>(digits);
  };
  const std::optional<int> hours = two_digits();
  rest = without_prefix(rest, ":");
  const int minutes = two_digits().value_or(0);
  if (!hours || *hours > 18 || minutes > 59) return std::nullopt;
  return (std::exchange(text, rest)[0] == '-' ? -60 : 60) * (*hours * 60 + minutes);
}

Weeks::Weeks(std::string_view locale) {
  icu::Locale asked(std::string(locale).c_str());
  const bool has_language = *asked.getISO3Language() != '\0';
  UErrorCode status = U_ZERO_ERROR;
  asked.addLikelySubtags(status);
  // Only the country matters. The name may come from an event, and ICU remembers each one that it opens.
  const icu::Locale known("en", *asked.getISO3Country() != '\0' ? asked.getCountry() : "001");
  const icu::LocalUCalendarPointer calendar(ucal_open(u"UTC", -1, known.getName(), UCAL_GREGORIAN, &status));
  if (U_FAILURE(status) || !has_language) throw Error("{} is not a locale like 'fr_FR'", quote(locale));
  first_day = static_cast<cctz::weekday>(
      (ucal_getAttribute(calendar.getAlias(), UCAL_FIRST_DAY_OF_WEEK) + 7 - UCAL_MONDAY) % 7);
  fewest_days = ucal_getAttribute(calendar.getAlias(), UCAL_MINIMAL_DAYS_IN_FIRST_WEEK);
}

cctz::civil_day Weeks::first_in(cctz::civil_day start) const {
  return cctz::prev_weekday(start + fewest_days, first_day);
}

cctz::civil_year Weeks::year_of(cctz::civil_day day) const {
  const cctz::civil_year year(day);
  return day < first_in(year) ? year - 1 : day < first_in(year + 1) ? year : year + 1;
}

}  // namespace catena::engine
