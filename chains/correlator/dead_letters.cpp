#include "chains/correlator/dead_letters.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include "core/support/arena.hpp"
#include "core/support/file.hpp"
#include "core/support/json.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

constexpr off_t largest_file = off_t{1} << 30;

bool may_be_credential(std::string_view parent, std::string_view key) {
  if (parent == "cookies") return true;
  if (parent != "headers" && parent != "queryString") return false;
  const std::string name = lower_case(key);
  constexpr std::string_view signs[] = {"auth", "cookie", "token",      "key",    "secret",
                                        "pass", "sig",    "credential", "session"};
  return std::ranges::any_of(signs, [&](std::string_view sign) { return name.find(sign) != std::string::npos; });
}

// Makes a value fit for JSON: bytes that are not text become {"hex": ...}. In metadata, hides credentials.
Value presentable(Value value, std::optional<std::string_view> metadata_key, Arena& arena) {
  if (value.is_string() && !is_utf8(value.text())) {
    const std::span bytes(reinterpret_cast<const uint8_t*>(value.text().data()), value.text().size());
    return arena.map({{"hex", arena.copy(fmt::format("{:02x}", fmt::join(bytes, "")))}});
  }
  if (value.is(Kind::list)) {
    const auto items = arena.copy(value.items());
    for (Value& item : items) item = presentable(item, metadata_key, arena);
    return Value::list(items);
  }
  if (!value.is(Kind::map)) return value;
  const auto fields = arena.copy(value.fields());
  for (auto& [key, item] : fields) {
    const bool is_hidden = metadata_key && may_be_credential(*metadata_key, key.text());
    item = is_hidden ? Value("(hidden)")
                     : presentable(item, metadata_key ? std::optional(key.text()) : std::nullopt, arena);
  }
  return Value::map(fields);
}

std::string place_of(const DeadLetter& letter) {
  std::string place =
      letter.chain.empty() ? std::string(letter.stage) : fmt::format("{} of '{}'", letter.stage, letter.chain);
  const Value file = letter.metadata["file"];
  if (file["path"].is_string()) place += fmt::format(", {}:{}", file["path"].text(), to_json(file["line"]));
  return letter.part == 0 ? place : fmt::format("{}, element {}", place, letter.part - 1);
}

}  // namespace

void DeadLetters::add(const DeadLetter& letter) {
  if (path_.empty()) return;
  OwnedArena arena;
  const std::string time = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  std::vector<Field> fields = {{"time", time}};
  if (!letter.chain.empty())
    fields.insert(fields.end(), {{"chain", letter.chain}, {"towards", letter.towards_host ? "host" : "transport"}});
  fields.insert(fields.end(), {{"stage", letter.stage}, {"cause", presentable(letter.cause, std::nullopt, arena)}});
  if (letter.part > 0) fields.push_back({"element", letter.part - 1});
  fields.push_back({"payload", presentable(letter.payload, std::nullopt, arena)});
  if (!letter.metadata.is_null()) fields.push_back({"metadata", presentable(letter.metadata, "", arena)});
  throttle_.warn(fmt::format("dead letter from {}: {}", place_of(letter), letter.cause));

  const std::lock_guard lock(mutex_);
  write_json(Value::map(fields), unsaved_);
  unsaved_.append('\n');
  has_unsaved_ = true;
  ++count_;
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
