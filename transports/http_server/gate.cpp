#include "transports/http_server/gate.hpp"

#include <crypt.h>
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "core/support/base64.hpp"
#include "core/support/file.hpp"
#include "core/support/option_tree.hpp"
#include "core/support/text.hpp"

namespace catena {
namespace {

using namespace std::chrono_literals;

// crypt_rn fails on a hash of another size, or matches it with nothing, and either looks like a wrong password.
constexpr size_t bcrypt_size = 60;

// Comparing digests tells an observer nothing about how close a guess was.
std::string digest(std::string_view secret) {
  std::string bytes(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const uint8_t*>(secret.data()), secret.size(), reinterpret_cast<uint8_t*>(bytes.data()));
  return bytes;
}

bool matches(const std::string& password, const std::string& hash) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* const result = ::crypt_rn(password.c_str(), hash.c_str(), scratch.get(), sizeof(crypt_data));
  return result && digest(result) == digest(hash);
}

int count_in(Value settings, std::string_view key, int otherwise) {
  if (settings[key].is_null()) return otherwise;
  const auto number = parse_number<int>(settings[key].text());
  if (!number || *number < 0) throw OptionError(settings[key], "'{}' must be a whole number", key);
  return *number;
}

}  // namespace

Gate::Gate(Value settings) {
  check_texts(settings, "authentication",
              {"authenticationType", "allowedUsersFile", "token", "maxAttempts", "coolDownSecs"});
  most_attempts_ = count_in(settings, "maxAttempts", most_attempts_);
  cool_down_ = std::chrono::seconds(count_in(settings, "coolDownSecs", static_cast<int>(cool_down_.count())));
  const std::string type = lower_case(text_in(settings, "authenticationType")), token = text_in(settings, "token");
  users_file_ = text_in(settings, "allowedUsersFile");
  if (type == "http_basic") {
    if (users_file_.empty()) throw Error("HTTP_BASIC needs an 'allowedUsersFile', as written by htpasswd -B");
    scheme_ = "Basic";
    read_users();
  } else if (type == "bearer") {
    if (token.empty()) throw Error("BEARER needs a 'token'");
    scheme_ = "Bearer";
    admitted_[digest(token)];
  } else if (type != "none" && !(type.empty() && token.empty() && users_file_.empty())) {
    throw OptionError(settings["authenticationType"], "authenticationType must be none, HTTP_BASIC or BEARER");
  }
}

void Gate::read_users() {
  const std::optional<std::string> before = std::exchange(users_text_, {});
  const Buffer text = File(users_file_, O_RDONLY).read_all();
  if (text.view() != before) take_users(text.view());
  users_text_ = text.view();
}

void Gate::take_users(std::string_view text) {
  hashes_.clear();
  admitted_.clear();
  size_t number = 0;
  for (const std::string_view written : split(without_prefix(text, byte_order_mark), '\n')) {
    const std::string_view line = trim(written);
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    const size_t colon = line.find(":$2");
    if (colon == std::string_view::npos || line.substr(colon + 1).size() != bcrypt_size)
      throw Error("{}:{}: this is not a line from htpasswd -B", users_file_, number);
    hashes_.emplace(line.substr(0, colon), line.substr(colon + 1));
  }
}

bool Gate::admits(std::string_view header, std::string& user) {
  const size_t space = header.find(' ');
  if (space == std::string_view::npos || !equal_ignoring_case(header.substr(0, space), scheme_)) return false;
  const std::string_view credentials = trim(header.substr(space));
  if (const auto known = admitted_.find(digest(credentials)); known != admitted_.end())
    return user = known->second, true;
  if (hashes_.empty()) return false;
  std::string pair;
  try {
    pair = from_base64(credentials);
  } catch (const Error&) {
    return false;
  }
  const size_t colon = pair.find(':');
  if (colon == std::string::npos || pair.find('\0') != std::string::npos) return false;
  const auto entry = hashes_.find(pair.substr(0, colon));
  // An unknown name takes as long as a known one.
  if (!matches(pair.substr(colon + 1), (entry == hashes_.end() ? hashes_.begin() : entry)->second) ||
      entry == hashes_.end())
    return false;
  if (admitted_.size() > 2 * hashes_.size()) admitted_.clear();
  user = admitted_[digest(credentials)] = entry->first;
  return true;
}

std::optional<http::Response> Gate::check(const http::Request& request, std::string& user) {
  if (is_open()) return {};
  const Clock::time_point now = Clock::now();
  if (now >= next_look_) {
    next_look_ = now + 1s;
    std::erase_if(failures_, [&](const auto& each) { return now - each.second.last > cool_down_; });
    if (scheme_ == "Basic") read_users();
  }
  if (scheme_ == "Basic" && !users_text_) return out_of_order();
  const std::string_view address = request.peer.substr(0, request.peer.rfind(':'));
  const auto failed = failures_.find(address);
  if (most_attempts_ > 0 && failed != failures_.end() && failed->second.count >= most_attempts_) {
    http::Response response = http::refusal(429, "too many wrong credentials came from this address");
    response.headers.emplace_back("Retry-After", std::to_string(cool_down_.count()));
    return response;
  }
  const std::string_view header = http::value_in(request.headers, "authorization");
  if (admits(header, user)) return {};
  if (!header.empty()) {
    Failures& failures = failures_[std::string(address)];
    failures = {failures.count + 1, now};
  }
  http::Response response = http::refusal(401, header.empty()       ? "credentials are needed"
                                               : scheme_ == "Basic" ? "the user name or password is wrong"
                                                                    : "the token is wrong");
  response.headers.emplace_back("WWW-Authenticate", scheme_ + " realm=\"Catena\"");
  return response;
}

}  // namespace catena
