"""Settings and models as versioned JSON files."""

import json
from typing import Generic, NamedTuple, TypeVar

from penreg_core.errors import InputError
from penreg_core.simulation.study import Study

Stored = TypeVar("Stored")

MAX_BYTES = 50 * 2**20


class FileFormat(NamedTuple, Generic[Stored]):
    noun: str
    version: int
    kind: type[Stored]

    def write(self, value: Stored) -> bytes:
        from pydantic import TypeAdapter

        content = TypeAdapter(self.kind).dump_python(value, mode="json")
        whole = {"format": f"PenReg {self.noun}", "version": self.version, **content}
        return json.dumps(whole, indent=1, ensure_ascii=False).encode()

    def read(self, content: bytes) -> Stored:
        from pydantic import TypeAdapter, ValidationError

        try:
            whole = json.loads(content) if len(content) <= MAX_BYTES else None
        except (ValueError, RecursionError):
            whole = None
        if not isinstance(whole, dict) or whole.pop("format", None) != f"PenReg {self.noun}":
            raise InputError(f"This is not a {self.noun} saved by PenReg, or it is damaged.")
        version = whole.pop("version", None)
        if isinstance(version, int) and version > self.version:
            raise InputError(f"This {self.noun} was saved by a newer PenReg. Update PenReg first.")
        try:
            if version != self.version:
                raise InputError("Its version is not known.")
            value: Stored = TypeAdapter(self.kind).validate_python(whole, extra="forbid")
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))
            cause = first["msg"].removeprefix("Value error, ").rstrip(".")
            raise InputError(
                f"The {self.noun}'s file is damaged{f' at “{place}”' * bool(place)}: {cause}."
            ) from None
        return value


STUDY_FILE = FileFormat("study", 1, Study)
