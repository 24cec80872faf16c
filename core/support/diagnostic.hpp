// Mistakes in the files that users write, and the one renderer that shows them.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <catena/value.hpp>

namespace catena {

/// The text of one file, in UTF-8 with no byte order mark.
struct Source {
  std::string name;
  std::string text;
};
using SourcePtr = std::shared_ptr<const Source>;

/// Takes UTF-8, or UTF-16 with a byte order mark. Throws Mistakes otherwise.
SourcePtr make_source(std::string name, std::string_view bytes);
/// The bytes of a file that a user wrote. Throws Mistakes if it cannot be read, or is absurdly large.
std::string read_user_file(const std::string& path);
inline SourcePtr read_source(const std::string& path) { return make_source(path, read_user_file(path)); }

/// A stretch of a source, or nowhere.
struct Span {
  SourcePtr source;
  size_t offset = 0;
  size_t length = 0;

  Span through(const Span& last) const;
  /// "file:line:column"
  std::string place() const;
};

struct Diagnostic {
  Span at;
  std::string message;
  std::string hint = {};
  bool is_warning = false;

  std::string render() const;
};

/// One or more errors in the user's files. what() is their rendering.
class Mistakes : public std::exception {
 public:
  explicit Mistakes(std::vector<Diagnostic> diagnostics);
  Mistakes(Span at, std::string message, std::string hint = {})
      : Mistakes(std::vector<Diagnostic>{{std::move(at), std::move(message), std::move(hint)}}) {}

  const char* what() const noexcept override { return rendered_.c_str(); }
  const std::vector<Diagnostic>& diagnostics() const { return diagnostics_; }

 private:
  std::vector<Diagnostic> diagnostics_;
  std::string rendered_;
};

/// Collects diagnostics, so that one run reports every mistake that it can find.
class Report {
 public:
  void error(Span at, std::string message, std::string hint = {});
  void warn(Span at, std::string message, std::string hint = {});

  /// Runs `step`, and returns false if it threw Mistakes, which are noted.
  template <class Step>
  bool attempt(Step&& step) {
    try {
      step();
      return true;
    } catch (const Mistakes& mistakes) {
      for (const Diagnostic& each : mistakes.diagnostics()) error(each.at, each.message, each.hint);
      return false;
    }
  }

  bool has_errors() const { return !errors_.empty(); }
  void throw_errors() const;
  const std::vector<Diagnostic>& warnings() const { return warnings_; }

 private:
  std::vector<Diagnostic> errors_, warnings_;
};

/// "did you mean 'x'?" for the candidate nearest to `written`; else a short list of them all; else nothing.
std::string suggest(std::string_view written, const std::vector<std::string>& candidates);

/// As suggest(), taking each candidate's name with `name_of`.
template <class Range, class Name>
std::string suggest(std::string_view written, const Range& candidates, Name name_of) {
  std::vector<std::string> names;
  for (const auto& candidate : candidates) names.emplace_back(std::invoke(name_of, candidate));
  return suggest(written, names);
}

}  // namespace catena
