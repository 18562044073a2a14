"""A zip archive of data files, which is unpacked and then read as a folder would be."""

import errno
import lzma
import zipfile
import zlib
from fnmatch import fnmatchcase
from pathlib import Path, PureWindowsPath

from tasks.errors import DataError, suggest
from tasks.reading.database import Connection
from tasks.reading.formats.compression import damaged
from tasks.reading.formats.listing import is_data
from tasks.reading.scratch import cannot_write

_WORKBOOK_MEMBERS = {"[Content_Types].xml", "xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ENCRYPTED = 1  # a bit of a member's flags


def is_workbook(path: Path) -> bool:
    """Excel's and OpenDocument's files are zip archives too."""
    with _open(path) as archive:
        return not _WORKBOOK_MEMBERS.isdisjoint(archive.namelist())


def unpack(connection: Connection, path: Path, pattern: str | None) -> list[Path]:
    """Copies of the data files, or of those that a pattern names. Their checksums are verified."""
    with _open(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        data = [m for m in files if all(map(is_data, PureWindowsPath(m.filename).parts))]
        chosen = [member for member in data if not pattern or _is_named(member, pattern)]
        if not data:
            raise DataError(f"{path} holds no data file. Check the path.")
        if not chosen:
            names = [member.filename for member in data]
            raise DataError(f"{path} has no member {pattern!r}. {suggest(str(pattern), names)}")
        if len({member.filename.lower() for member in chosen}) < len(chosen):
            raise DataError(f"{path} holds two files of the same name. Pack it again.")
        folder = connection.folder_for_copy(str(path))
        catalogs = [member for member in files if member.filename.lower().endswith(".sas7bcat")]
        return [_extract(archive, member, folder) for member in chosen + catalogs][: len(chosen)]


def _open(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
        raise damaged(path, error) from None


def _is_named(member: zipfile.ZipInfo, pattern: str) -> bool:
    names = member.filename, PureWindowsPath(member.filename).name
    return any(name == pattern or fnmatchcase(name.lower(), pattern.lower()) for name in names)


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> Path:
    path = Path(str(archive.filename))
    if member.flag_bits & _ENCRYPTED:
        raise DataError(f"{path} has a password. Unpack it, and name its files.")
    try:
        return Path(archive.extract(member, folder))  # which drops ".." and drives from its name
    except NotImplementedError:
        raise DataError(
            f"{path} is packed by a method that fedvis cannot read. Unpack it, and name its files."
        ) from None
    except (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError) as error:
        raise damaged(path, error) from None
    except OSError as error:
        is_of_reading = error.errno in (None, errno.EINVAL)
        raise damaged(path, error) if is_of_reading else cannot_write(error) from None
