"""The container of a saved model: a ZIP file of a manifest, one JSON document and arrays."""

import hashlib
import io
import json
import math
import os
import secrets
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from csim.blocks import Array
from csim.blocks.config import __version__
from csim.support.limits import LARGEST_ARCHIVE, LARGEST_JSON

VERSION = 2
_FORMAT = "csim model"
_MANIFEST, _DOCUMENT = "manifest.json", "model.json"
_SIGNATURE = b"PK\x03\x04"
_MOST_MEMBERS = 2_000_000
# csim compresses nothing, but a file may have been packed again. Past this it is a bomb.
_MOST_EXPANSION = 2**26
# Booleans, numbers, text and times. Anything else would need pickle.
PLAIN_KINDS = "biufcSUmM"
# What zipfile and json raise on wrong bytes.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class Fault(Exception):
    """A fault of the file. Its arguments are the kind of fault, and how it shows."""


def write_archive(path: Path, document: object, arrays: list[Array]) -> None:
    """Write beside the target and then rename, so that a failure leaves an old file whole."""
    text = json.dumps(document, allow_nan=False).encode()
    size = len(text) + sum(array.nbytes + 512 for array in arrays)
    if size > LARGEST_ARCHIVE or len(text) > LARGEST_JSON or len(arrays) + 2 > _MOST_MEMBERS:
        raise ValueError(
            "The model is over the limit of size for a saved one. Use fewer landmarks."
        )
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{secrets.token_hex(8)}.tmp"
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                digests = {_DOCUMENT: _add(archive, _DOCUMENT, text)}
                for number, array in enumerate(arrays):
                    content = io.BytesIO()
                    npy.write_array(content, array, (1, 0), allow_pickle=False)
                    name = f"arrays/{number}.npy"
                    digests[name] = _add(archive, name, content.getvalue())
                manifest = {"format": _FORMAT, "version": VERSION, "csim": __version__}
                _add(archive, _MANIFEST, json.dumps(manifest | {"sha256": digests}).encode())
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            shutil.copymode(target, draft)
        os.replace(draft, target)
    except OSError as error:
        if error.filename is None:
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def read_archive(path: Path) -> tuple[int, object, list[Array]]:
    """Return the format's version, the document and the arrays."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > LARGEST_ARCHIVE:
            raise Fault("oversized", f"it has {size:,} bytes, and the limit is {LARGEST_ARCHIVE:,}")
        if not _SIGNATURE.startswith(file.read(4)):
            raise Fault("altered, or no saved model", "it doesn't start as a ZIP archive does")
        if not _has_an_end(file, size):
            raise Fault("truncated", "the end of the archive is missing")
        try:
            with zipfile.ZipFile(file) as archive:
                _check_sizes(archive.infolist(), size)
                return _read_members(archive)
        except (*_DAMAGE, OverflowError, RecursionError) as error:
            raise Fault("altered", f"the archive is damaged ({error})") from error


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> str:
    # With no date, so that equal models give equal files.
    archive.writestr(zipfile.ZipInfo(name), content)
    return hashlib.sha256(content).hexdigest()


def _has_an_end(file: IO[bytes], size: int) -> bool:
    file.seek(max(0, size - 2**16 - 22))
    return b"PK\x05\x06" in file.read()[:-18]


def _check_sizes(members: list[zipfile.ZipInfo], size: int) -> None:
    total = sum(member.file_size for member in members)
    if total > min(LARGEST_ARCHIVE, 20 * size + _MOST_EXPANSION) or len(members) > _MOST_MEMBERS:
        raise Fault("oversized", f"its {size:,} bytes would unpack to {total:,}")
    for member in members:
        if member.filename.endswith(".json") and member.file_size > LARGEST_JSON:
            raise Fault("oversized", f"{member.filename} is over {LARGEST_JSON:,} bytes")
        is_plain = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not is_plain or member.flag_bits & 1:
            raise Fault("altered", f"{member.filename} is encrypted, or packed in an unknown way")


def _read_members(archive: zipfile.ZipFile) -> tuple[int, object, list[Array]]:
    def read(name: str) -> bytes:
        with archive.open(name) as member:
            return member.read(archive.getinfo(name).file_size + 1)

    names = sorted(name for name in archive.namelist() if not name.endswith("/"))
    manifest = json.loads(read(_MANIFEST)) if _MANIFEST in names else None
    if not isinstance(manifest, dict) or manifest.get("format") != _FORMAT:
        raise Fault("altered, or no saved model", "it has no manifest of csim's")
    version, digests = manifest.get("version"), manifest.get("sha256", {})
    if type(version) is int and version > VERSION:
        raise Fault(
            "newer than this csim",
            f"its format is version {version}, and csim {__version__} reads up to {VERSION}. "
            "Upgrade csim",
        )
    expected = [_DOCUMENT, *(f"arrays/{number}.npy" for number in range(len(names) - 2))]
    if type(version) is not int or version < 1:
        raise Fault("altered", "its manifest has no version")
    is_listed = isinstance(digests, dict) and {*digests} == {*expected}
    if not is_listed or names != sorted([_MANIFEST, *expected]):
        raise Fault("altered", "its members are not those that the manifest lists")
    contents = []
    for name in expected:
        content = read(name)
        if hashlib.sha256(content).hexdigest() != digests[name]:
            raise Fault("altered", f"{name} doesn't match its checksum")
        contents.append(json.loads(content) if name == _DOCUMENT else _parse_array(name, content))
    return version, contents[0], contents[1:]


def _parse_array(name: str, content: bytes) -> Array:
    stream = io.BytesIO(content)
    try:
        version = npy.read_magic(stream)
        shape, is_fortran, dtype = npy.read_array_header_1_0(stream)
    except Exception as error:  # NumPy parses the header as Python, which can fail in any way.
        raise Fault("altered", f"{name} is no array") from error
    is_plain = version == (1, 0) and dtype.kind in PLAIN_KINDS and dtype.itemsize > 0
    if not is_plain or min(shape, default=0) < 0:
        raise Fault("altered", f"{name} is no plain array")
    # An empty array's other axes cost nothing here, but would where they are used.
    size = math.prod(filter(None, shape)) * dtype.itemsize
    if size > max(len(content), _MOST_EXPANSION):
        raise Fault("oversized", f"{name} claims {size:,} bytes, and has {len(content):,}")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    return np.array(
        values.reshape(shape, order="F" if is_fortran else "C"), dtype.newbyteorder("="), order="C"
    )
