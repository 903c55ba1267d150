"""The public data sets by name, from a folder or from a download that is kept."""

import os
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from vestige.core.errors import InputError, ServiceError
from vestige.data.public.activities import read_dsads, read_har
from vestige.data.public.source import PublicData, find
from vestige.data.public.turbofan import read_turbofan

UCI = "https://archive.ics.uci.edu/static/public"


@dataclass(frozen=True)
class Listing:
    read: Callable[[Path], PublicData | None]
    expected: str
    url: str


CATALOG = {
    "dsads": Listing(
        read_dsads,
        "a01/p1/s01.txt and so on, or dsads/*.npz",
        f"{UCI}/256/daily+and+sports+activities.zip",
    ),
    "har": Listing(
        read_har,
        "the folder 'UCI HAR Dataset', or har.npz",
        f"{UCI}/240/human+activity+recognition+using+smartphones.zip",
    ),
    "fd001": Listing(
        read_turbofan,
        "train_FD001.txt, test_FD001.txt and RUL_FD001.txt",
        "https://phm-datasets.s3.amazonaws.com/NASA/"
        "6.+Turbofan+Engine+Degradation+Simulation+Data+Set.zip",
    ),
}


def load_public(name: str, folder: Path | None = None) -> PublicData:
    """The data set in or below `folder`. Without a folder it is downloaded, once."""
    if name not in CATALOG:
        raise InputError(f"There is no data set {name!r}. Choose one of: {', '.join(CATALOG)}.")
    listing = CATALOG[name]
    folder = folder or download(name, listing.url)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. --data names the one that holds {name}.")
    data = listing.read(folder)
    if data is None:
        raise InputError(f"{folder} does not hold {name}. Expected {listing.expected}.")
    return data


def download(name: str, url: str) -> Path:
    """The folder of the unpacked archive, below `VESTIGE_CACHE` or the user's cache."""
    try:
        import pooch
    except ImportError:
        raise InputError(
            "Downloads need `pip install vestige[benchmark]`. Install that, or pass --data."
        ) from None
    cache = Path(os.environ.get("VESTIGE_CACHE") or pooch.os_cache("vestige"))
    archive = cache / f"{name}.zip"
    try:
        # The publishers give no checksums. A zip file's own ones still show a damaged download.
        pooch.retrieve(url, None, archive.name, cache, pooch.Unzip(extract_dir=name))
        for inner in find(cache / name, "*.zip"):
            pooch.Unzip(extract_dir="unpacked")(str(inner), "fetch", None)
    except (OSError, zipfile.BadZipFile) as error:
        archive.unlink(missing_ok=True)
        raise ServiceError(
            f"Could not download {name} from {url} ({type(error).__name__}). "
            "Try again, or unpack it by hand and pass its folder as --data."
        ) from None
    return cache / name
