#include "transports/kafka/client.hpp"

namespace catena::kafka {

void Client::open(rd_kafka_type_t type, Configuration configuration) {
  rd_kafka_conf_set_opaque(configuration.get(), this);
  rd_kafka_conf_set_error_cb(configuration.get(), [](rd_kafka_t*, int code, const char* reason, void* self) {
    static_cast<Client*>(self)->report(static_cast<rd_kafka_resp_err_t>(code), reason);
  });
  rd_kafka_conf_set_log_cb(configuration.get(),
                           [](const rd_kafka_t* handle, int, const char* facility, const char* text) {
                             if (const auto* self = static_cast<Client*>(rd_kafka_opaque(handle)))
                               self->context_.log(CATENA_DEBUG, "{}: {}", facility, text);
                           });
  char cause[512];
  handle_.reset(rd_kafka_new(type, configuration.get(), cause, sizeof cause));
  if (!handle_) throw Error("{}", cause);
  static_cast<void>(configuration.release());  // the handle has taken it
}

void Client::report(rd_kafka_resp_err_t code, std::string_view reason) {
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION) {
    trouble_.report("login", fmt::format("authentication failed; check the user name and password: {}", reason));
  } else if (code == RD_KAFKA_RESP_ERR__SSL) {
    trouble_.report("tls", fmt::format("TLS failed; check that the broker's certificate is trusted: {}", reason));
  } else if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
    if (!trouble_.is_ongoing())
      trouble_.report("down", fmt::format("cannot reach Kafka, and will keep trying: {}",
                                          last_failure_.empty() ? reason : last_failure_));
  } else if (is_among(code, {RD_KAFKA_RESP_ERR__TRANSPORT, RD_KAFKA_RESP_ERR__RESOLVE, RD_KAFKA_RESP_ERR__TIMED_OUT})) {
    last_failure_ = reason;  // one broker of several may come and go
    return;
  } else if (code == RD_KAFKA_RESP_ERR__FATAL && expects_fencing_) {
    return;
  } else {
    return trouble_.report(rd_kafka_err2name(code), reason);
  }
  is_unreachable_ = true;
}

void Client::look_for_recovery() {
  const rd_kafka_metadata_t* metadata = nullptr;
  if (!is_unreachable_ || rd_kafka_metadata(handle(), 0, nullptr, &metadata, 100) != RD_KAFKA_RESP_ERR_NO_ERROR) return;
  rd_kafka_metadata_destroy(metadata);
  is_unreachable_ = false;
  trouble_.mend("connected to Kafka again");
}

}  // namespace catena::kafka
