"""Real SPARQL servers on loopback, as a fixture."""

import shutil
import socket
import subprocess
import time

import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(params=["oxigraph", "virtuoso-t"])
def server(request, tmp_path, monkeypatch):
    """The addresses for updates and for queries."""
    if not shutil.which(request.param):
        pytest.skip("install oxigraph (PyPI) and virtuoso-opensource-7-bin (Debian) to test on servers")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    port = free_port()
    at = f"127.0.0.1:{port}"
    (tmp_path / "virtuoso.ini").write_text(f"[Database]\nDatabaseFile=v.db\n[Parameters]\nServerPort=127.0.0.1:{free_port()}\nDisableUnixSocket=1\n[HTTPServer]\nServerPort={at}\nServerThreads=4\n")  # fmt: skip
    arguments, *urls = {
        "oxigraph": (["serve", "--bind", at], f"http://{at}/update", f"http://{at}/query"),
        "virtuoso-t": (["+foreground"], f"http://dba:dba@{at}/sparql-auth", f"http://{at}/sparql"),
    }[request.param]
    with subprocess.Popen([request.param, *arguments], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            for _ in range(600):
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            yield urls
        finally:
            process.kill()
