#include "chains/correlator/dead_letters.hpp"

#include <fmt/chrono.h>

#include <filesystem>

#include "core/support/arena.hpp"
#include "core/support/file.hpp"
#include "core/support/json.hpp"
#include "core/support/redaction.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

constexpr off_t largest_file = off_t{1} << 30;

constexpr size_t most_shown = 100;

std::string briefly(std::string_view json, Value letter, Arena& arena) {
  if (excerpt(json) == json) return std::string(json);
  for (const std::string_view key : {"cause", "payload", "metadata"})
    letter = arena.with(letter, key, arena.copy(std::string_view(excerpt(to_text(letter[key], arena)))));
  return to_json(letter);
}

std::string place_of(const DeadLetter& letter) {
  std::string place =
      letter.chain.empty() ? std::string(letter.stage) : fmt::format("{} of '{}'", letter.stage, letter.chain);
  const Value file = letter.metadata["file"];
  if (file["path"].is_string()) place += fmt::format(", {}", file["path"].text());
  if (file.find("line")) place += fmt::format(":{}", to_json(file["line"]));
  return letter.part == 0 || !letter.towards_host ? place : fmt::format("{}, element {}", place, letter.part - 1);
}

}  // namespace

void DeadLetters::add(const DeadLetter& letter) {
  if (path_.empty()) return;
  OwnedArena arena;
  const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  std::vector<Field> fields = {{"time", time}};
  if (!letter.chain.empty())
    fields.insert(fields.end(), {{"chain", letter.chain}, {"towards", letter.towards_host ? "host" : "transport"}});
  fields.insert(fields.end(), {{"stage", letter.stage}, {"cause", to_presentable(letter.cause, arena)}});
  if (letter.part > 0 && letter.towards_host) fields.push_back({"element", letter.part - 1});
  fields.push_back({"payload", to_presentable(letter.payload, arena)});
  if (!letter.metadata.is_null())
    fields.push_back({"metadata", to_presentable(without_credentials(letter.metadata, arena), arena)});
  throttle_.warn(fmt::format("dead letter from {}: {}", place_of(letter), letter.cause));

  const std::lock_guard lock(mutex_);
  const size_t start = unsaved_.size();
  write_json(Value::map(fields), unsaved_);
  latest_.push_back(briefly(unsaved_.view().substr(start), Value::map(fields), arena));
  if (latest_.size() > most_shown) latest_.pop_front();
  ++errors_[{std::string(letter.chain.empty() ? letter.app : letter.chain), std::string(letter.stage),
             letter.towards_host}];
  unsaved_.append('\n');
  has_unsaved_ = true;
  ++count_;
  if (copier_) copier_(letter, Value::map(fields), arena);
}

void DeadLetters::tally(Place place) {
  const std::lock_guard lock(mutex_);
  ++errors_[std::move(place)];
}

std::map<DeadLetters::Place, uint64_t> DeadLetters::errors() {
  const std::lock_guard lock(mutex_);
  return errors_;
}

void DeadLetters::forget_errors_of(const std::string& chain) {
  const std::lock_guard lock(mutex_);
  errors_.erase(errors_.lower_bound({chain, "", false}), errors_.lower_bound({chain + '\0', "", false}));
}

std::deque<std::string> DeadLetters::latest() {
  const std::lock_guard lock(mutex_);
  return latest_;
}

void DeadLetters::copy_to(Copier copier) {
  const std::lock_guard lock(mutex_);
  copier_ = std::move(copier);
}

std::string DeadLetters::set_aside() {
  save();
  const std::lock_guard lock(mutex_);
  if (std::filesystem::exists(path_) && !std::filesystem::exists(aside(path_)))
    std::filesystem::rename(path_, aside(path_));
  return aside(path_);
}

void DeadLetters::put_back(std::string_view line) {
  const std::lock_guard lock(mutex_);
  unsaved_.append(line);
  unsaved_.append('\n');
  has_unsaved_ = true;
}

void DeadLetters::note_refusal(std::string_view chain, std::string_view cause) {
  ++refusals_;
  throttle_.warn(fmt::format("'{}' refused a message: {}", chain, cause));
}

// The file is opened each time, so that it may be moved away at any moment.
bool DeadLetters::write_unsaved() {
  const std::lock_guard lock(mutex_);
  if (unsaved_.empty()) return true;
  try {
    const File file(path_, O_RDWR | O_APPEND | O_CREAT);
    const off_t size = file.status().st_size;
    if (size >= largest_file) throw Error("{} has reached its limit of 1 GiB; move it away", path_);
    Buffer last;
    if (size > 0 && file.read_at(size - 1, last, 1) == 1 && last.view() != "\n") file.write("\n");
    try {
      file.write(unsaved_.view());
      if (syncs_) file.sync();
      if (syncs_ && size == 0) sync_parent(path_);
    } catch (const Error&) {
      file.truncate(size);
      throw;
    }
  } catch (const Error& error) {
    outage_.begin(fmt::format("intake has stopped, because dead letters cannot be kept: {}", error.what()));
    return false;
  }
  outage_.end("dead letters are being kept again");
  unsaved_ = Buffer();
  has_unsaved_ = false;
  return true;
}

}  // namespace catena::chains
