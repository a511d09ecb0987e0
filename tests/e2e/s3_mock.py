"""An S3 in memory, on loopback, that checks every signature with botocore and fails on demand."""

import hashlib
import re
import ssl
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, quote_plus, unquote
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.utils import percent_encode

import harness

KEY_ID = "AKIDEXAMPLE"
SECRET = "secret/of+the=tests"


@dataclass
class Request:
    method: str
    path: str  # Decoded.
    query: dict
    headers: object
    body: bytes

    @property
    def key(self):
        return self.path[1:].partition("/")[2]

    @property
    def operation(self):
        if "list-type" in self.query:
            return "list"
        if "uploads" in self.query:
            return "begin"
        if "uploadId" in self.query:
            return {"PUT": "part", "POST": "complete", "DELETE": "abort"}[self.method]
        return self.method.lower()

    @property
    def key_id(self):
        return re.search(r"Credential=([^/]+)/", self.headers["authorization"])[1]


@dataclass
class Reply:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    sent: int | None = None  # Break off after this much of the body.
    stalls: bool = False  # Then stay silent instead of closing.


def error(status, code, message="", headers=None):
    body = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    return Reply(status, body.encode(), headers or {})


class LoopbackServer:
    """Calls `answer(request)` for each request, and keeps them all in `requests`."""

    def __init__(self, certificate=None):
        self.requests = []
        self._closing = threading.Event()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def __getattr__(self, name):
                if name.startswith("do_"):
                    return lambda: owner._serve(self)
                raise AttributeError(name)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

            def handle_error(self, *_):
                pass  # Clients hang up on purpose.

        self._server = Server(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, handler):
        path, _, query = handler.requestline.split()[1].partition("?")
        body = handler.rfile.read(int(handler.headers.get("content-length", 0)))
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        request = Request(handler.command, unquote(path), parameters, handler.headers, body)
        self.requests.append(request)
        reply = self.answer(request)
        handler.send_response(reply.status)
        for name, value in ({"content-length": len(reply.body)} | reply.headers).items():
            handler.send_header(name, value)
        handler.end_headers()
        if request.method != "HEAD":
            handler.wfile.write(reply.body[: reply.sent])
        if reply.stalls:
            self._closing.wait(harness.PATIENCE)
        handler.close_connection = reply.sent is not None


class MockS3(LoopbackServer):
    """It has one bucket, named "bucket"."""

    def __init__(self, certificate=None):
        super().__init__(certificate)
        self.objects = {}
        self.uploads = {}
        self.region = "us-east-1"
        self.page_size = 1000
        self.public = False
        self.identities = {KEY_ID: Credentials(KEY_ID, SECRET)}
        self.faults = []
        self._metadata = {}
        self._lock = threading.Lock()

    @property
    def env(self):
        keys = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
        return {"AWS_ENDPOINT_URL": self.url} | keys

    def fail(self, operation, how, times=1, when=lambda request: True):
        """`how` is a reply, or a function that makes one from the right one."""
        self.faults.append({"operation": operation, "how": how, "left": times, "when": when})

    def seen(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def answer(self, request):
        with self._lock:
            if refusal := self._check_signature(request):
                return refusal
            if request.path.split("/")[1] != "bucket":
                return error(404, "NoSuchBucket")
            how = self._fault_for(request)
            if isinstance(how, Reply):
                return how
            reply = getattr(self, "_" + request.operation)(request)
            return how(reply) if how else reply

    def _fault_for(self, request):
        for fault in self.faults:
            matches = fault["operation"] in (request.operation, "any")
            if matches and fault["left"] > 0 and fault["when"](request):
                fault["left"] -= 1
                return fault["how"]
        return None

    def _check_signature(self, request):
        authorization = request.headers["authorization"]
        if not authorization:
            return None if self.public else error(403, "AccessDenied")
        if not (identity := self.identities.get(request.key_id)):
            return error(403, "InvalidAccessKeyId")
        if f"/{self.region}/s3/aws4_request" not in authorization:
            elsewhere = {"x-amz-bucket-region": self.region, "location": "/elsewhere"}
            return error(301, "PermanentRedirect", headers=elsewhere)
        if request.headers["x-amz-security-token"] != identity.token:
            return error(400, "InvalidToken")
        if request.headers["x-amz-content-sha256"] != hashlib.sha256(request.body).hexdigest():
            return error(400, "XAmzContentSHA256Mismatch")
        names = set(re.search(r"SignedHeaders=([^,]+)", authorization)[1].split(";"))
        names |= {"host"} | {name for name in request.headers if name.startswith("x-amz-")}
        expected = AWSRequest(
            request.method,
            self.url + percent_encode(request.path, safe="/~"),
            {name: request.headers[name] for name in names},
            params=request.query,
        )
        expected.context["timestamp"] = request.headers["x-amz-date"]
        signer = S3SigV4Auth(identity, "s3", self.region)
        text = signer.string_to_sign(expected, signer.canonical_request(expected))
        if not authorization.endswith("Signature=" + signer.signature(text, expected)):
            return error(403, "SignatureDoesNotMatch")
        return None

    @staticmethod
    def _etag(content):
        return f'"{hashlib.md5(content).hexdigest()}"'

    def _list(self, request):
        after = bytes.fromhex(request.query.get("continuation-token", "+/= ")[4:])
        keys = sorted(
            key.encode() for key in self.objects if key.startswith(request.query["prefix"])
        )
        keys = [key for key in keys if key > after]
        page, more = keys[: self.page_size], len(keys) > self.page_size
        xml = f"<EncodingType>url</EncodingType><IsTruncated>{str(more).lower()}</IsTruncated>"
        if more:  # A token has characters that need encoding.
            xml += f"<NextContinuationToken>+/= {page[-1].hex()}</NextContinuationToken>"
        for key in page:
            size = len(self.objects[key.decode()])
            xml += f"<Contents><Key>{quote_plus(key, '/')}</Key><Size>{size}</Size></Contents>"
        return Reply(body=f"<ListBucketResult>{xml}</ListBucketResult>".encode())

    def _get(self, request):
        if (content := self.objects.get(request.key)) is None:
            return error(404, "NoSuchKey")
        headers = {"etag": self._etag(content)} | self._metadata.get(request.key, {})
        if request.headers.get("if-match", headers["etag"]) != headers["etag"]:
            return error(412, "PreconditionFailed")
        if "range" not in request.headers:
            return Reply(200, content, headers)
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        if not (part := content[first : last + 1]):
            return error(416, "InvalidRange")
        headers["content-range"] = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
        return Reply(206, part, headers)

    _head = _get

    def _put(self, request):
        self.objects[request.key] = request.body
        return Reply(headers={"etag": self._etag(request.body)})

    def _delete(self, request):
        self.objects.pop(request.key, None)
        return Reply(204)

    def _begin(self, request):
        upload = f"{uuid.uuid4()}/+="
        metadata = {name: value for name, value in request.headers.items() if "-meta-" in name}
        self.uploads[upload] = {"metadata": metadata}
        name = "InitiateMultipartUploadResult"
        return Reply(body=f"<{name}><UploadId>{upload}</UploadId></{name}>".encode())

    def _part(self, request):
        etag = self._etag(request.body)
        self.uploads[request.query["uploadId"]][request.query["partNumber"], etag] = request.body
        return Reply(headers={"etag": etag})

    def _complete(self, request):
        if not (upload := self.uploads.pop(request.query["uploadId"], None)):
            return error(404, "NoSuchUpload")
        listed = ElementTree.fromstring(request.body)
        parts = [upload[number.text, etag.text] for number, etag in listed]
        self.objects[request.key] = b"".join(parts)
        self._metadata[request.key] = upload["metadata"]
        return Reply(body=b"  \n<CompleteMultipartUploadResult/>")

    def _abort(self, request):
        self.uploads.pop(request.query["uploadId"], None)
        return Reply(204)


# What can go wrong with a reply.


def truncated(reply):
    reply.sent = len(reply.body) // 2
    return reply


def stalled(reply):
    reply.stalls = True
    return truncated(reply)


def shortened(reply):
    """As far as HTTP can tell, it is whole."""
    reply.body = reply.body[: len(reply.body) // 2]
    return reply


def flipped(reply):
    middle = len(reply.body) // 2
    reply.body = reply.body[:middle] + bytes([reply.body[middle] ^ 1]) + reply.body[middle + 1 :]
    return reply
