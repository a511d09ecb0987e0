#include "objects/s3/replies.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "objects/s3/settings.hpp"

#include <pugixml.hpp>

#include <algorithm>
#include <sstream>

namespace cobble::s3 {
namespace {

Error malformed(std::string_view what) {
  return fail(ErrorCode::unavailable, "the reply is not a whole {}", what);
}

Result<pugi::xml_node> find_element(pugi::xml_document& document, std::string_view xml,
                                    const char* path) {
  // A key may be white space alone.
  constexpr unsigned options = pugi::parse_default | pugi::parse_ws_pcdata_single;
  if (document.load_buffer(xml.data(), xml.size(), options, pugi::encoding_utf8).status ==
      pugi::status_ok) {
    if (const pugi::xml_node element = document.first_element_by_path(path); !element.empty()) {
      return element;
    }
  }
  return malformed(path);
}

Result<std::string> decode_key(std::string_view text) {
  std::string key;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text[index] != '%') {
      key += text[index] == '+' ? ' ' : text[index];
      continue;
    }
    const auto byte = from_hex(text.substr(index + 1, 2));
    if (!byte || byte->empty()) {
      return malformed("list of keys");
    }
    key += *byte;
    index += 2;
  }
  return key;
}

ErrorCode code_for(const Refusal& refusal) {
  const long status = refusal.status;
  const auto is_one_of = [&](std::initializer_list<std::string_view> codes) {
    return std::ranges::contains(codes, refusal.code);
  };
  if (status == 200 || status == 408 || status == 429 || (status >= 500 && status != 501) ||
      is_one_of({"SlowDown", "Throttling", "RequestTimeout", "OperationAborted", "IncompleteBody",
                 "BadDigest", "XAmzContentSHA256Mismatch", "IDPCommunicationError"})) {
    return ErrorCode::unavailable;
  }
  if (status == 401 || status == 403 || is_one_of({"ExpiredToken", "InvalidToken"})) {
    return ErrorCode::forbidden;
  }
  if (status == 404 && refusal.code != "NoSuchBucket") {
    return ErrorCode::not_found;
  }
  return status == 412 ? ErrorCode::conflict : ErrorCode::invalid_argument;
}

}  // namespace

Result<Fields> read_element(std::string_view xml, const char* path) {
  pugi::xml_document document;
  COBBLE_ASSIGN(const pugi::xml_node element, find_element(document, xml, path));
  Fields fields;
  for (const pugi::xml_node child : element.children()) {
    fields.emplace(child.name(), child.child_value());
  }
  return fields;
}

Refusal Refusal::of(const HttpReply& reply) {
  auto read = read_element(reply.body, "Error");
  read = read ? read : read_element(reply.body, "ErrorResponse/Error");
  const Fields fields = read ? *read : Fields();
  const std::string_view region = field(reply.headers, "x-amz-bucket-region");
  return {.status = reply.status,
          .code = std::string(field(fields, "Code")),
          .message = std::string(field(fields, "Message")),
          .region = std::string(region.empty() ? field(fields, "Region") : region)};
}

Error Refusal::error(std::initializer_list<std::string_view> secrets) const {
  std::string said = code + (message.empty() ? "" : ": ") + message;
  for (const std::string_view secret : secrets) {
    for (std::size_t at = 0; !secret.empty() && (at = said.find(secret, at)) != std::string::npos;
         at += 3) {
      said.replace(at, secret.size(), "***");
    }
  }
  return fail(code_for(*this), "the server answered {}{}", status,
              said.empty() ? "" : " " + quote(said));
}

Result<ListPage> ListPage::parse(std::string_view xml) {
  pugi::xml_document document;
  COBBLE_ASSIGN(const pugi::xml_node root, find_element(document, xml, "ListBucketResult"));
  const bool encoded = std::string_view(root.child_value("EncodingType")) == "url";
  ListPage page;
  for (const pugi::xml_node entry : root.children("Contents")) {
    std::string key = entry.child_value("Key");
    if (encoded) {
      COBBLE_ASSIGN(key, decode_key(key));
    }
    const auto size = parse_number(entry.child_value("Size"));
    if (key.empty() || !size) {
      return malformed("list of keys");
    }
    page.objects.push_back({std::move(key), *size});
  }
  // Taking a doubtful page for the last would lose files without a word.
  if (std::string_view(root.child_value("IsTruncated")) != "false") {
    page.next_token = root.child_value("NextContinuationToken");
    if (page.next_token.empty()) {
      return malformed("list of keys: it neither ends nor says how to go on");
    }
  }
  return page;
}

std::string list_of_parts(const std::vector<std::string>& etags) {
  pugi::xml_document document;
  pugi::xml_node root = document.append_child("CompleteMultipartUpload");
  root.append_attribute("xmlns") = "http://s3.amazonaws.com/doc/2006-03-01/";
  unsigned number = 0;
  for (const std::string& etag : etags) {
    pugi::xml_node part = root.append_child("Part");
    part.append_child("PartNumber").text() = ++number;
    part.append_child("ETag").text() = etag.c_str();
  }
  std::ostringstream xml;
  document.save(xml, "", pugi::format_raw);
  return xml.str();
}

}  // namespace cobble::s3
