"""fuzzy-dl-owl2 on one fuzzyDL file. evaluator.py runs this with an interpreter that has it.

Usage: fuzzydl.py FILE. It prints, as JSON, the answers and the CPU seconds from the file to them, without imports.
"""

import json
import sys
import time

from fuzzy_dl_owl2.fuzzydl.parser.dl_parser_fast import DLParserFast

start = time.process_time()
knowledge_base, queries = DLParserFast.get_kb(sys.argv[1])
knowledge_base.solve_kb()
answers = [query.solve(knowledge_base).get_solution() for query in queries]
print(json.dumps({"answers": answers, "seconds": time.process_time() - start}))
