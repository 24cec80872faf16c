// Events in their stored form, a column at a time, as the journal and the outboxes hold them.
#pragma once

#include "core/engine/events.hpp"
#include "core/support/binary.hpp"

namespace catena::chains {

/// Writes rows [begin, end), without their times.
void write_events(const Events& events, size_t begin, size_t end, Encoder& out);
/// The result points into the decoder's input and `arena`, and has no times.
Events read_events(Decoder& in, Arena& arena);

}  // namespace catena::chains
