#include "objects/s3/credentials.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/time_text.hpp"
#include "objects/s3/replies.hpp"

#include <arpa/inet.h>

namespace cobble::s3 {
namespace {

using namespace std::chrono_literals;

constexpr auto renewal_margin = 15min;
/// Between renewals that fail, or that bring credentials which are as near to their end.
constexpr auto renewal_pause = 10s;
/// Services on this machine answer at once, if they are there at all.
constexpr auto local_patience = 2s;

Result<Fields> string_members(std::string_view text) {
  Fields fields;
  JsonReader json(text);
  const auto read = json.members([&](std::string_view name) -> Result<void> {
    if (json.peek() != JsonKind::string) {
      COBBLE_TRY(json.raw());
      return {};
    }
    std::string& value = fields[std::string(name)];
    COBBLE_ASSIGN(value, json.string());
    return {};
  });
  if (!read) {  // Its message might quote a secret.
    return fail(ErrorCode::unavailable, "the reply is not a JSON object");
  }
  return fields;
}

Result<Credentials> role_credentials(const Fields& fields, std::string_view token_name) {
  Credentials credentials{.key_id = std::string(field(fields, "AccessKeyId")),
                          .secret = std::string(field(fields, "SecretAccessKey")),
                          .session_token = std::string(field(fields, token_name))};
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    return fail(ErrorCode::unavailable, "the reply holds no credentials");
  }
  if (const auto expiry = parse_time(field(fields, "Expiration"))) {
    credentials.expires = std::chrono::floor<std::chrono::seconds>(*expiry);
  }
  return credentials;
}

Result<std::string> read_token(const std::string& path) {
  const auto text = read_small_file(path);
  if (!text) {
    return Error{ErrorCode::forbidden, text.error().message};  // Never a missing object.
  }
  return std::string(trim(*text));
}

Result<Credentials> from(std::string_view source, const Result<Credentials>& found) {
  return found ? found
               : found.error().within(fmt::format("cannot get credentials from {}", source));
}

/// One pass through the sources. The first that is configured decides: going on after its failure
/// would act under another identity than the one that was meant.
class Search {
 public:
  Search(const Configuration& configuration, const Settings& settings, Http& http,
         const std::stop_token& stop)
      : configuration_(configuration), settings_(settings), http_(http), stop_(stop) {}

  /// `found_before` tells an instance role that is failing from one that was never there.
  Result<Credentials> run(bool found_before) {
    if (!configuration_.get({"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}).empty()) {
      return from("AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
                  fixed(configuration_.variables, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
                        "AWS_SESSION_TOKEN"));
    }
    if (const auto file =
            configuration_.get({"AWS_WEB_IDENTITY_TOKEN_FILE"}, "web_identity_token_file");
        !file.empty()) {
      return from("the web identity", web_identity(file));
    }
    if (!configuration_.get({}, "aws_access_key_id").empty() || !unsupported_setting().empty()) {
      return from("the profile " + quote(configuration_.profile_name), profile());
    }
    if (!configuration_
             .get({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"})
             .empty()) {
      return from("the container", container());
    }
    if (configuration_.is_true("AWS_EC2_METADATA_DISABLED")) {
      return none_found("");
    }
    bool answered = false;
    auto found = from("the instance", instance(answered));
    const bool may_pass = !found && found.error().code == ErrorCode::unavailable;
    return found || stop_.stop_requested() || (may_pass && (answered || found_before))
               ? found
               : none_found(" (" + found.error().message + ")");
  }

 private:
  static Error none_found(std::string_view detail) {
    return fail(ErrorCode::forbidden,
                "found no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or "
                "AWS_PROFILE, run under a role, or for a public bucket set "
                "AWS_NO_SIGN_REQUEST=true{}",
                detail);
  }

  static Result<Credentials> fixed(const Fields& fields, std::string_view key_id,
                                   std::string_view secret, std::string_view token) {
    for (const std::string_view name : {key_id, secret}) {
      if (field(fields, name).empty()) {
        return fail(ErrorCode::forbidden, "{} is not set", name);
      }
    }
    return Credentials{.key_id = std::string(field(fields, key_id)),
                       .secret = std::string(field(fields, secret)),
                       .session_token = std::string(field(fields, token))};
  }

  [[nodiscard]] std::string_view unsupported_setting() const {
    for (const std::string_view name :
         {"role_arn", "sso_session", "sso_start_url", "credential_process", "login_session"}) {
      if (configuration_.profile.contains(name)) {
        return name;
      }
    }
    return {};
  }

  Result<Credentials> profile() const {
    if (const std::string_view name = unsupported_setting(); !name.empty()) {
      return fail(ErrorCode::forbidden,
                  "its {} is not supported; `aws configure export-credentials --format env` gives "
                  "variables that are",
                  name);
    }
    return fixed(configuration_.profile, "aws_access_key_id", "aws_secret_access_key",
                 "aws_session_token");
  }

  Result<Credentials> web_identity(const std::string& token_file) {
    const std::string role = configuration_.get({"AWS_ROLE_ARN"}, "role_arn");
    if (role.empty()) {
      return fail(ErrorCode::forbidden, "AWS_ROLE_ARN is not set");
    }
    const std::string session = configuration_.get({"AWS_ROLE_SESSION_NAME"}, "role_session_name");
    COBBLE_ASSIGN(const std::string token, read_token(token_file));
    const std::string form =
        encode_query({{"Action", "AssumeRoleWithWebIdentity"},
                      {"Version", "2011-06-15"},
                      {"RoleArn", role},
                      {"RoleSessionName", session.empty() ? "cobble" : session},
                      {"WebIdentityToken", token}});
    COBBLE_ASSIGN(const std::string xml,
                  ask({.method = "POST",
                       .url = settings_.sts_url(),
                       .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                       .body = form,
                       .patience = settings_.stall_timeout},
                      token));
    COBBLE_ASSIGN(const Fields fields,
                  read_element(xml,
                               "AssumeRoleWithWebIdentityResponse/AssumeRoleWithWebIdentityResult/"
                               "Credentials"));
    return role_credentials(fields, "SessionToken");
  }

  Result<Credentials> container() {
    HttpRequest request{.patience = local_patience, .may_use_proxy = false};
    COBBLE_ASSIGN(request.url, container_url(configuration_));
    std::string token = configuration_.get({"AWS_CONTAINER_AUTHORIZATION_TOKEN"});
    if (const auto file = configuration_.get({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
        !file.empty()) {
      COBBLE_ASSIGN(token, read_token(file));
    }
    if (!token.empty()) {
      request.headers["authorization"] = token;
    }
    return ask_for_json(request, token);
  }

  /// IMDSv2.
  Result<Credentials> instance(bool& answered) {
    const std::string endpoint =
        configuration_.get({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}, "ec2_metadata_service_endpoint");
    HttpRequest request{.method = "PUT",
                        .headers = {{"x-aws-ec2-metadata-token-ttl-seconds", "60"}},
                        .patience = local_patience,
                        .may_use_proxy = false};
    COBBLE_ASSIGN(request.url, Url::parse(endpoint.empty() ? "http://169.254.169.254" : endpoint));
    request.url.path = "/latest/api/token";
    const auto token = ask(request, "");
    answered = reply_.status != 0;
    COBBLE_TRY(token);
    request.method = "GET";
    request.headers = {{"x-aws-ec2-metadata-token", std::string(trim(*token))}};
    request.url.path = "/latest/meta-data/iam/security-credentials/";
    COBBLE_ASSIGN(const std::string roles, ask(request, *token));
    request.url.path += percent_encode(trim(roles.substr(0, roles.find('\n'))), "+=,@");
    return ask_for_json(request, *token);
  }

  Result<std::string> ask(const HttpRequest& request, std::string_view secret) {
    COBBLE_TRY(http_.send(request, reply_, stop_));
    if (reply_.status == 200) {
      return std::move(reply_.body);
    }
    Error error = Refusal::of(reply_).error({secret});
    error.code = error.code == ErrorCode::unavailable ? error.code : ErrorCode::forbidden;
    return error;
  }

  Result<Credentials> ask_for_json(const HttpRequest& request, std::string_view secret) {
    COBBLE_ASSIGN(const std::string json, ask(request, secret));
    COBBLE_ASSIGN(const Fields fields, string_members(json));
    return role_credentials(fields, "Token");
  }

  const Configuration& configuration_;
  const Settings& settings_;
  Http& http_;
  const std::stop_token& stop_;
  HttpReply reply_;
};

bool is_container_host(const std::string& host) {
  in_addr address{};
  return (::inet_pton(AF_INET, host.c_str(), &address) == 1 && host.starts_with("127.")) ||
         host == "localhost" || host == "::1" || host == "169.254.170.2" ||
         host == "169.254.170.23" || host == "fd00:ec2::23";
}

}  // namespace

Result<Url> container_url(const Configuration& configuration) {
  const std::string relative = configuration.get({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"});
  COBBLE_ASSIGN(Url url, Url::parse(relative.empty()
                                        ? configuration.get({"AWS_CONTAINER_CREDENTIALS_FULL_URI"})
                                        : "http://169.254.170.2" + relative));
  if (!url.secure && !is_container_host(std::string(url.host()))) {
    return fail(ErrorCode::forbidden,
                "{} is neither this machine nor an address of ECS or EKS, so it must use https",
                quote(url.host()));
  }
  return url;
}

Result<Credentials> CredentialSource::get(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (held_ && SystemClock().now() < renew_at_) {
    return *held_;
  }
  COBBLE_ASSIGN(const Configuration configuration, Configuration::load(variables_));
  auto found = Search(configuration, settings_, http_, stop).run(held_.has_value());
  const Time now = SystemClock().now();
  if (found) {
    held_ = std::move(*found);
  } else if (!held_ || held_->expires.value_or(now) <= now) {
    return found;
  }
  const std::optional<Time> end = held_->expires;
  renew_at_ = end ? std::max<Time>(*end - renewal_margin,
                                   now + std::min<Time::duration>(renewal_pause, (*end - now) / 2))
                  : Time::max();
  return *held_;
}

void CredentialSource::reject(const Credentials& refused) {
  const std::lock_guard lock(mutex_);
  if (held_ && held_->key_id == refused.key_id && held_->session_token == refused.session_token) {
    held_->expires = renew_at_ = Time();
  }
}

}  // namespace cobble::s3
