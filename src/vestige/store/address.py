"""From a store's address to its blobs."""

import re
from pathlib import Path

from vestige.core.errors import InputError
from vestige.store.blobs import Blobs
from vestige.store.local import LocalBlobs

# One slash is enough: `Path` turns `s3://bucket` into `s3:/bucket`, which is no local folder.
URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://?(?P<rest>.*)", re.DOTALL)


def open_blobs(address: str | Path) -> Blobs:
    """Open a folder or an `s3://` prefix. Nothing is read or created yet."""
    text = str(address)
    if not text.strip():
        raise InputError("The store's address is empty. Give a folder or s3://BUCKET/PREFIX.")
    url = URL.fullmatch(text)
    if url is None:
        return LocalBlobs(Path(address))
    if url["scheme"].lower() != "s3":
        raise InputError(
            f"A store cannot be kept at a {url['scheme']}:// address. Give a folder or "
            "s3://BUCKET/PREFIX, and name a server other than AWS in AWS_ENDPOINT_URL."
        )
    from vestige.store.s3 import S3Blobs  # boto3 is slow to import

    return S3Blobs(f"s3://{url['rest']}")
