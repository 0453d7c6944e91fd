"""Versioned JSON files, each with a chain of migrations from its first version."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from penreg_core.errors import InputError
from penreg_core.tables import limits

Content = dict[str, Any]


class FileFormat[Stored](NamedTuple):
    noun: str
    schema: Any  # the type of the latest version's content, which pydantic checks
    pack: Callable[[Stored], Any] = lambda value: value
    unpack: Callable[[Any], Stored] = lambda content: content
    migrations: Sequence[Callable[[Content], Content]] = ()  # from version 1 to 2, 2 to 3, …
    is_sealed: bool = False  # with a checksum, so that one changed digit does not pass

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def write(self, value: Stored) -> bytes:
        from pydantic import TypeAdapter

        content = TypeAdapter(self.schema).dump_python(self.pack(value), mode="json")
        whole = {"format": f"PenReg {self.noun}", "version": self.version, **content}
        seal = {"checksum": _checksum(content)} if self.is_sealed else {}
        return json.dumps(whole | seal, indent=None if self.is_sealed else 1).encode()

    def read(self, content: bytes) -> Stored:
        from pydantic import TypeAdapter, ValidationError

        try:
            checked = TypeAdapter(self.schema).validate_python(
                self._latest(content), extra="forbid"
            )
        except ValidationError as error:
            first = error.errors()[0]
            place = f" at “{'.'.join(map(str, first['loc']))}”" if first["loc"] else ""
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(f"The {self.noun}'s file is damaged{place}: {cause}.") from None
        return self.unpack(checked)

    def _latest(self, content: bytes) -> Content:
        try:
            whole = json.loads(content)
        except ValueError, RecursionError:
            whole = None
        if not isinstance(whole, dict) or whole.pop("format", None) != f"PenReg {self.noun}":
            raise InputError(f"This is not a {self.noun} saved by PenReg, or it is damaged.")
        version = whole.pop("version", None)
        if type(version) is not int or version < 1:
            raise InputError(f"The {self.noun}'s file is damaged: its version is not known.")
        if version > self.version:
            raise InputError(f"This {self.noun} was saved by a newer PenReg. Update PenReg first.")
        if self.is_sealed and whole.pop("checksum", None) != _checksum(whole):
            raise InputError(
                f"The {self.noun}'s file is damaged, or was edited after it was saved."
            )
        try:
            for migrate in self.migrations[version - 1 :]:
                whole = migrate(whole)
        except LookupError, TypeError, AttributeError:
            raise InputError(
                f"The {self.noun}'s file is damaged: it is not of version {version}."
            ) from None
        return whole


def _checksum(content: Content) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def read_file(path: Path | str) -> bytes:
    try:
        limits.check_file_size(Path(path).stat().st_size)
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot open '{path}': {error.strerror}.") from None


def write_whole(path: Path | str, content: bytes) -> None:
    """An interruption leaves the old file, or the new one, and never a part."""
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(f"Cannot write '{path}': {error.strerror}.") from None
