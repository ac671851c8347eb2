"""Each compressed type beside the same type in other libraries, at equal nlist and nprobe."""

from bench.contestants import Contestant
from bench.contestants.compressed import FaissCompressed, NearmostOnPeerFile
from bench.contestants.nearmost import Nearmost
from bench.contestants.paimon import PaimonCompressed
from bench.data.dense import DenseSet, load_dense
from bench.race import BATCH, ONE, line_up, provide_index, race_points, results_of
from bench.suites import Options, Results, SetResults, Suite
from bench.tables import dig, divide, judged, least, megabytes, number, ratio, table

NPROBE = 64
PAIMON_TYPES = ("ivf_sq", "ivf_pq", "ivf_rq")
TYPES = (*PAIMON_TYPES, "ivf_rabitq")


def _contestants(data: DenseSet, options: Options) -> list[Contestant]:
    nlist = 1024 if data.count >= 200_000 else 256
    # "np" leaves out polysemous training, which these searches don't use.
    faiss_codes = ("SQ8", f"PQ{data.dimension // 4}np", "RaBitQ4", "RaBitQ7")
    paimon = [PaimonCompressed(f"paimon-{kind}", nlist, kind) for kind in PAIMON_TYPES]
    return [
        *(
            Nearmost(f"nearmost-{kind}", kind, {"nlist": nlist, **options.build_options})
            for kind in ("ivf_flat", *TYPES)
        ),
        *(
            FaissCompressed(f"faiss-{kind}", nlist, codes, rotate="RaBitQ" in codes)
            for kind, codes in zip(TYPES, faiss_codes, strict=True)
        ),
        *paimon,
        *(NearmostOnPeerFile(f"nearmost-on-{peer.name}", peer.type, peer=peer) for peer in paimon),
    ]


def measure(source: str, options: Options) -> SetResults:
    data = load_dense(source)
    with line_up(_contestants(data, options), data, options) as entrants:
        for entrant in entrants:
            with entrant.attempt():
                name = entrant.contestant.name
                provide_index(entrant, options, timed=True)
                if options.prepare or name.startswith("faiss"):
                    continue
                recall = entrant.figures["recall"] = entrant.recall(NPROBE)
                if "paimon" in name:
                    entrant.figures["points"] = [{"width": NPROBE, "recall": recall}]
                else:
                    entrant.close()
        race_points(entrants, (ONE, BATCH), limit=0.2)
    return results_of(entrants)


def tables(results: Results) -> list[str]:
    return [_same_file_table(results), _recall_table(results), _build_table(results)]


def _same_file_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        for kind in PAIMON_TYPES:
            ours, theirs = (contestants.get(f"{by}paimon-{kind}") for by in ("nearmost-on-", ""))
            row = [data, kind]
            for mode in (ONE, BATCH):
                our_qps, qps = (dig(one, "points", 0, mode.key, "qps") for one in (ours, theirs))
                row += [number(our_qps), number(qps), ratio(divide(our_qps, qps), 3)]
            row.append(_recall_cell(dig(ours, "recall"), dig(theirs, "recall")))
            row.append(number(dig(theirs, "recall"), 4))
            rows.append([*row, megabytes(dig(ours, "file_bytes"))])
    header = ["Set", "Type", "One: ours", "Paimon", "Ratio (≥ 3)", "Batch: ours", "Paimon"]
    header += ["Ratio (≥ 3)", "Recall: ours", "Paimon", "File MB"]
    return table("Queries a second on one thread, on the file that Paimon wrote", header, rows)


def _recall_cell(recall: float | None, least_allowed: float | None) -> str:
    return judged(number(recall, 4), not recall or recall >= (least_allowed or 0) - 1e-9)


def _recall_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        recalls = {name: figures.get("recall") for name, figures in contestants.items()}
        flat = recalls.get("nearmost-ivf_flat")
        aims = {
            "ivf_sq": flat and flat - 0.015,
            "ivf_pq": recalls.get("paimon-ivf_pq"),
            "ivf_rq": recalls.get("paimon-ivf_rq"),
            "ivf_rabitq": flat and 0.98 * flat,
        }
        ours = [_recall_cell(recalls.get(f"nearmost-{kind}"), aims[kind]) for kind in TYPES]
        theirs = [number(recalls.get(f"paimon-{kind}"), 4) for kind in PAIMON_TYPES]
        rows.append([data, number(flat, 4), *ours, *theirs])
    header = [
        "Set",
        "ivf_flat",
        "ivf_sq (≥ flat − 0.015)",
        "ivf_pq (≥ Paimon)",
        "ivf_rq (≥ Paimon)",
    ]
    header += ["ivf_rabitq (≥ 0.98 flat)", *(f"Paimon {kind}" for kind in PAIMON_TYPES)]
    return table("Recall@10 of the files that each library trains", header, rows)


def _build_table(results: Results) -> str:
    rows = []
    for data, contestants in results.items():
        for kind in TYPES:
            builds = (
                dig(contestants, f"{by}-{kind}", "build") for by in ("nearmost", "faiss", "paimon")
            )
            ours, *peers = (one and one["build_seconds"] + one["save_seconds"] for one in builds)
            seconds = [number(each, 2) for each in (ours, *peers)]
            rows.append([data, kind, *seconds, ratio(divide(least(peers), ours), 3)])
    header = ["Set", "Type", "Ours", "Faiss", "Paimon", "Faster peer / ours (≥ 3)"]
    return table("Seconds to train, add and write, on all cores", header, rows)


SUITE = Suite("Compressed IVF types", measure, tables)
