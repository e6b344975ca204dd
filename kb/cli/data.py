"""Commands that change the stored rows: filling their gaps, and forgetting them."""

from pathlib import Path
from typing import Annotated

import typer

import kb
from kb.cli.app import From, Home, Json, To, app
from kb.cli.printing import counted, say, say_json, working


@app.command()
def impute(
    remove: Annotated[bool, typer.Option("--remove", help="Take the imputed readings away again.")] = False,
    home: Home = None,
    json: Json = False,
) -> None:
    """Fill gaps in the readings, and mend missing opens and closes."""
    with working("Imputing"):
        homes = kb.Workspace().impute(home=home, remove=remove)
    if json:
        say_json(homes)
        return
    for summary in homes:
        methods = ", ".join(f"{count:,} {method}" for method, count in summary.imputed.items())
        say(f"{summary.home}: {counted(summary.readings, 'real reading')}; imputed: {methods or 'none'}.")
    if not remove:
        say("Every command now uses these, and later ingests too, until kb impute --remove.")


@app.command()
def forget(
    file: Annotated[Path | None, typer.Option(metavar="FILE", help="An ingested file, by path or name.")] = None,
    start: From = None,
    end: To = None,
    home: Home = None,
    json: Json = False,
) -> None:
    """Delete ingested rows, and what was derived from them."""
    gone = kb.Workspace().forget(file=file, start=start, end=end, home=home)
    if json:
        say_json(gone)
        return
    *others, last = (counted(count, kind.removesuffix("s")) for kind, count in gone.items())
    say(f"Forgot {', '.join(others)} and {last}, and emptied build/.")
    say("They stay out of later ingests, unless you give kb ingest --unforget.")
    say("Rows that another ingested file also holds remain. So do models in rules/, and your own files.")
