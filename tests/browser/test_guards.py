"""What the explorer refuses, and what a very large result shows."""

import io
import socket
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from browsing import explorer
from support import command

from pellucid.explorer import app as served
from pellucid.explorer.workspace import Workspace
from pellucid.figures.colours import colours_by_class
from pellucid.report.scene import MAX_ROWS, scanpy_colours, shown_rows

TOKEN = {"token": "secret"}


def a_result(folder):
    (folder / "model").mkdir(parents=True)
    for name in (
        "model/manifest.json",
        "result.h5ad",
        "report.html",
        "summary.json",
        "config.yaml",
    ):
        (folder / name).write_text("{}")
    return folder


@pytest.fixture
def client(tmp_path):
    return served.create_app(Workspace(a_result(tmp_path / "out")), "secret").test_client()


def test_every_address_needs_the_token_and_our_own_host(client):
    assert client.get("/", query_string=TOKEN, headers={"Host": "localhost:9"}).status_code == 200
    for rule in client.application.url_map.iter_rules():
        method = "POST" if "POST" in rule.methods else "GET"
        for query, host in (
            ({}, "localhost"),
            ({"token": "sécret"}, "localhost"),
            (TOKEN, "localhost.example"),
        ):
            assert (
                client.open(
                    rule.rule, method=method, query_string=query, headers={"Host": host}
                ).status_code
                == 403
            )


def test_it_listens_on_loopback_and_names_a_port_in_use(tmp_path):
    with explorer(tmp_path) as address:
        assert (
            urlsplit(address).hostname == "127.0.0.1" and len(address.partition("token=")[2]) >= 32
        )
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ended = command("explore", tmp_path, "--port", taken.getsockname()[1])
    assert ended.stderr.startswith("error: cannot listen") and ended.stderr.count("\n") == 1


def test_nothing_outside_the_folder_is_served(client, tmp_path):
    other = a_result(tmp_path / "other")
    (other / "private.tsv").write_text("not to be seen")
    (tmp_path / "out/linked").symlink_to(other)
    (tmp_path / "out/tables").mkdir()
    (tmp_path / "out/tables/link.tsv").symlink_to(other / "private.tsv")
    assert client.get("/state", query_string=TOKEN).json["results"] == ["."]
    for name in ("../other", str(other), "linked"):
        for path in ("/download", "/open"):
            assert client.get(path, query_string=TOKEN | {"result": name}).status_code == 400
    assert client.get("/saved", query_string=TOKEN | {"key": str(other)}).status_code == 404
    archive = client.get("/download", query_string=TOKEN | {"result": "."})
    assert archive.status_code == 200 and b"not to be seen" not in archive.data
    for body in (
        {"source": {"input": str(other / "result.h5ad")}, "settings": {}},
        {"source": {"demo": ""}, "settings": {"input": str(other / "result.h5ad")}},
    ):
        assert client.post("/run", query_string=TOKEN, json=body).status_code == 400


def test_an_upload_is_limited_and_stays_in_the_folder(client, tmp_path, monkeypatch):
    monkeypatch.setattr(served, "MAX_UPLOAD_BYTES", 1000)

    def upload(name, content):
        return client.post("/upload", query_string=TOKEN | {"name": name}, data=io.BytesIO(content))

    assert upload("large.csv", b"1,2\n" * 1000).status_code == 413
    assert upload("..", b"").status_code == upload("empty.csv", b"").status_code == 400
    assert not list(tmp_path.glob("out/explorer/*"))
    assert upload("../../../a.csv", b"id,x,kind\np,1,u\nq,2,v\nr,3,u\n").json["columns"] == [
        "id",
        "kind",
    ]
    assert [path.parent.parent for path in tmp_path.rglob("a.csv")] == [tmp_path / "out/explorer"]


def test_a_million_rows_are_thinned_and_keep_their_rare_classes():
    rows = np.arange(1_000_000)
    obs = pd.DataFrame(
        {
            "type": pd.Categorical(np.where(rows % 100_000 == 7, "rare", "usual")),
            "plate": rows // 999_980,
        }
    )
    shown = obs.iloc[shown_rows(obs)]
    assert (
        len(shown) == MAX_ROWS
        and (shown["type"] == "rare").sum() == 10
        and shown["plate"].sum() == 20
    )


def test_fifty_classes_have_fifty_colours_and_scanpy_gets_them():
    classes = pd.Series(
        [f"class {at}" for at in range(50)] + ["class 7"] * 2 + ["Class 7"], dtype="category"
    )
    assert len(set(colours_by_class(classes).values())) == 51
    colours = dict(
        zip(
            classes.cat.categories,
            scanpy_colours(classes.to_frame("c"), ["c"])["c_colors"],
            strict=True,
        )
    )
    assert colours["class 7"] == colours["Class 7"] and len(set(colours.values())) == 50
