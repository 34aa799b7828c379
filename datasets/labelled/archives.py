"""A BEIR set in a zip file, on this machine or at an address."""

import hashlib
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from caselore.core.errors import CaseloreError, UnreadableError

_TIMEOUT_SECONDS = 60


def is_address(given: str) -> bool:
    return given.lower().startswith(("http://", "https://"))


def unpacked(given: str, cache: Path) -> Path:
    """The folder that holds the archive's set. It is fetched and unpacked once."""
    version = "" if is_address(given) else Path(given).stat().st_mtime_ns
    folder = cache / hashlib.sha256(f"{given} {version}".encode()).hexdigest()[:16]
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            archive = _download(given, Path(scratch)) if is_address(given) else Path(given)
            _unpack(archive, Path(scratch, "set"), given)
            if not folder.exists():  # another run may have been quicker
                Path(scratch, "set").rename(folder)
    return folder


def _download(address: str, folder: Path) -> Path:
    import httpx

    target = folder / "set.zip"
    try:
        with httpx.stream("GET", address, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as reply:
            if reply.status_code != httpx.codes.OK:
                raise CaseloreError(f"{address} answered {reply.status_code}; check the address.")
            with target.open("wb") as file:
                file.writelines(reply.iter_bytes())
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise CaseloreError(
            f"{address} could not be downloaded ({type(error).__name__}). "
            "Check the address, or download the zip yourself and give its path."
        ) from error
    return target


def _unpack(archive: Path, folder: Path, given: str) -> None:
    folder.mkdir()
    try:
        with zipfile.ZipFile(archive) as packed:
            members = [member for member in packed.infolist() if _is_of_a_set(member.filename)]
            if sum(member.file_size for member in members) > shutil.disk_usage(folder).free:
                raise CaseloreError(f"{given} is larger than the free disk space. Free some.")
            packed.extractall(folder, members)  # it drops ".." and a leading "/" from names
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UnreadableError(
            f"{given} is not a whole, unencrypted zip file. Give the zip of a BEIR set."
        ) from error


def _is_of_a_set(name: str) -> bool:
    path = PurePosixPath(name)
    return path.name in ("corpus.jsonl", "queries.jsonl") or path.match("qrels/*.tsv")
