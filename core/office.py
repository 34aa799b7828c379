"""Checks on a DOCX, PPTX or XLSX file, made before any library unpacks it."""

import io
import zipfile

from caselore.core.errors import UnreadableError

_OLE = b"\xd0\xcf\x11\xe0"
_PLAUSIBLE_RATIO = 200  # real documents pack about 5 to 30 times
_SMALL = 64 << 20


def check_package(data: bytes, max_unpacked_mb: int) -> None:
    """Refuse a file that is locked, old, cut short or too large once unpacked."""
    if data.startswith(_OLE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise UnreadableError("The file has a password. Save a copy without one.")
        raise UnreadableError(
            "The file is in the old Office format, whatever its name says. "
            "Save it as DOCX, XLSX or PPTX."
        )
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            size = sum(member.file_size for member in package.infolist())
    except zipfile.BadZipFile as error:
        cause = (
            "is cut short" if data.startswith(b"PK") else "is not the Office file it is named as"
        )
        raise UnreadableError(f"The file {cause}. Save or download it again.") from error
    if size > max_unpacked_mb << 20:
        raise UnreadableError(
            f"The file unpacks to {size >> 20:,} MB, over the limit of {max_unpacked_mb:,}. "
            "Split it, or raise reading.max_unpacked_mb."
        )
    if size > max(_SMALL, _PLAUSIBLE_RATIO * len(data)):
        raise UnreadableError(
            f"The file unpacks to {size >> 20:,} MB, over {_PLAUSIBLE_RATIO} times its size, "
            "as no ordinary document does. Copy its content into a new file."
        )
