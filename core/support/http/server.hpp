// The one HTTP server: a single epoll thread, any number of connections, and replies that may come later.
// A connection has one request in hand at a time, so pipelined requests are answered in order.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/support/file.hpp"
#include "core/support/http/framing.hpp"
#include "core/support/http/protocol.hpp"
#include "core/support/http/tls.hpp"

namespace catena::http {

/// Names a request until it has been answered.
using Ticket = uint64_t;

/// Called on the server's thread.
class Handler {
 public:
  virtual ~Handler() = default;
  virtual size_t body_limit(const Target& target) = 0;
  /// The request is valid during the call. Each must get one reply.
  virtual void on_request(Ticket ticket, const Request& request) = 0;
  /// No more requests are ready for now. Returns whether to call again in a few milliseconds.
  virtual bool on_pause() = 0;
  virtual void on_response(const Response& response) = 0;
  virtual void on_trouble(std::string_view cause, bool is_fatal) = 0;
};

struct Settings {
  size_t connections = 0;
  std::chrono::seconds request_time{}, idle_time{};
  TlsIdentity tls;
};

class Server {
 public:
  explicit Server(std::vector<File> listeners);
  Server(const Server&) = delete;
  ~Server() { finish(); }

  void start(Handler& handler, Settings settings);
  /// Lets go of the handler, and keeps the port and every connection waiting for the next start() or finish().
  void suspend();
  const std::vector<File>& listeners() const { return listeners_; }
  /// From any thread.
  void reply(Ticket ticket, Response response);
  /// Closes the port. Once this returns, the handler is given no more requests.
  void stop_accepting();
  /// Waits a short while for the replies still owed, and closes every connection.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;
  enum class Phase { accepting, suspended, stop_wanted, stopped, finishing };

  struct Connection {
    enum Stage { reading, awaiting_reply, writing, lingering };
    File socket;
    Wire wire;
    Ticket ticket = 0;
    Stage stage = reading;
    uint32_t watched = 0;
    Framer framer;
    Protocol::Manner manner{};
    Buffer in, out;
    size_t counted = 0;  // its share of buffered_bytes_
    size_t body_limit = 0;
    Clock::time_point deadline;
  };

  void launch();
  void run();
  bool keeps_running();
  void watch(int operation, const File& file, uint32_t events, uint64_t id) const;
  void watch(Connection& connection, uint32_t events) const;
  void accept_all(const File& listener);
  void on_ready(Connection& connection);
  void receive(Connection& connection);
  void read_request(Connection& connection);
  bool read_head(Connection& connection);
  void respond(Connection& connection, const Response& response);
  void refuse(Connection& connection, const Response& response);
  void send(Connection& connection);
  void send_replies();
  void count_memory(Connection& connection);
  void close(Connection& connection);
  void sweep();

  Handler* handler_ = nullptr;  // none when finishing after a suspension
  Settings settings_;
  bool is_handler_waiting_ = false;
  std::vector<File> listeners_;
  File epoll_;
  Protocol protocol_;
  std::deque<Connection> connections_;
  std::vector<uint32_t> free_;
  std::vector<Header> headers_;
  Buffer received_;
  size_t buffered_bytes_ = 0;
  Clock::time_point now_, next_sweep_, finish_by_ = Clock::time_point::max();

  std::mutex mutex_;
  std::condition_variable phase_changed_;
  std::atomic<Phase> phase_ = Phase::accepting;
  std::vector<std::pair<Ticket, Response>> replies_, sending_;
  Doorbell doorbell_;
  std::thread thread_;
};

}  // namespace catena::http
