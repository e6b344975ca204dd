"""The notebooks that show the IPython extension."""

import nbformat
import pytest
from helpers.manual import ROOT
from nbclient import NotebookClient

NOTEBOOKS = ROOT / "notebooks"


@pytest.mark.parametrize("name", ["1-timeline", "2-sparql", "3-rules"])
def test_a_notebook_runs_and_is_stored_without_outputs(name, tmp_path, monkeypatch):
    for variable in ("TMPDIR", "IPYTHONDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    book = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
    cells = [cell for cell in book.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in cells)
    NotebookClient(book, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in cells for output in cell.outputs]
    # IPython reports a magic's refusal and a formatter's failure without failing the cell.
    assert not [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"]
    results = [output.data["text/html"] for output in outputs if output.output_type == "execute_result"]
    assert len(results) >= 3
    assert not any("shape: (0," in html for html in results)
