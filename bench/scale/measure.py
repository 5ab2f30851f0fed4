"""Times Kordon's features on small and large inputs. docs/scale.md has the method."""

import argparse
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rig import Cost, Rig
from subjects import SUBJECTS

ROOT = Path(__file__).resolve().parents[2]


@contextmanager
def postgres() -> Iterator[str]:
    with TemporaryDirectory() as folder:

        def control(*args: str) -> str:
            environment = {**os.environ, "PGDATA": folder}
            command = [str(ROOT / "interop/postgres"), *args]
            return subprocess.check_output(command, env=environment, text=True).strip()

        url = control("create")
        try:
            yield url
        finally:
            control("stop", "--mode", "immediate")


@contextmanager
def fresh_rig(binary: Path, on_postgres: bool) -> Iterator[Rig]:
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory()))
        (home / "work").mkdir()
        yield Rig(binary, home, stack.enter_context(postgres()) if on_postgres else None)


def cells(cost: Cost) -> str:
    times = (f"{ms:,.0f}" if ms >= 10 else f"{ms:.2g}" for ms in (cost.cpu_ms, cost.wall_ms))
    return " | ".join([*times, f"{cost.peak_mib:,.0f}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kordon", type=Path, default=ROOT / "target/release/kordon")
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    parser.add_argument("--quick", action="store_true", help="large is twice small")
    parser.add_argument("--shrink", type=int, default=1, metavar="N", help="divide large by N")
    parser.add_argument("--only", nargs="+", choices=SUBJECTS, default=list(SUBJECTS))
    args = parser.parse_args()

    for name in args.only:
        subject, small, large = SUBJECTS[name]
        large = 2 * small if args.quick else max(small, large // args.shrink)
        with fresh_rig(args.kordon.resolve(), args.postgres) as rig:
            baseline = dict(subject(rig, small))
        print(f"| {small:,} and {large:,} {name} |" + " CPU ms | wall ms | MiB |" * 2)
        print("| --- |" + " ---: |" * 6)
        with fresh_rig(args.kordon.resolve(), args.postgres) as rig:
            for row, cost in subject(rig, large):
                print(f"| {row} | {cells(baseline[row])} | {cells(cost)} |", flush=True)
        print()


if __name__ == "__main__":
    main()
