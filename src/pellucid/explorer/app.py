"""The explorer's requests, and the guards that every one passes."""

import hmac
import json
import re
import shutil
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from flask import Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from pellucid.errors import InputError, one_line
from pellucid.explorer.workspace import Workspace
from pellucid.layout import ROLES
from pellucid.report.assets import STATIC, joined
from pellucid.report.page import filled

if TYPE_CHECKING:
    from pellucid.explorer.opened import Opened

MAX_UPLOAD_BYTES, MAX_REQUEST_BYTES = 2 * 10**9, 4 * 10**6
# Any port, since a tunnel's near end may have another. A name of another site is DNS rebinding.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")
HERE = Path(__file__).parent
HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(workspace: Workspace, token: str) -> Flask:
    """Return the application. There is no cookie, which other ports of this host would get too."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _guard(app, token)
    _serve_runs(app, workspace)
    _serve_results(app, workspace)

    @app.get("/")
    def page() -> str:
        script = joined(
            [STATIC / "dom.js", STATIC / "maps.js", HERE / "runs.js", HERE / "explorer.js"]
        )
        style = joined([HERE / "explorer.css"])
        values = {"own_style": style, "max_upload": MAX_UPLOAD_BYTES}
        return filled("explorer.html", script, folder=HERE, connects="'self'", **values)

    return app


def _guard(app: Flask, token: str) -> None:
    @app.before_request
    def check() -> None:
        if not OWN_HOST.fullmatch(request.headers.get("Host", "")):
            abort(403, "the explorer answers only at 127.0.0.1 or localhost")
        if not hmac.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "open the whole address that `pellucid explore` printed, with its token")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(Exception)
    def as_one_line(error: Exception) -> Response:
        if isinstance(error, RequestEntityTooLarge):
            limit = (request.max_content_length or 0) / 1e6
            return _answer({"error": f"that is past the limit of {limit:,.0f} MB"}, 413)
        if isinstance(error, HTTPException):
            return _answer({"error": error.description}, error.code or 400)
        if isinstance(error, InputError):
            return _answer({"error": one_line(str(error))}, 400)
        app.logger.error("%s failed", request.path, exc_info=error)
        return _answer({"error": one_line(f"that failed ({type(error).__name__}: {error})")}, 500)


def _serve_runs(app: Flask, workspace: Workspace) -> None:
    @app.get("/state")
    def state() -> Response:
        job = workspace.job
        own = job and job.described() | {"result": job.out.relative_to(workspace.folder).as_posix()}
        return _answer(
            {"folder": workspace.folder.name, "results": workspace.results(), "job": own}
        )

    @app.post("/upload")
    def upload() -> Response:
        request.max_content_length = MAX_UPLOAD_BYTES
        is_sheet = request.args.get("kind") == "samples"
        return _answer(workspace.upload(request.args["name"], request.stream, is_sheet=is_sheet))

    @app.post("/run")
    def run() -> Response:
        workspace.start(request.json["source"], request.json["settings"])
        return state()

    @app.post("/cancel")
    def cancel() -> Response:
        workspace.cancel()
        return state()

    @app.get("/download")
    def download() -> Response:
        files = workspace.files(request.args["result"])
        # The file has no name, so it goes when the response is closed.
        archive = TemporaryFile()  # noqa: SIM115
        with ZipFile(archive, "w", strict_timestamps=False) as zipped:
            for path in files:
                zipped.write(path, path.relative_to(files[0].parent))
        archive.seek(0)
        return send_file(archive, as_attachment=True, download_name="pellucid-results.zip")


def _serve_results(app: Flask, workspace: Workspace) -> None:
    lock = Lock()

    @lru_cache(maxsize=2)
    def load(result: str, stamp: int) -> "Opened":
        # This brings torch, for which the page itself need not wait.
        from pellucid.explorer.opened import Opened

        settings = workspace.settings(result)
        return Opened(
            workspace.file(result, "result.h5ad"), [settings[r] for r in ROLES if settings[r]]
        )

    def opened() -> "Opened":
        result = request.args["result"]
        stamp = workspace.file(result, "result.h5ad").stat().st_mtime_ns
        # The page's positions are those of the rows that it was sent.
        if request.args.get("stamp", str(stamp)) != str(stamp):
            raise InputError("the result has changed since it was opened; open it again")
        with lock:
            return load(result, stamp)

    @app.get("/open")
    def open_result() -> Response:
        result, name = opened(), request.args["result"]
        summary = json.loads(workspace.file(name, "summary.json").read_bytes())
        facts = {key: summary.get(key) for key in ("name", "verdict", "explanation", "warnings")}
        own = {"scene": result.scene, "stamp": str(result.stamp), "columns": list(result.data.obs)}
        return _answer(facts | own | {"settings": workspace.settings(name)})

    @app.post("/explain")
    def explain() -> Response:
        result = opened()
        return _answer(result.explain(*map(result.selection, request.json["selections"][:2])))

    @app.post("/row")
    def row() -> Response:
        result = opened()
        return _answer(result.contributions(int(result.selection([request.json["row"]])[0])))

    @app.get("/routes")
    def routes() -> Response:
        return _answer(opened().routes)

    @app.get("/feature")
    def feature() -> Response:
        return _answer(opened().feature(request.args["name"]))

    @app.post("/save")
    def save() -> Response:
        result, selections = opened(), request.json["selections"][:2]
        names = ("first", "second") if len(selections) > 1 else ("selected",)
        sets = dict(zip(names, map(result.selection, selections), strict=True))
        path = workspace.new_folder("selection") / "annotated.h5ad"
        try:
            result.save(request.json["name"], sets, path)
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        workspace.saved[path.parent.name] = path
        return _answer({"key": path.parent.name, "path": str(path)})

    @app.get("/saved")
    def saved() -> Response:
        return send_file(workspace.saved.get(request.args["key"]) or abort(404), as_attachment=True)


def _answer(content: Any, status: int = 200) -> Response:
    text = json.dumps(content, default=lambda array: array.tolist())
    return Response(text, status, mimetype="application/json")
