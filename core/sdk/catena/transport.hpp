// Transports. One that receives sets `input` in reshape(), and calls Context::submit between host_ready() and
// stop_input().
// It may have:
//   void deliver(Batch&)                    sends; throw to be given the batch again later
//   bool flush()                            whether all that was delivered has safely arrived; may wait a little
//   void commit(std::string_view position)  all up to there is safe; on any thread
//   void settled(std::span<const Verdict>)  the verdicts on tagged messages; on any thread, and must not throw
#pragma once

#include <catena/plugin.hpp>

namespace catena {

using Verdict = catena_verdict;

namespace detail {

template <class T>
catena_plugin describe_transport() {
  catena_plugin plugin = describe_plugin<T>(CATENA_TRANSPORT_ROLE);
  if constexpr (requires { &T::deliver; }) {
    plugin.deliver = [](void* self, catena_batch* raw) {
      Batch batch = Batch::share(raw);
      return call<T>(self, [&](T& transport) { transport.deliver(batch); });
    };
  }
  if constexpr (requires { &T::flush; }) {
    plugin.flush = [](void* self) -> int {
      bool is_done = true;
      const int status = call<T>(self, [&](T& transport) { is_done = transport.flush(); });
      return is_done ? status : CATENA_HELD;
    };
  }
  if constexpr (requires { &T::commit; }) {
    plugin.commit = [](void* self, catena_value position) {
      call<T>(self, [&](T& transport) { transport.commit(Value(position).text()); });
    };
  }
  if constexpr (requires { &T::settled; }) {
    plugin.settled = [](void* self, const Verdict* verdicts, size_t count) {
      call<T>(self, [&](T& transport) { transport.settled({verdicts, count}); });
    };
  }
  return plugin;
}

}  // namespace detail
}  // namespace catena

#define CATENA_TRANSPORT(Class) CATENA_DETAIL_EXPORT(Class, describe_transport)
