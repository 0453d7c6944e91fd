"""What PenReg uses of its libraries without a public route. These fail if a library moves it."""

import inspect
import re
import shutil
import subprocess
import sys
from dataclasses import fields

import numba
import numpy as np
import pytest
from streamlit.runtime import Runtime
from streamlit.runtime.scriptrunner import ScriptRunContext
from streamlit.runtime.uploaded_file_manager import UploadedFileManager
from support import ROOT

from penreg_core.solvers.compiled import compiled, compiled_leaf


def test_a_leaf_kernel_counts_no_references():
    def allocating(size):
        return np.zeros(size)

    assert compiled(allocating)(3).size == 3
    with pytest.raises(numba.TypingError, match="Only accept returning of array passed"):
        compiled_leaf(allocating)(3)


def test_streamlits_sessions_are_where_they_were():
    for method in (
        Runtime.is_active_session,
        Runtime.close_session,
        UploadedFileManager.remove_session_files,
    ):
        assert list(inspect.signature(method).parameters) == ["self", "session_id"]
    assert {"session_id", "uploaded_file_mgr"} <= {each.name for each in fields(ScriptRunContext)}


@pytest.mark.parametrize(
    ("pattern", "home"),
    [
        (r"_nrt|numba\.core", ["compiled.py"]),
        (r"streamlit\.(runtime|delta_generator)|from streamlit import runtime", ["internals.py"]),
        (r"\._(p|r|tr|tc|tbl|element)\b", []),
    ],
)
def test_each_librarys_private_parts_are_in_one_file(pattern, home):
    files = [*(ROOT / "penreg_core").rglob("*.py"), *(ROOT / "pages").glob("*.py")]
    assert [each.name for each in files if re.search(pattern, each.read_text("utf-8"))] == home


def test_a_kernel_is_compiled_again_when_one_that_it_calls_changes(tmp_path):
    shutil.copy(ROOT / "penreg_core" / "solvers" / "compiled.py", tmp_path)
    kernel = "from compiled import compiled\n{}\n@compiled\ndef {}():\n    return {}\n"
    (tmp_path / "outer.py").write_text(kernel.format("from inner import inner", "outer", "inner()"))
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(kernel.format("", "inner", value))
        command = [sys.executable, "-c", "import outer; print(outer.outer())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
