#include "chains/runtime/retry.hpp"

#include <filesystem>
#include <fstream>

#include "chains/runtime/runtime.hpp"
#include "core/support/json.hpp"
#include "core/support/redaction.hpp"
#include "core/support/text.hpp"

namespace catena::chains {
namespace {

bool wait_for_room(Runtime& runtime) {
  for (int tries = 0; !runtime.sequencer->has_room(); ++tries) {
    if (tries == 1000 || runtime.supervisor.is_stopping()) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

bool send_again(Value letter, Chain& chain, Sequencer& sequencer) {
  const std::string_view stage = letter["stage"].text();
  Batch batch = HostBatch::make();
  Arena& arena = batch.arena();
  const auto restored = [&](std::string_view key) { return deep_copy(from_presentable(letter[key], arena), arena); };
  const Message message{restored("payload"), restored("metadata")};
  if (letter["towards"] == Value("host")) {
    batch.add(message);
    // What a transport itself rejected is only the start of a message.
    return stage != chain.transport->stage_name() &&
           chain.resubmit(std::move(batch), letter["element"].is_null() ? "" : stage);
  }
  if (!chain.courier()) return false;
  const Correlator::Post post = sequencer.with_correlator(
      [&](const Correlator& correlator) { return correlator.post_to(chain.id, sequencer.forwarder()); });
  post(message, stage);
  return true;
}

}  // namespace

void read_dead_letters(const std::string& path, const std::function<void(std::string_view, Value)>& take) {
  if (!std::filesystem::exists(path)) return;
  std::ifstream file(path);
  JsonReader reader;
  OwnedArena arena;
  for (std::string line; std::getline(file, line); arena.clear()) {
    const std::string_view text = trim(without_prefix(line, byte_order_mark));
    if (text.empty()) continue;
    Value letter;
    try {
      require_utf8(text);
      letter = reader.parse(text, arena);
    } catch (const Error&) {
      letter = Value();
    }
    take(text, letter);
  }
  if (file.bad() || !file.eof()) throw_system_error("read", path);
}

std::string retry_dead_letters(Runtime& runtime, const std::vector<Chain*>& chains) {
  DeadLetters& dead_letters = *runtime.dead_letters;
  const std::string taken = dead_letters.set_aside();
  Sequencer& sequencer = *runtime.sequencer;
  std::map<std::string_view, Chain*> by_id;
  for (Chain* chain : chains) by_id.emplace(chain->id, chain);
  size_t sent = 0, kept = 0;
  bool has_room = true;
  read_dead_letters(taken, [&](std::string_view line, Value letter) {
    const auto chain = letter["chain"].is_string() ? by_id.find(letter["chain"].text()) : by_id.end();
    has_room = has_room && wait_for_room(runtime);
    const bool is_sent = has_room && chain != by_id.end() && letter["stage"].is_string() &&
                         send_again(letter, *chain->second, sequencer);
    if (!is_sent) dead_letters.put_back(line);
    ++(is_sent ? sent : kept);
  });
  if (!dead_letters.save()) throw Error("dead letters cannot be kept");
  if (sequencer.forwarder() && !sequencer.forwarder()->flush()) throw Error("Kafka has not taken them");
  sequencer.checkpoint();
  if (runtime.supervisor.has_failed()) throw Error("Catena is stopping, so they stay in {}", taken);
  std::filesystem::remove(taken);
  return fmt::format("{} sent again, and {} kept that no chain could take", plural(sent, "dead letter"), kept);
}

}  // namespace catena::chains
