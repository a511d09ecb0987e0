// Addresses as strings: nothing here connects.
#include "objects/s3/credentials.hpp"
#include "support/test.hpp"

namespace cobble::test {
namespace {

s3::Settings settings_of(s3::Fields variables) {
  return s3::Settings::from({.variables = std::move(variables)}).value();
}

std::string text_of(const s3::Url& url) { return url.origin() + url.path; }

std::string url_of(const s3::Settings& settings, std::string_view location) {
  return text_of(settings.url_of(s3::Address::parse(location).value(), settings.region));
}

TEST_CASE("a bucket is a host name at AWS, unless its name would not fit the certificate") {
  const s3::Settings usual = settings_of({});
  CHECK(url_of(usual, "s3://pages/a b/+") == "https://pages.s3.us-east-1.amazonaws.com/a%20b/%2B");
  CHECK(url_of(usual, "s3://pages") == "https://pages.s3.us-east-1.amazonaws.com/");
  CHECK(url_of(usual, "s3://a.b/c") == "https://s3.us-east-1.amazonaws.com/a.b/c");
  CHECK(url_of(usual, "s3://Old_Name/c") == "https://s3.us-east-1.amazonaws.com/Old_Name/c");
  CHECK(text_of(usual.sts_url()) == "https://sts.us-east-1.amazonaws.com/");
  CHECK(url_of(settings_of({{"AWS_REGION", "cn-north-1"}}), "s3://b/c") ==
        "https://b.s3.cn-north-1.amazonaws.com.cn/c");
}

TEST_CASE("a custom endpoint has the bucket in its path") {
  const s3::Settings custom = settings_of({{"AWS_ENDPOINT_URL", "http://all.invalid:9000"},
                                           {"AWS_ENDPOINT_URL_S3", "https://s3.invalid:443/x/"}});
  CHECK(url_of(custom, "s3://b/c") == "https://s3.invalid/x/b/c");
  CHECK(text_of(custom.sts_url()) == "http://all.invalid:9000/");
}

TEST_CASE("a profile's services section gives the endpoint") {
  const TemporaryDirectory home;
  write_file(
      home / ".aws/config",
      "[default]\nservices = own\n[services own]\ns3 =\n  endpoint_url = http://own.invalid");
  const auto configuration = s3::Configuration::load({{"HOME", home.path()}}).value();
  CHECK(url_of(s3::Settings::from(configuration).value(), "s3://b/c") == "http://own.invalid/b/c");
}

TEST_CASE("settings that would lead to another host are refused") {
  for (const s3::Fields& variables :
       {s3::Fields{{"AWS_REGION", "other.invalid/"}}, s3::Fields{{"AWS_ENDPOINT_URL", "a.invalid"}},
        s3::Fields{{"AWS_ENDPOINT_URL", "http://user:hunter2@a.invalid"}}}) {
    const auto settings = s3::Settings::from({.variables = variables});
    check_error(settings, ErrorCode::invalid_argument);
    CHECK_FALSE(outcome(settings).contains("hunter2"));
  }
}

TEST_CASE("a container's token goes in the clear only to where containers are served") {
  const auto full = [](const char* url) {
    return s3::container_url({.variables = {{"AWS_CONTAINER_CREDENTIALS_FULL_URI", url}}});
  };
  const auto relative = [](const char* path) {
    return s3::container_url({.variables = {{"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", path}}});
  };
  CHECK(text_of(relative("/v2/x").value()) == "http://169.254.170.2/v2/x");
  CHECK(full("http://[fd00:ec2::23]/v1").ok());
  CHECK(full("https://roles.invalid/v1").ok());
  check_error(full("http://roles.invalid/v1"), ErrorCode::forbidden);
  check_error(full("http://127.0.0.1.invalid/v1"), ErrorCode::forbidden);
  check_error(relative(".invalid/v1"), ErrorCode::forbidden);
}

}  // namespace
}  // namespace cobble::test
