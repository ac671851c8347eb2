"""`nearmost build`."""

from argparse import Namespace
from typing import Any

import nearmost as nm
from nearmost_cli.destinations import check_index_destination
from nearmost_cli.indexes import read_calibration
from nearmost_cli.matrix_files import stated_metric
from nearmost_cli.messages import counted, say
from nearmost_cli.vector_files import read_rows


def build(arguments: Namespace) -> None:
    check_index_destination(arguments.index, arguments.force)
    calibration = read_calibration(arguments)
    rows, ids = read_rows(arguments)
    options: dict[str, Any] = {
        "type": arguments.type,
        "metric": arguments.metric or stated_metric(arguments.vectors),
        "threads": arguments.threads,
        **dict(arguments.set),
    }
    index = nm.build(rows, ids, **options)
    if calibration:
        index.calibrate(*calibration, threads=arguments.threads)
    # Another file may have taken the name during a long build.
    check_index_destination(arguments.index, arguments.force)
    index.save(arguments.index, threads=arguments.threads)

    info = index.info
    shape = f"dimension {info['dimension']}" if info["dimension"] else "sparse"
    numbering = "numbered from 0" if ids is None else "with their ids"
    say(
        f"built {info['type']} ({info['metric']}, {shape}) of "
        f"{counted(len(index), 'row')} {numbering}"
    )
