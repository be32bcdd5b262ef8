import shutil

import pytest

from pellucid import InputError
from pellucid.storage import ownership


@pytest.fixture
def publish(tmp_path):
    (tmp_path / "out").mkdir()

    def publisher(text, *names):
        (tmp_path / "built").write_text(text)
        ownership.publish(tmp_path / "out", dict.fromkeys(names, tmp_path / "built"))

    return publisher


def contents(folder):
    files = (
        path for path in folder.rglob("*") if path.is_file() and path.name != ownership.MANIFEST
    )
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_replaces_and_removes_only_its_own_files(publish, tmp_path):
    publish("old", "a", "t/b", "t/edited")
    (tmp_path / "out/t/mine").write_text("mine")
    (tmp_path / "out/t/edited").write_text("edited")
    publish("new", "a")
    assert contents(tmp_path / "out") == {"a": "new", "t/mine": "mine", "t/edited": "edited"}


@pytest.mark.parametrize("name", ["a", "b", "t"])
def test_publishes_nothing_if_anything_is_in_the_way(name, publish, tmp_path):
    publish("old", "a")
    (tmp_path / "out" / name).write_text("mine")
    before = contents(tmp_path / "out")
    with pytest.raises(InputError, match=f"holds '{name}'"):
        publish("new", "a", "b", "t/c")
    assert contents(tmp_path / "out") == before


def test_a_copied_folder_is_still_ours(publish, tmp_path):
    publish("old", "a")
    copy = shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copyfile)
    ownership.publish(copy, {"a": tmp_path / "out" / ownership.MANIFEST})
    assert "sha256" in contents(copy)["a"]


def test_a_failed_copy_leaves_the_old_results_whole(publish, tmp_path):
    publish("old", "a", "b")
    (tmp_path / "built").write_text("new")
    with pytest.raises(FileNotFoundError):
        ownership.publish(tmp_path / "out", {"a": tmp_path / "built", "b": tmp_path / "absent"})
    assert contents(tmp_path / "out") == {"a": "old", "b": "old"}
