// The steps of an import whose batch files the client builds.
#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

Result<Response> begin_upload(const Request& request) {
  COBBLE_ASSIGN(const UploadRequest upload, protocol::parse_upload_request(request.body));
  return report(request.database.begin_upload(upload));
}

Result<std::unique_ptr<FileReceiver>> receive_file(const Request& request) {
  COBBLE_ASSIGN(const std::uint64_t number,
                parse_number(request.parameters[1], "the number of a file"));
  return request.database.receive_file(request.parameters[0], number);
}

Result<Response> commit_upload(const Request& request) {
  COBBLE_ASSIGN(const std::uint64_t files, protocol::parse_commit_request(request.body));
  return report(request.database.commit_upload(request.parameters[0], files));
}

Result<Response> abort_upload(const Request& request) {
  return report(request.database.abort_upload(request.parameters[0]));
}

}  // namespace

Routes upload_routes() {
  return {
      {.method = "POST",
       .path = "/uploads",
       .handler = Blocking{Lane::write, begin_upload},
       .summary = "Begin an upload of batch files",
       .request_type = json_media_type,
       .example = R"({"table":"pages","requirements":{"type":"json"},"replace":false})"},
      {.method = "PUT",
       .path = "/uploads/{upload}/files/{number}",
       .handler = Streamed{receive_file},
       .summary = "Send one batch file",
       .request_type = bytes_media_type},
      {.method = "POST",
       .path = "/uploads/{upload}/commit",
       .handler = Blocking{Lane::upload, commit_upload},
       .summary = "Commit an upload's files, all or none",
       .request_type = json_media_type,
       .example = R"({"files":16})"},
      {.method = "DELETE",
       .path = "/uploads/{upload}",
       .handler = Blocking{Lane::write, abort_upload},
       .summary = "Abandon an upload"},
  };
}

}  // namespace cobble::server::http
