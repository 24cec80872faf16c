#include "core/support/diagnostic.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/support/charset.hpp"
#include "core/support/file.hpp"
#include "core/support/redaction.hpp"
#include "core/support/text.hpp"

namespace catena {
namespace {

constexpr size_t largest_user_file = size_t{16} << 20;
constexpr size_t most_errors = 50;

bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }
size_t characters(std::string_view text) { return text.size() - std::ranges::count_if(text, continues_character); }

struct Line {
  size_t number;
  std::string_view before;  // the part of the line ahead of the span
  std::string_view rest;
};

// Those of the last source asked about are kept, since every query of a long app asks for its place.
const std::vector<size_t>& line_starts(const SourcePtr& source) {
  thread_local std::weak_ptr<const Source> last;
  thread_local std::vector<size_t> starts;
  if (last.lock() == source) return starts;
  last = source, starts = {0};
  const char ending = source->text.find('\n') == std::string::npos ? '\r' : '\n';
  while (const size_t start = source->text.find(ending, starts.back()) + 1) starts.push_back(start);
  return starts;
}

Line line_of(const Span& span) {
  const std::string_view text = span.source->text;
  const std::string_view ahead = text.substr(0, span.offset), rest = text.substr(ahead.size());
  const std::vector<size_t>& starts = line_starts(span.source);
  const size_t number = std::ranges::upper_bound(starts, ahead.size()) - starts.begin();
  return {number, ahead.substr(starts[number - 1]), rest.substr(0, rest.find_first_of("\r\n"))};
}

// A space for each control character, so that the caret stays under its column.
std::string with_controls_blanked(std::string_view text) {
  std::string result(text.substr(0, utf8_prefix(text)));
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' '; }, ' ');
  return result;
}

// Counts a swap of neighbours as one edit.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older, previous, current(b.size() + 1);
  std::iota(current.begin(), current.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older = std::exchange(previous, current);
    current[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      current[j] = std::min({previous[j] + 1, current[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        current[j] = std::min(current[j], older[j - 2] + 1);
      }
    }
  }
  return current.back();
}

}  // namespace

SourcePtr make_source(std::string name, std::string_view bytes) {
  auto source = std::make_shared<Source>(Source{std::move(name), std::string(without_prefix(bytes, byte_order_mark))});
  try {
    if (is_utf16(bytes)) {
      source->text = CharsetConverter("UTF-16", "UTF-8")(bytes);
    }
  } catch (const Error& error) {
    throw Mistakes({source, 0, 1}, error.what(), "save the file as UTF-8");
  }
  const size_t bad = std::min(utf8_prefix(source->text), source->text.find('\0'));
  if (bad < source->text.size()) throw Mistakes({source, bad, 1}, "this is not UTF-8 text", "save the file as UTF-8");
  return source;
}

std::string read_user_file(const std::string& path) {
  try {
    const File file(path, O_RDONLY);
    Buffer content;
    while (file.read(content, 1 << 16) > 0) {
      if (content.size() > largest_user_file) throw Error("{} is over the limit of 16 MiB", path);
    }
    return std::string(content.view());
  } catch (const Error& error) {
    throw Mistakes({}, error.what());
  }
}

Span Span::through(const Span& last) const {
  return {source, offset, std::max(last.offset + last.length, offset + length) - offset};
}

std::string Span::place() const {
  if (!source) return "catena";
  const Line line = line_of(*this);
  return fmt::format("{}:{}:{}", source->name, line.number, characters(line.before) + 1);
}

std::string Diagnostic::render() const {
  const std::string heading = fmt::format("{}: {}: {}", at.place(), is_warning ? "warning" : "error", message);
  if (!at.source) return hint.empty() ? heading + "\n" : fmt::format("{} ({})\n", heading, hint);
  constexpr size_t context = 120;
  auto [number, before, rest] = line_of(at);
  const std::string masked = mask_credentials(std::string(before).append(rest));
  rest = std::string_view(masked).substr(before.size());
  before = std::string_view(masked).substr(0, before.size());
  while (before.size() > context || (!before.empty() && continues_character(before[0]))) before.remove_prefix(1);
  rest = rest.substr(0, context);
  const size_t width = std::max<size_t>(1, characters(rest.substr(0, at.length)));
  return fmt::format("{}\n{:5} | {}{}\n      | {}^{}{}{}\n", heading, number, with_controls_blanked(before),
                     with_controls_blanked(rest), std::string(characters(before), ' '), std::string(width - 1, '~'),
                     hint.empty() ? "" : " ", hint);
}

Mistakes::Mistakes(std::vector<Diagnostic> diagnostics) : diagnostics_(std::move(diagnostics)) {
  for (const Diagnostic& each : diagnostics_) rendered_ += each.render();
}

void Report::error(Span at, std::string message, std::string hint) {
  const bool repeated = std::ranges::any_of(errors_, [&](const Diagnostic& earlier) {
    return earlier.at.source == at.source && earlier.at.offset == at.offset && earlier.message == message;
  });
  if (!repeated && errors_.size() < most_errors)
    errors_.push_back({std::move(at), std::move(message), std::move(hint)});
}

void Report::warn(Span at, std::string message, std::string hint) {
  warnings_.push_back({std::move(at), std::move(message), std::move(hint), true});
}

void Report::throw_errors() const {
  if (has_errors()) throw Mistakes(errors_);
}

std::string suggest(std::string_view written, const std::vector<std::string>& candidates) {
  const std::string wanted = lower_case(written.substr(0, 100));
  const std::string* nearest = nullptr;
  size_t limit = wanted.size() / 3 + 2;
  for (const std::string& candidate : candidates) {
    const std::string name = lower_case(candidate.substr(0, 100));
    const bool extends =
        std::min(name.size(), wanted.size()) >= 3 && (name.starts_with(wanted) || wanted.starts_with(name));
    const size_t distance = std::min(edit_distance(wanted, name), extends ? 2 : SIZE_MAX);
    if (distance < std::min(limit, wanted.size())) {
      nearest = &candidate;
      limit = distance;
    }
  }
  if (nearest) return fmt::format("did you mean '{}'?", *nearest);
  if (candidates.empty() || candidates.size() > 12) return {};
  return fmt::format("the choices are: {}", fmt::join(candidates, ", "));
}

}  // namespace catena
