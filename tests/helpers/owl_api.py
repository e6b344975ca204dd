"""Saving files with the OWL API, as Protégé does."""

import shutil
import subprocess
from pathlib import Path

import pytest
from helpers.manual import ROOT

SYNTAXES = ("rdfxml", "turtle", "owlxml", "functional", "manchester")
JARS = (
    "owlapi-*[a-z]",
    "rdf4j-*[a-z]",
    "slf4j-api",
    "slf4j-nop",
    "guava",
    "caffeine",
    "commons-rdf-api",
    "hppcrt",
    "atinject-jsr330-api",
    "xz",
    "commons-io",
)


def save_with_owl_api(catalog, jobs):
    """Fails unless each ontology is OWL 2 DL."""
    jars = [str(jar) for pattern in JARS for jar in Path("/usr/share/java").glob(f"{pattern}.jar")]
    if not shutil.which("javac") or not any("owlapi" in jar for jar in jars):
        pytest.skip("install a JDK and libowlapi-java to test with the OWL API")
    command = ["java", "-cp", ":".join(jars), ROOT / "tests/helpers/owlapi/OwlApi.java", catalog]
    done = subprocess.run(
        [*command, *(part for job in jobs for part in job)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout[:2000] + done.stderr[:2000]


needs_java = pytest.mark.skipif(not shutil.which("java"), reason="install Java to test kb reason")
