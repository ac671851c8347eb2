"""The same as exchange.c. Its argument says whether the place is passed as a str or a Path."""

import os
import sys
from pathlib import Path

import nearmost as nm

action, text = map(os.fsdecode, sys.stdin.buffer.read().splitlines())
place: str | Path = Path(text) if sys.argv[1] == "Path" else text
rows, query = [[0], [5]], [4]
try:
    if action == "write index":
        nm.build(rows, type="flat", metric="l2").save(place)
    elif action == "read index":
        print(nm.open(place).search(query, 1).ids[0], end="")
    elif action == "write collection":
        with nm.Collection.create(place, {"v": nm.Dense(1, "l2")}, key="int64") as collection:
            collection.insert({"key": [0, 1], "v": rows})
            collection.flush()
    else:
        with nm.Collection.open(place) as collection:
            print(collection.query("v", query, k=1)[0].key, end="")
except nm.Error as error:
    sys.stderr.buffer.write(str(error).encode(errors="surrogateescape"))
    sys.exit(1)
