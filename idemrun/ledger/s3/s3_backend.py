"""Records as objects in an S3 bucket, written with If-None-Match or If-Match."""

import time
from base64 import b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from hashlib import md5
from typing import Any, TypeVar
from urllib.parse import urlsplit

import botocore.session
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.parsers import ResponseParserError
from urllib3.exceptions import HTTPError

from idemrun.core.errors import Refused
from idemrun.core.quoting import excerpt
from idemrun.core.redact import redacted
from idemrun.ledger.shared.backend import TIMEOUT, Backend, Blob, Fault, with_retries

T = TypeVar("T")

# Not every server honours a condition on DELETE, so a removed record is replaced by this.
TOMBSTONE = b"# This record was removed by idemrun. Its key has no record.\n"
_TOMBSTONE_ETAG = f'"{md5(TOMBSTONE, usedforsecurity=False).hexdigest()}"'
PROBE = ".idemrun-probe"
_PROBE_TEXT = b"idemrun tests conditional writes on this object.\n"
_NO_SUCH_ETAG = f'"{"0" * 32}"'
_PARALLEL = 8


class S3Backend(Backend):
    def __init__(self, bucket: str, prefix: str) -> None:
        self._bucket, self._prefix = bucket, prefix and f"{prefix}/"
        self.place = f"s3://{bucket}/{prefix}".rstrip("/")
        self._session = botocore.session.get_session()
        config = Config(
            # botocore must not retry: if a reply was lost, the retry would conflict with our own
            # first write.
            retries={"total_max_attempts": 1},
            connect_timeout=TIMEOUT / 2,
            read_timeout=TIMEOUT,
            # Over HTTPS the default is a checksum in a trailer, which several servers reject.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            self._client: Any = self._session.create_client("s3", config=config)
        except (BotoCoreError, ClientError, OSError, ValueError) as error:
            raise Refused(f"cannot use {self.place}: {self._redacted_message(error)}") from None

    @property
    def identity(self) -> str:
        """The place, and outside AWS its endpoint too.

        Within AWS a bucket's name is unique, and the endpoint differs by region.
        """
        endpoint = urlsplit(self._client.meta.endpoint_url).netloc.rpartition("@")[2]
        return self.place if endpoint.endswith(".amazonaws.com") else f"{self.place} at {endpoint}"

    def locate(self, name: str) -> str:
        return f"{self.place}/{name}"

    def close(self) -> None:
        self._client.close()

    def _redacted_message(self, text: object) -> str:
        secrets: Iterable[str | None] = ()
        with suppress(BotoCoreError, ClientError, OSError, ValueError):
            if credentials := self._session.get_credentials():
                secrets = credentials.get_frozen_credentials()[:3]
        return excerpt(redacted(str(text), filter(None, secrets)), 500)

    @contextmanager
    def _errors_as_faults(self) -> Iterator[None]:
        try:
            yield
        except ClientError as error:
            status, details = _status(error), error.response.get("Error", {})
            text = f"{details.get('Message') or 'the request failed'} ({_code(error) or status})"
            if _code(error) == "AccessDenied":
                text += "; a ledger needs s3:GetObject, s3:PutObject and s3:ListBucket"
            raise Fault(self._redacted_message(text), status in (401, 403, 404, 501)) from None
        except NoCredentialsError:
            raise Fault("no AWS credentials; set AWS_PROFILE or AWS_ACCESS_KEY_ID", True) from None
        # botocore lets through the errors of its sockets, its parsers and credential programs.
        except (BotoCoreError, HTTPError, OSError, ValueError, ResponseParserError) as error:
            raise Fault(self._redacted_message(error)) from None

    def _get(self, name: str) -> Blob:
        asked = time.time()
        with self._errors_as_faults():
            try:
                found = self._client.get_object(Bucket=self._bucket, Key=self._prefix + name)
            except ClientError as error:
                if _code(error) == "NoSuchKey":  # not just any 404: a missing bucket is one too
                    return Blob()
                raise
            data = found["Body"].read()
        return Blob(_etag(found), None if data == TOMBSTONE else data, _age(found, asked))

    def _send(self, name: str, data: bytes, version: str | None) -> str:
        condition = {"IfMatch": version} if version else {"IfNoneMatch": "*"}
        where = {"Bucket": self._bucket, "Key": self._prefix + name}
        # The one checksum that every server takes. A bucket with Object Lock insists on one.
        checksum = b64encode(md5(data, usedforsecurity=False).digest()).decode()
        body = {"Body": data, "ContentMD5": checksum, "Metadata": {"sent": f"{time.time():.3f}"}}
        return _etag(self._client.put_object(**where, **condition, **body))

    def _put(self, name: str, blob: Blob) -> Blob:
        with self._errors_as_faults():
            data = TOMBSTONE if blob.data is None else blob.data
            return Blob(self._send(name, data, blob.version), blob.data)

    def get(self, names: Collection[str]) -> dict[str, Blob]:
        return _for_each(names, self._get)

    def put(self, blobs: Mapping[str, Blob]) -> dict[str, Blob]:
        return _for_each(blobs, lambda name: self._put(name, blobs[name]))

    def _page(self, start: str, after: Mapping[str, str]) -> Any:
        with self._errors_as_faults():
            where = {"Bucket": self._bucket, "Prefix": self._prefix + start, "Delimiter": "/"}
            page = self._client.list_objects_v2(**where, **after)
        if "IsTruncated" not in page:  # botocore reads any XML as a listing of nothing
            raise Fault("the reply is no listing; is the endpoint an S3 server?")
        return page

    def _pages(self, start: str) -> Iterator[list[str]]:
        after: dict[str, str] = {}
        while True:
            page = with_retries(partial(self._page, start, after))
            in_use = (it for it in page.get("Contents", ()) if it.get("ETag") != _TOMBSTONE_ETAG)
            yield [listed["Key"].removeprefix(self._prefix) for listed in in_use]
            if not page["IsTruncated"]:
                return
            after = {"ContinuationToken": page["NextContinuationToken"]}

    def names(self, start: str) -> Iterable[str]:
        return (name for page in self._pages(start) for name in page)

    def scan(self, suffix: str) -> Iterator[tuple[str, Blob]]:
        for page in self._pages(""):
            names = [name for name in page if name.endswith(suffix)]
            yield from _for_each(names, lambda name: with_retries(partial(self._get, name))).items()

    def _takes_probe(self, version: str | None) -> bool:
        with self._errors_as_faults():
            try:
                self._send(PROBE, _PROBE_TEXT, version)
            except ClientError as error:
                if _status(error) == 412:
                    return False
                raise
        return True

    def vet(self) -> None:
        """Raise Fault if the server ignores a write's condition, which lets every racer win."""
        creates_twice = self._takes_probe(None) and self._takes_probe(None)
        if creates_twice or self._takes_probe(_NO_SUCH_ETAG):
            header = "If-None-Match" if creates_twice else "If-Match"
            raise Fault(
                f"its server ignores conditional writes ({header}), so two hosts could both run "
                "a command; use a server that honours them, or a git ledger",
                lasting=True,
            )


def _status(error: ClientError) -> int:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)


def _code(error: ClientError) -> str:
    return error.response.get("Error", {}).get("Code", "")


def _etag(reply: Mapping[str, Any]) -> str:
    if not reply.get("ETag"):
        raise Fault("the reply has no ETag; is the endpoint an S3 server?")
    return str(reply["ETag"])


def _age(reply: Mapping[str, Any], asked: float) -> float:
    """The least age of an object, by both the server's clock and ours.

    Two seconds are taken off, because the server gives whole seconds and may round one time up and
    the other down.
    """
    with suppress(KeyError, TypeError, ValueError):
        now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
        by_server: float = (now - reply["LastModified"]).total_seconds() - 2
        metadata = {name.lower(): value for name, value in reply["Metadata"].items()}
        return max(0, min(asked - float(metadata["sent"]), by_server))
    return 0


def _for_each(names: Collection[str], request: Callable[[str], T]) -> dict[str, T]:
    if len(names) <= 1:
        return {name: request(name) for name in names}
    pool = ThreadPoolExecutor(_PARALLEL)
    try:
        return dict(zip(names, pool.map(request, names), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)
