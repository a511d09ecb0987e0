#include "objects/s3/settings.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "disk/file_system.hpp"
#include "objects/s3/signer.hpp"

#include <unistd.h>

#include <charconv>
#include <sstream>

namespace cobble::s3 {
namespace {

constexpr std::size_t nowhere = std::string_view::npos;

bool is_made_of(std::string_view name, std::string_view punctuation) {
  return !name.empty() && std::ranges::all_of(name, [&](char letter) {
    return is_letter_or_digit(letter) || punctuation.find(letter) != nowhere;
  });
}

using Sections = std::map<std::string, Fields, std::less<>>;

/// A setting that is indented below `group =` gets the name "group.setting".
Sections parse_sections(std::string_view text) {
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  Sections sections;
  Fields* section = nullptr;
  std::string group;
  std::istringstream lines{std::string(text)};
  for (std::string whole; std::getline(lines, whole);) {
    const std::string_view line = trim(whole);
    const std::size_t equals = line.find('=');
    if (line.starts_with('[')) {
      section = &sections[std::string(trim(line.substr(1, line.find(']') - 1)))];
      group.clear();
    } else if (section != nullptr && equals != nowhere && line[0] != '#' && line[0] != ';') {
      const std::string name = lower_case(trim(line.substr(0, equals)));
      const std::string_view value = trim(line.substr(equals + 1));
      if (!is_white_space(whole.front())) {
        group = value.empty() ? name + '.' : "";
      }
      (*section)[group + name] = value;
    }
  }
  return sections;
}

Result<Sections> read_sections(const Fields& variables, std::string_view variable,
                               std::string_view usual_name) {
  const std::string home(field(variables, "HOME"));
  std::string path(field(variables, variable));
  if (path.empty() && !home.empty()) {
    path = fmt::format("{}/.aws/{}", home, usual_name);
  } else if (path.starts_with("~/")) {
    path.replace(0, 1, home);
  }
  if (!real_file_system().exists(path)) {
    return Sections();
  }
  COBBLE_ASSIGN(const std::string text, read_small_file(path));
  return parse_sections(text);
}

Result<std::optional<Url>> endpoint_of(const Configuration& configuration,
                                       std::string_view variable, std::string_view service) {
  std::string text =
      configuration.get({variable, "AWS_ENDPOINT_URL"}, fmt::format("{}.endpoint_url", service));
  text = text.empty() ? configuration.get({}, "endpoint_url") : text;
  if (text.empty()) {
    return std::optional<Url>();
  }
  auto url = Url::parse(text.erase(text.find_last_not_of('/') + 1));
  if (!url) {
    return url.error().within(fmt::format("the endpoint ({} or AWS_ENDPOINT_URL)", variable));
  }
  return std::optional(std::move(*url));
}

Result<std::uint64_t> count_of(const Configuration& configuration, std::string_view variable,
                               std::string_view setting, std::uint64_t otherwise) {
  constexpr std::uint64_t most = 3600;
  const std::string text = configuration.get({variable}, setting);
  const std::uint64_t count = text.empty() ? otherwise : parse_number(text).value_or(0);
  if (count == 0 || count > most) {
    return fail(ErrorCode::invalid_argument, "{} must be from 1 to {}, not {}", variable, most,
                quote(text));
  }
  return count;
}

std::string aws_host(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region,
                     region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace

Result<Address> Address::parse(std::string_view location) {
  constexpr std::string_view scheme = "s3://";
  if (!location.starts_with(scheme)) {
    return fail(ErrorCode::invalid_argument, "{}:// is not supported; use a path or s3://",
                location.substr(0, location.find(':')));
  }
  location.remove_prefix(scheme.size());
  const std::string_view bucket = location.substr(0, location.find('/'));
  if (bucket.find_first_of(":@") != nowhere) {  // Not quoted, since it may hold a secret.
    return fail(
        ErrorCode::invalid_argument,
        "an address is s3://BUCKET/KEY; credentials and the endpoint go in AWS_* variables");
  }
  if (!is_made_of(bucket, ".-_") || !is_letter_or_digit(bucket.front())) {
    return fail(ErrorCode::invalid_argument, "{} is not the name of a bucket", quote(bucket));
  }
  return Address{std::string(bucket),
                 std::string(location.substr(std::min(bucket.size() + 1, location.size())))};
}

Fields Configuration::process_variables() {
  Fields variables;
  for (char** entry = ::environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("AWS_") || text.starts_with("COBBLE_S3_") || text.starts_with("HOME=")) {
      variables.emplace(text.substr(0, text.find('=')), trim(text.substr(text.find('=') + 1)));
    }
  }
  return variables;
}

Result<Configuration> Configuration::load(Fields variables) {
  COBBLE_ASSIGN(Sections config, read_sections(variables, "AWS_CONFIG_FILE", "config"));
  COBBLE_ASSIGN(Sections secrets,
                read_sections(variables, "AWS_SHARED_CREDENTIALS_FILE", "credentials"));
  Configuration loaded{.variables = std::move(variables)};
  const std::string chosen = loaded.get({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  const std::string& name = loaded.profile_name = chosen.empty() ? "default" : chosen;
  if (name != "default" && !secrets.contains(name) && !config.contains("profile " + name)) {
    return fail(ErrorCode::invalid_argument,
                "the profile {} is in neither the AWS config file nor the credentials file",
                quote(name));
  }
  // A merge adds only what is missing, so the first of these wins.
  loaded.profile.merge(secrets[name]);
  loaded.profile.merge(config["profile " + name]);
  if (name == "default") {
    loaded.profile.merge(config[name]);
  }
  loaded.profile.merge(config["services " + loaded.get({}, "services")]);
  return loaded;
}

std::string Configuration::get(std::initializer_list<std::string_view> names,
                               std::string_view setting) const {
  for (const std::string_view name : names) {
    if (const std::string_view value = field(variables, name); !value.empty()) {
      return std::string(value);
    }
  }
  return setting.empty() ? "" : std::string(field(profile, setting));
}

bool Configuration::is_true(std::string_view name) const {
  return lower_case(get({name})) == "true";
}

Result<Settings> Settings::from(const Configuration& configuration) {
  Settings settings;
  if (auto region = configuration.get({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region");
      !region.empty()) {
    settings.region = std::move(region);
  }
  if (!is_region(settings.region)) {
    return fail(ErrorCode::invalid_argument, "{} is not the name of an AWS region",
                quote(settings.region));
  }
  COBBLE_ASSIGN(settings.endpoint, endpoint_of(configuration, "AWS_ENDPOINT_URL_S3", "s3"));
  COBBLE_ASSIGN(settings.sts_endpoint, endpoint_of(configuration, "AWS_ENDPOINT_URL_STS", "sts"));
  settings.ca_bundle = configuration.get({"AWS_CA_BUNDLE"}, "ca_bundle");
  settings.anonymous = configuration.is_true("AWS_NO_SIGN_REQUEST");
  COBBLE_ASSIGN(settings.max_attempts,
                count_of(configuration, "AWS_MAX_ATTEMPTS", "max_attempts", settings.max_attempts));
  COBBLE_ASSIGN(
      const std::uint64_t stall_seconds,
      count_of(configuration, "COBBLE_S3_STALL_SECONDS", "", settings.stall_timeout.count()));
  settings.stall_timeout = std::chrono::seconds(stall_seconds);
  return settings;
}

Url Settings::url_of(const Address& address, std::string_view bucket_region) const {
  const std::string& bucket = address.bucket;
  const std::string key = '/' + percent_encode(address.key, "/");
  Url url = endpoint.value_or(Url{.authority = aws_host("s3", bucket_region)});
  // With a dot in it, the bucket's host name would not match the certificate.
  if (!endpoint && is_made_of(bucket, "-") && bucket == lower_case(bucket)) {
    return {.authority = bucket + '.' + url.authority, .path = key};
  }
  url.path += '/' + bucket + (address.key.empty() ? "" : key);
  return url;
}

Url Settings::sts_url() const {
  Url url = sts_endpoint.value_or(Url{.authority = aws_host("sts", region)});
  url.path += '/';
  return url;
}

bool is_region(std::string_view name) { return is_made_of(name, "-_") && name.size() < 64; }

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

Result<std::string> read_small_file(const std::string& path) {
  constexpr std::size_t max_bytes = 4 * mebibyte;
  COBBLE_ASSIGN(const auto file, real_file_system().open(path, ReadMode::buffered));
  if (file->size() > max_bytes) {
    return fail(ErrorCode::too_large, "{} is over the limit of {} bytes", path, max_bytes);
  }
  return file->read_string(0, file->size());
}

}  // namespace cobble::s3
