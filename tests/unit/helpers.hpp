#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <ostream>

#include <catena/batch.hpp>

namespace catena::test {

/// What `action` throws, or "" if it does not.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
    return "";
  } catch (...) {
    return current_error();
  }
}

inline void check_contains(const std::string& text, const std::string& part) {
  CHECK_MESSAGE(text.find(part) != std::string::npos, "'", part, "' is not in: ", text);
}

class TemporaryFolder {
 public:
  TemporaryFolder() { REQUIRE(::mkdtemp(path.data()) != nullptr); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::string write(const std::string& name, std::string_view content) const {
    std::ofstream(path + "/" + name, std::ios::binary) << content;
    return path + "/" + name;
  }

  std::string path = std::filesystem::temp_directory_path() / "catena-XXXXXX";
};

}  // namespace catena::test
