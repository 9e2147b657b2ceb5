import pytest

from hubbub import InputError
from hubbub.base.outputs import protect


def test_an_input_is_protected_under_any_name(tmp_path):
    for name in ("input", "other"):
        (tmp_path / name).touch()
    (tmp_path / "link").hardlink_to(tmp_path / "input")
    inputs = [None, "missing", "with\0nul", tmp_path / "input"]
    protect(inputs, None, tmp_path / "other", tmp_path / "new")
    with pytest.raises(InputError, match="link is one of the inputs"):
        protect(inputs, tmp_path / "other", tmp_path / "link")
