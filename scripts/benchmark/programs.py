"""sluice and its peers. Each that was not named is built or installed when it is first needed."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from .measure import Command

PROJECT = Path(__file__).resolve().parents[2]
MEMPALACE, REPOWISE, CCUSAGE = "3.11.0", "0.59.0", "20.0.24"


@dataclass(frozen=True)
class Programs:
    folder: Path
    named: dict[str, Path]

    @cached_property
    def sluice(self) -> Path:
        return self.named.get("sluice") or _build("--bin", "sluice") / "sluice"

    @cached_property
    def library(self) -> Path:
        return self.named.get("library") or _build("--example", "benchmark") / "examples" / "benchmark"

    @cached_property
    def mempalace(self) -> Path:
        return self.named.get("mempalace") or self._python("mempalace", f"mempalace=={MEMPALACE}")

    @cached_property
    def repowise(self) -> Path:
        return self.named.get("repowise") or self._python("repowise", f"repowise=={REPOWISE}", "structlog")

    @cached_property
    def ccusage(self) -> Path:
        folder = self.folder / "ccusage"
        program = self.named.get("ccusage") or folder / "node_modules" / ".bin" / "ccusage"
        if not program.exists() and "ccusage" not in self.named:
            _run(["npm", "install", "--silent", "--prefix", folder, f"ccusage@{CCUSAGE}"])
        return program

    @cached_property
    def rg(self) -> Path:
        if found := self.named.get("rg") or shutil.which("rg"):
            return Path(found)
        _run(["cargo", "install", "--quiet", "--locked", "--root", self.folder / "ripgrep", "ripgrep"])
        return self.folder / "ripgrep" / "bin" / "rg"

    @cached_property
    def module(self) -> Path:
        """The folder that holds `transcript_sluice`. It is installed on every run, so it is never stale."""
        folder = self.folder / "module"
        shutil.rmtree(folder, ignore_errors=True)
        _pip(Path(sys.executable), "--target", folder, self.named.get("wheel") or PROJECT)
        return folder

    def _python(self, name: str, *packages: str) -> Path:
        """An interpreter with these packages and none that they ask for."""
        folder = self.folder / name
        python, installed = folder / "bin" / "python", folder / "installed.txt"
        if not installed.exists() or installed.read_text().split() != list(packages):
            _run([sys.executable, "-m", "venv", "--clear", folder])
            _pip(python, *packages)
            installed.write_text("\n".join(packages))
        return python


def _build(*target: str) -> Path:
    folder = PROJECT / "target"
    _run(["cargo", "build", "--quiet", "--release", "--target-dir", folder, *target])
    return folder / "release"


def _pip(python: Path, *arguments: str | Path) -> None:
    _run([python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps", *arguments])


def _run(command: Command) -> None:
    print(*command, file=sys.stderr)
    subprocess.run(command, check=True, cwd=PROJECT, stdout=sys.stderr)
