"""Runs shapes on data. It loads nothing but the SHACL engine, so that a confined process starts quickly."""

from perception.errors import InputError


def report(data: bytes, shapes: bytes) -> str:
    """The validation report. Both inputs, and the result, are N-Triples."""
    # The public `validate` wraps this, and would load rdflib only to parse a report that has to travel as text.
    from shifty._shifty import _validate_w3c

    try:
        result = _validate_w3c(data=data, shapes=shapes, graph_mode="data", run_infer=False, on_unsupported="error")
    except ValueError as error:
        raise _unusable(str(error)) from None
    if result.diagnostics:
        raise _unusable(result.diagnostics[0])
    return result._report_ntriples


def _unusable(reason: str) -> InputError:
    return InputError(f"the shapes cannot be run: {reason}. Mend that shape.")
