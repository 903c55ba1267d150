"""Which keys and folders a store accepts. The rule is the same on a disk and on S3."""

from vestige.core.errors import StoreError

# A local store keeps its own files under these endings.
LOCK_SUFFIX = ".lock"
UNFINISHED_SUFFIX = ".partial"


def checked_key(key: str) -> str:
    """The key itself, if it names a place inside the store."""
    for part in key.split("/"):
        if (
            part in {"", ".", "..", LOCK_SUFFIX}
            or part.endswith(UNFINISHED_SUFFIX)
            or "\\" in part
            or not part.isprintable()
        ):
            raise StoreError(
                f"{key!r} is not a valid key in a store, because of its part {part!r}. "
                "Use plain names with one `/` between them."
            )
    return key


def checked_folder(folder: str) -> str:
    """The folder itself, if it ends in `/`. Without that, `a` would also match `ab` on S3."""
    if not folder.endswith("/"):
        raise StoreError(f"{folder!r} is not a valid folder in a store. End its name with `/`.")
    checked_key(folder[:-1])
    return folder
