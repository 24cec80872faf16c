// Apama's text form of an event: Trades("IBM",75.5,[1,2],{"k":3}).
#pragma once

#include <catena/abi.h>

namespace catena::chains {

/// The codec that apama.eventString puts at the top of its chain. Towards the host it gives a list of the fields,
/// and sets sag.type.
const catena_plugin& event_string_codec();

}  // namespace catena::chains
