"""Switches the MemPalace of this Python environment to mining through sluice, and back."""

import argparse
import os
import sys

from transcript_sluice import NORMALIZE_VERSION

from . import seams, switch

RESTART = "Restart any MemPalace server that is running."


def enable(args: argparse.Namespace) -> None:
    seams.check()
    switch.enable(args.normalize_version)
    print(f"enabled: MemPalace mines through sluice, normalize version {args.normalize_version}. {RESTART}")


def disable(_: argparse.Namespace) -> None:
    switch.disable()
    print(f"disabled: MemPalace is stock. {RESTART}")


def status(_: argparse.Namespace) -> None:
    if (version := switch.enabled_version()) is None:
        print("disabled: MemPalace is stock")
    else:
        seams.check()
        print(f"enabled: MemPalace mines through sluice, normalize version {version} ({switch.path()})")


def remine(args: argparse.Namespace) -> None:
    if switch.enabled_version() is None:
        sys.exit("sluice: run `python -m transcript_sluice.mempalace enable` first")
    seams.check()
    # MemPalace takes a second to import, and the other commands must work without it.
    from mempalace.backends.base import BackendError
    from mempalace.config import MempalaceConfig

    from . import remine as again

    palace = os.path.abspath(os.path.expanduser(args.palace or MempalaceConfig().palace_path))
    try:
        files = again.differing(palace)
        for file in files:
            print(f"differs: {file.path}")
        print(f"{len(files)} to mine again")
        if files and not args.dry_run:
            again.remine(palace, files)
    except (BackendError, OSError, RuntimeError, ValueError) as error:
        sys.exit(f"sluice: {palace}: {type(error).__name__}: {error}")


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(prog="python -m transcript_sluice.mempalace", description=__doc__)
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    added = {}
    for run, summary in [
        (enable, "mine through sluice from now on"),
        (disable, "make MemPalace stock again"),
        (status, "say which it is"),
        (remine, "mine again the files whose text differs from what the palace holds"),
    ]:
        added[run] = commands.add_parser(run.__name__, help=summary, description=summary)
        added[run].set_defaults(run=run)
    added[enable].add_argument(
        "--normalize-version",
        type=int,
        choices=range(2, NORMALIZE_VERSION + 1),
        default=NORMALIZE_VERSION,
        help="2 gives the drawers of stock MemPalace (default: %(default)s)",
    )
    added[remine].add_argument("--palace", metavar="PATH", help="default: the one that MemPalace uses")
    added[remine].add_argument("--dry-run", action="store_true", help="only list the files")
    return root


def main() -> None:
    args = parser().parse_args()
    try:
        args.run(args)
    except seams.UnsupportedError as error:
        sys.exit(f"sluice: MemPalace stays stock: {error}")
    except OSError as error:
        sys.exit(f"sluice: {error}")


if __name__ == "__main__":
    main()
