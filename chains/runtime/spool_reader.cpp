#include "chains/runtime/spool_reader.hpp"

#include "chains/correlator/outbox_entry.hpp"
#include "chains/runtime/host_batch.hpp"

namespace catena::chains {

SpoolReader::SpoolReader(state::Spool& spool, size_t batch_limit, bool empties, Submit submit, Supervisor& supervisor)
    : thread_([this, &spool, batch_limit, empties, submit = std::move(submit), &supervisor] {
        supervisor.guard([&] {
          for (Buffer records; !is_stopping_ || (empties && !spool.is_empty()); records.clear()) {
            const std::string position = spool.take(batch_limit, records);
            if (records.empty()) continue;
            Batch batch = HostBatch::make();
            for (Decoder in(batch.arena().copy(records.view())); !in.done();)
              batch.add(read_message(in, batch.arena()));
            const bool has_caught_up = batch.size() < batch_limit && spool.is_empty();
            submit(std::move(batch), Value::bytes(position));
            // Messages come one by one, and a batch for each would cost more than receiving them does.
            if (has_caught_up) std::this_thread::sleep_for(std::chrono::milliseconds(1));
          }
        });
      }) {}

SpoolReader::~SpoolReader() {
  is_stopping_ = true;
  thread_.join();
}

}  // namespace catena::chains
