// Sends dead letters through their chains again.
#pragma once

#include "chains/runtime/chain.hpp"

namespace catena::chains {

/// The file whose presence asks a running process to retry the dead letters at `path`.
inline std::string retry_request(const std::string& path) { return path + ".retry"; }

/// Calls `take(line, letter)` for each line; the letter is null if the line is not JSON.
void read_dead_letters(const std::string& path, const std::function<void(std::string_view, Value)>& take);

/// Those that fail again, and those that no chain can take, stay in the file. Returns a summary.
std::string retry_dead_letters(Runtime& runtime, const std::vector<Chain*>& chains);

}  // namespace catena::chains
