"""Zip archives and XML, opened within limits, since a few bytes of either can ask for gigabytes."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from alloyloop.errors import BadInput

MAX_FILE_BYTES = 100_000_000
MAX_UNZIPPED_BYTES = 500_000_000
MAX_ZIPPED_FILES = 5_000
MAX_XML_TAGS = 1_000_000
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


class Archive:
    """The files of a zip, without its folders and what Finder and Explorer leave behind."""

    def __init__(self, data: bytes) -> None:
        too_many = BadInput(f"A zip can hold at most {MAX_ZIPPED_FILES:,} files.", "file")
        # Counted before the list is parsed; Finder adds a hidden twin to each file.
        if data.count(b"PK\x01\x02") > 20 * MAX_ZIPPED_FILES:
            raise too_many
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_ERRORS as error:
            raise BadInput("This is not a zip archive, or it is cut short.", "file") from error
        self.entries = [e for e in self._zip.infolist() if not e.is_dir() and not _is_hidden(e)]
        if len(self.entries) > MAX_ZIPPED_FILES:
            raise too_many
        if sum(entry.file_size for entry in self.entries) > MAX_UNZIPPED_BYTES:
            raise BadInput(f"A zip can unpack to at most {MAX_UNZIPPED_BYTES // 10**6} MB.", "file")

    def read(self, entry: zipfile.ZipInfo) -> bytes:
        if entry.file_size > MAX_FILE_BYTES:
            raise BadInput(f"A zipped file can have at most {MAX_FILE_BYTES // 10**6} MB.", "file")
        # Python bounds the output of deflate alone, and not of bzip2 or LZMA.
        if entry.flag_bits & 1 or entry.compress_type not in (0, zipfile.ZIP_DEFLATED):
            raise BadInput("Zip the files with ordinary compression and no password.", "file")
        try:
            with self._zip.open(entry) as file:
                return file.read(entry.file_size)
        except _ZIP_ERRORS as error:
            raise BadInput("The zip is damaged at this file.", "file") from error

    def matching(self, pattern: str) -> list[zipfile.ZipInfo]:
        """In the order of their numbers: Data2 comes before Data10."""
        found = (entry for entry in self.entries if _path(entry).match(pattern))
        return sorted(found, key=lambda entry: (len(entry.filename), entry.filename))

    def __iter__(self) -> Iterator[zipfile.ZipInfo]:
        return iter(self.entries)


def _path(entry: zipfile.ZipInfo) -> PurePosixPath:
    return PurePosixPath(entry.filename.replace("\\", "/"))


def _is_hidden(entry: zipfile.ZipInfo) -> bool:
    name = _path(entry).name
    return name.startswith(".") or name.lower() in ("thumbs.db", "desktop.ini")


class _TreeWithoutDoctype(TreeBuilder):
    def doctype(self, name: str, public: str | None, system: str | None) -> None:
        raise BadInput("XML with a DOCTYPE is refused: no diffractometer writes one.", "file")


def parse_xml(data: bytes) -> Element:
    if data.count(b"<") > MAX_XML_TAGS:
        raise BadInput(f"An XML file can have at most {MAX_XML_TAGS:,} tags.", "file")
    parser = XMLParser(target=_TreeWithoutDoctype())
    try:
        # In pieces, because the parser reads on to the end of a piece after a refusal.
        for start in range(0, len(data), 65_536):
            parser.feed(data[start : start + 65_536])
        return parser.close()
    except ParseError as error:
        message = f"The XML is damaged or cut short, on line {error.position[0]}."
        raise BadInput(message, "file") from error
