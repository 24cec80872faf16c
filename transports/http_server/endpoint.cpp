#include "transports/http_server/endpoint.hpp"

#include <fmt/format.h>

#include "core/support/arena.hpp"
#include "core/support/text.hpp"
#include "transports/http_server/request_message.hpp"

namespace catena {
namespace {

using std::chrono::milliseconds;

constexpr size_t fullest_batch_bytes = size_t{128} << 10;
constexpr size_t most_waiting_bytes = size_t{64} << 20;

}  // namespace

void HttpEndpoint::configure(Context context) {
  context_ = context;
  OwnedArena arena;
  if (!authentication_.is_null() && !authentication_.is(Kind::map))
    throw OptionError(authentication_, "'authentication' must be a map");
  Value settings = authentication_.is_null() ? Value::map({}) : authentication_;
  for (const Field& flat :
       {Field{"authenticationType", authentication_type_}, Field{"allowedUsersFile", users_file_}}) {
    if (flat.value.text().empty()) continue;
    if (settings.find(flat.key.text()))
      throw OptionError(flat.value, "'{}' is under 'authentication' too", flat.key.text());
    settings = arena.with(settings, flat.key.text(), flat.value);
  }
  gate_ = Gate(settings);
  static constexpr std::string_view known[] = {"GET", "PUT", "POST", "PATCH", "DELETE"};
  for (std::string_view& method : methods_) {
    const auto* found =
        std::ranges::find_if(known, [&](std::string_view each) { return equal_ignoring_case(each, method); });
    if (found == std::end(known)) throw OptionError(method, "'{}' is not one of {}", method, fmt::join(known, ", "));
    method = *found;
  }
}

void HttpEndpoint::reshape(catena_shape& shape) const {
  shape.input = CATENA_ENDLESS_INPUT;
  shape.output = answers_itself_ ? 0 : 1;
  if (takes_only_forms_) shape.host_side |= payload::map;
}

void HttpEndpoint::attach(std::shared_ptr<http::Server> server) {
  server_ = std::move(server);
  answers_.attach(*server_);
}

void HttpEndpoint::take(http::Ticket ticket, const http::Request& request, int64_t request_id) {
  std::string user;
  try {
    if (auto refusal = gate_.check(request, user)) return server_->reply(ticket, std::move(*refusal));
  } catch (const Error& error) {
    context_.log(CATENA_ERROR, "{}", error.what());
    return server_->reply(ticket, Gate::out_of_order());
  }
  if (std::ranges::count(methods_, request.target.method) == 0) {
    const std::string allowed = fmt::format("{}", fmt::join(methods_, ", "));
    http::Response response = http::refusal(405, "the methods allowed are " + allowed);
    response.headers.emplace_back("Allow", allowed);
    return server_->reply(ticket, std::move(response));
  }
  http::Request checked = request;
  if (!gate_.is_open()) {
    headers_.assign(request.headers.begin(), request.headers.end());
    std::erase_if(headers_, [](const http::Header& each) { return each.name == "authorization"; });
    checked.headers = headers_;
  }
  try {
    add(ticket, checked, request_id, user);
  } catch (const http::FramingError& error) {
    return server_->reply(ticket, error.response);
  }
  if (is_full(waiting_.back())) proceed();
}

void HttpEndpoint::add(http::Ticket ticket, const http::Request& request, int64_t request_id, std::string_view user) {
  if (waiting_.empty() || is_full(waiting_.back()))
    waiting_.push_back({context_.new_batch(), Clock::now(), std::move(spare_tags_)});
  Group& group = waiting_.back();
  const Message message =
      to_message(request, {request_id, user, body_limit_, context_.wants(CATENA_WANTS_MAPS)}, group.batch.arena());
  group.batch.add(message);
  group.tags.push_back(answers_itself_ ? ticket : request_id);
  if (!answers_itself_)
    answers_.await(request_id, ticket, Clock::now() + milliseconds(answer_milliseconds_), accepts_gzip(request));
  const size_t bytes = message.payload.is_string() ? message.payload.text().size() : request.body.size();
  group.bytes += bytes;
  waiting_bytes_ += bytes;
}

bool HttpEndpoint::is_full(const Group& group) const {
  return group.batch.size() >= context_.batch_limit() || group.bytes >= fullest_batch_bytes;
}

bool HttpEndpoint::proceed() {
  while (!waiting_.empty() && context_.has_room()) {
    Group& oldest = waiting_.front();
    if (!oldest.tags.empty()) context_.submit_tagged(std::move(oldest.batch), oldest.tags.data());
    drop_oldest();
  }
  if (waiting_.empty() && answers_itself_) return false;
  // A request that never entered gets 503, which is safe to repeat, before it could get 504, which is not.
  const milliseconds patience(answers_itself_ ? hold_milliseconds_
                                              : std::min(hold_milliseconds_, answer_milliseconds_));
  const Clock::time_point now = Clock::now();
  while (!waiting_.empty() && (now - waiting_.front().since >= patience || waiting_bytes_ > most_waiting_bytes))
    turn_away_oldest();
  return answers_.expire(now) || !waiting_.empty();
}

void HttpEndpoint::turn_away() {
  while (!waiting_.empty()) turn_away_oldest();
}

void HttpEndpoint::turn_away_oldest() {
  const http::Response full =
      http::refusal(503, "there is no room just now, since an output, the disk or a database is behind");
  for (const uint64_t tag : waiting_.front().tags)
    answers_itself_ ? server_->reply(tag, full) : answers_.refuse(static_cast<int64_t>(tag), full);
  drop_oldest();
}

void HttpEndpoint::drop_oldest() {
  waiting_bytes_ -= waiting_.front().bytes;
  spare_tags_ = std::move(waiting_.front().tags);
  spare_tags_.clear();
  waiting_.pop_front();
}

void HttpEndpoint::settled(std::span<const Verdict> verdicts) {
  for (const Verdict& verdict : verdicts)
    answers_itself_ ? server_->reply(verdict.tag, response_to(verdict)) : answers_.settle(verdict);
}

void HttpEndpoint::deliver(Batch& batch) {
  batch.transform([&](const Message& message) { return answers_.answer(message, batch.arena()), ok(); });
}

void HttpEndpoint::shutdown() { answers_.expire(Clock::time_point::max()); }

}  // namespace catena
