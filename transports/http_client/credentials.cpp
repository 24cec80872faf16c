#include "transports/http_client/credentials.hpp"

#include "core/support/arena.hpp"
#include "core/support/base64.hpp"
#include "core/support/http/framing.hpp"
#include "core/support/json.hpp"
#include "core/support/option_tree.hpp"
#include "core/support/text.hpp"
#include "transports/http_client/call.hpp"

namespace catena::client {
namespace {

std::string bearer(std::string_view token) {
  if (trim(token).empty() || std::ranges::any_of(trim(token), http::is_control))
    throw Error("the token is not one line of text");
  return fmt::format("Bearer {}", trim(token));
}

}  // namespace

Credentials::Credentials(Value settings, const LineSettings& line_settings) {
  check_texts(settings, "authentication",
              {"authenticationType", "username", "password", "token", "tokenUrl", "clientId", "clientSecret", "scope"});
  const std::string type = lower_case(text_in(settings, "authenticationType"));
  const auto needed = [&](std::string_view key) {
    std::string text = text_in(settings, key);
    if (text.empty()) throw OptionError(settings["authenticationType"], "this authenticationType needs a '{}'", key);
    return text;
  };
  if (type == "http_basic") {
    header_ = "Basic " + to_base64(needed("username") + ":" + text_in(settings, "password"));
  } else if (type == "bearer") {
    header_ = bearer(needed("token"));
  } else if (type == "oauth2") {
    const auto [address, target] = parse_url(needed("tokenUrl"));
    token_line_ = std::make_unique<Line>(address, line_settings);
    http::Pairs form{{"grant_type", "client_credentials"}};
    if (!text_in(settings, "scope").empty()) form.emplace_back("scope", text_in(settings, "scope"));
    std::string pair = url_encode({{needed("clientId"), needed("clientSecret")}});  // RFC 6749, section 2.3.1
    pair[pair.find('=')] = ':';
    token_request_ = {
        "POST",
        target,
        {{"authorization", "Basic " + to_base64(pair)}, {"content-type", "application/x-www-form-urlencoded"}},
        url_encode(form)};
    expiry_ = {};
  } else if (type != "none" &&
             !(type.empty() &&
               (text_in(settings, "username") + text_in(settings, "token") + text_in(settings, "tokenUrl")).empty())) {
    throw OptionError(settings["authenticationType"], "authenticationType must be none, HTTP_BASIC, BEARER or OAUTH2");
  }
}

std::string Credentials::header() {
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= expiry_) fetch_token();
  return header_;
}

void Credentials::discredit(std::string_view refused) {
  const std::lock_guard lock(mutex_);
  if (token_line_ && refused == header_) expiry_ = {};
}

void Credentials::interrupt() {
  if (token_line_) token_line_->interrupt();
}

void Credentials::fetch_token() {
  try {
    const http::Response response = token_line_->exchange(token_request_);
    if (response.status == 400 || response.status == 401)
      throw Error("the clientId, clientSecret or scope is wrong ({})", response.status);
    if (response.status != 200) throw Error("the token service answered {}", response.status);
    OwnedArena arena;
    const Value grant = JsonReader().parse(response.body, arena);
    header_ = bearer(text_in(grant, "access_token"));
    const auto lifetime = parse_number<int32_t>(to_text(grant["expires_in"], arena));
    expiry_ = lifetime ? Clock::now() + std::chrono::milliseconds(int64_t{*lifetime} * 900) : Clock::time_point::max();
  } catch (const Error& error) {
    throw Unreachable("cannot get an OAuth2 token: {}", error.what());
  }
}

}  // namespace catena::client
