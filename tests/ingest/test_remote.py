import io
import os
import socket
import socketserver
import threading
from contextlib import suppress

import fsspec
import pandas as pd
import pytest

from tests import servers
from tests.conftest import sample
from tests.servers import eventually
from triage.errors import TransientError
from triage.ingest import remote
from triage.ingest.sources import SMALL_BYTES

LARGE = 2 * SMALL_BYTES
pytestmark = pytest.mark.xdist_group("s3")


def environment(port):
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": servers.PASSWORD,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
    }


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    s3fs = pytest.importorskip("s3fs", reason="needs the 's3' extra")
    with servers.seaweed(tmp_path_factory.mktemp("weed")) as port:
        given = {
            "endpoint_url": f"http://127.0.0.1:{port}",
            "key": "dummy",
            "secret": servers.PASSWORD,
        }
        system = s3fs.S3FileSystem(
            **given, client_kwargs={"region_name": "us-east-1"}, use_listings_cache=False
        )

        def ready():
            with suppress(OSError):
                system.makedirs("site", exist_ok=True)
                system.pipe("site/ready", b"x" * 5000)
                return True

        eventually(ready)
        system.port = port
        yield system


@pytest.mark.slow
def test_many_objects_in_and_everything_out(cli, store, articles, model):
    store.pipe(
        {f"site/in/{n:04}.jsonl": b'{"id": %d, "text": "buy today"}' % n for n in range(1010)}
    )
    store.pipe({"site/in/z/a.parquet": articles.to_parquet(), "site/in/_SUCCESS": b""})
    cli.settings('[dashboard]\ntarget = "s3://site/dashboard"')

    def run(*arguments):
        result = cli.process(*arguments, "--json", env=environment(store.port))
        assert result.status == 0, result.err
        return result.data

    assert run("score", "s3://site/in")["scored"] == 1410
    assert (cli.table("scores").sort_values("sequence").score[1010:] == model.score(articles)).all()
    store.pipe("site/in/0007.jsonl", b'{"id": 7, "text": "buy later"}')
    assert run("score", "s3://site/in/*.jsonl")["scored"] == 1
    run("review", "export", "s3://site/out/b.csv", "--size", 10)
    batch = pd.read_csv(io.BytesIO(store.cat("site/out/b.csv")))
    store.pipe("site/out/b.csv", batch.assign(verdict="bad").to_csv().encode())
    assert run("review", "import", "s3://site/out/b.csv")["imported"] == 10
    run("decisions", "s3://site/out/d.parquet")
    assert len(pd.read_parquet(io.BytesIO(store.cat("site/out/d.parquet")))) == 1410
    assert pd.read_parquet(
        io.BytesIO(store.cat("site/dashboard/runs.parquet"))
    ).scored.tolist() == [1410, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("size", "cuts", "status"),
    [(SMALL_BYTES // 4, 1, 0), (LARGE, 1, 0), (LARGE, 1000, 2), (LARGE, 1, 1)],
    ids=["fetched", "streamed", "an object that never arrives", "a store that stays away"],
)
def test_a_connection_lost_in_mid_read_loses_and_doubles_nothing(cli, store, size, cuts, status):
    store.pipe(
        "site/big.csv", sample(3000, 3).assign(padding="x" * (size // 3000)).to_csv().encode()
    )
    left = [cuts]

    class Cutter(socketserver.BaseRequestHandler):
        def handle(self):
            if status == 1 and not left[0]:
                return None
            with socket.create_connection(("127.0.0.1", store.port)) as upstream, suppress(OSError):
                threading.Thread(target=self.forward, args=[upstream], daemon=True).start()
                sent = 0
                while data := upstream.recv(8192):
                    if (sent := sent + len(data)) > 100_000 and left[0]:
                        left[0] -= 1
                        return self.request.shutdown(socket.SHUT_RDWR)
                    self.request.sendall(data)
            return None

        def forward(self, upstream):
            with suppress(OSError):
                while data := self.request.recv(8192):
                    upstream.sendall(data)
                upstream.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Cutter) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        result = cli.process("score", "s3://site/big.csv", env=environment(proxy.server_address[1]))
        proxy.shutdown()
    assert left[0] < cuts
    assert (result.status, len(cli.table("scores"))) == (status, 0 if status else 3000), result.err
    assert "Traceback" not in result.err
    cli.process("score", "s3://site/big.csv", env=environment(store.port))
    assert len(cli.table("scores")) == 3000


def test_odd_and_missing_names(cli):
    system = fsspec.filesystem("memory")
    for name in ("a[1].csv", "b::c.csv"):
        system.pipe(f"/odd/{name}", b"id,text\n1,buy today\n")
        assert cli("score", f"memory://odd/{name}")["scored"] == 1
    assert "There is no object" in cli.refusal("score", "memory://odd/nope.csv")
    assert "is a folder" in cli.refusal("report", "memory://odd/")


@pytest.mark.slow
def test_a_missing_bucket_is_named(cli, store):
    for place in ("s3://nope/in", "s3://nope/*.csv"):
        result = cli.process("score", place, env=environment(store.port))
        assert (result.status, "nope" in result.err) == (2, True)


@pytest.mark.slow
def test_parquet_is_downloaded_once(cli, store, monkeypatch):
    frame = sample(20_000, 3).assign(
        text=lambda rows: [t + os.urandom(300).hex() for t in rows.text]
    )
    store.pipe("site/once.parquet", content := frame.to_parquet(row_group_size=2500))
    for name, value in environment(store.port).items():
        monkeypatch.setenv(name, value)
    sizes, real = [], type(store.open("site/ready"))._fetch_range

    def counted(file, start, end):
        sizes.append(len(data := real(file, start, end)))
        return data

    monkeypatch.setattr("s3fs.S3File._fetch_range", counted)
    monkeypatch.setattr("triage.ingest.shards.SHARD_ROWS", 2500)
    assert cli("score", "s3://site/once.parquet")["scored"] == 20_000
    assert 0.9 < sum(sizes) / len(content) < 1.2


@pytest.mark.parametrize("stays_away", [False, True])
def test_a_failed_second_upload_leaves_no_file_of_an_unknown_batch(cli, articles, stays_away):
    system, folder = fsspec.filesystem("memory"), f"memory://upload-{stays_away}"
    cli.score(articles)

    def away(*_):
        raise TransientError("It is away.")

    def upload(local, url, real=remote.upload):
        return away() if "Bo" in url else real(local, url)

    command = ["review", "export", f"{folder}/b.csv", "--reviewers", "Ann,Bo"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(remote, "upload", upload)
        patch.setattr(remote, "remove", away if stays_away else remote.remove)
        assert cli.attempt(*command).status == 1
    assert len(system.find(folder)) == (cli("review", "status")["last_batch"] or 0) == stays_away
    assert (cli(*command)["batch_id"], len(system.find(folder))) == (1, 2)
