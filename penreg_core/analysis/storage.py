"""Settings and models as versioned JSON files."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from penreg_core.analysis.saved_model import SavedModel
from penreg_core.analysis.sources import read_file
from penreg_core.errors import InputError
from penreg_core.simulation.study import Study


class FileFormat[Stored](NamedTuple):
    noun: str
    version: int
    kind: type[Stored]
    is_sealed: bool = False  # with a checksum, so that one changed digit does not pass

    def write(self, value: Stored) -> bytes:
        from pydantic import TypeAdapter

        content = TypeAdapter(self.kind).dump_python(value, mode="json")
        whole = {"format": f"PenReg {self.noun}", "version": self.version, **content}
        seal = {"checksum": _checksum(content)} if self.is_sealed else {}
        return json.dumps(whole | seal, indent=None if self.is_sealed else 1).encode()

    def read(self, content: bytes) -> Stored:
        from pydantic import TypeAdapter, ValidationError

        try:
            whole = json.loads(content)
        except ValueError, RecursionError:
            whole = None
        if not isinstance(whole, dict) or whole.pop("format", None) != f"PenReg {self.noun}":
            raise InputError(f"This is not a {self.noun} saved by PenReg, or it is damaged.")
        version = whole.pop("version", None)
        if isinstance(version, int) and version > self.version:
            raise InputError(f"This {self.noun} was saved by a newer PenReg. Update PenReg first.")
        try:
            # Later versions have only added fields, whose defaults keep an older file's meaning.
            if type(version) is not int or version < 1:
                raise InputError(f"The {self.noun}'s file is damaged: its version is not known.")
            if self.is_sealed and whole.pop("checksum", None) != _checksum(whole):
                raise InputError(
                    f"The {self.noun}'s file is damaged, or was edited after it was saved."
                )
            value: Stored = TypeAdapter(self.kind).validate_python(whole, extra="forbid")
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(
                f"The {self.noun}'s file is damaged{f' at “{place}”' * bool(place)}: {cause}."
            ) from None
        return value


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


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


STUDY_FILE = FileFormat("study", 1, Study)
MODEL_FILE = FileFormat("model", 2, SavedModel, is_sealed=True)


def save_model(model: SavedModel, path: Path | str) -> None:
    write_whole(path, MODEL_FILE.write(model))


def open_model(path: Path | str) -> SavedModel:
    return MODEL_FILE.read(read_file(path))
