"""Installs groups of packages.txt into .env, at the versions in pins.txt, or writes those pins.

./dev runs this in a virtual environment that holds py-rattler.
"""

import argparse
import asyncio
import os
import platform
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError, InstallerError, InvalidMatchSpecError, SolverError

HERE = Path(__file__).resolve().parent
PACKAGES = HERE / "packages.txt"
PINS = HERE / "pins.txt"
PINS_HEADING = "# The exact build of every package that packages.txt needs. `./dev pin` writes this file.\n"

PREFIX = HERE.parent / ".env"
# A file for each group that is installed. It holds the two lists as they were then, for ./dev to compare.
STAMPS = PREFIX / "groups"
# Exists from the start of an install to its end, and holds the pins of what was there before.
UNFINISHED = PREFIX / "unfinished"
# An environment that CuteJIT 0.1 made has this file in place of stamps.
OLD_STAMP = PREFIX / "environment.yml"
OLD_GROUPS = {"build", "test", "lint"}

CHANNELS = ["conda-forge"]
PLATFORMS = [rattler.Subdir("linux-64"), rattler.Subdir("noarch")]
OLDEST_GLIBC = "2.34"
# The solver sees the oldest machine that is supported, and not this one, so that the pins hold on every other.
MACHINE = [
    rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
    for name, version in [("__unix", "0"), ("__linux", "5.14"), ("__glibc", OLDEST_GLIBC)]
]

Records = list[rattler.RepoDataRecord]


class SetupError(Exception):
    """A failure whose message tells the user what to do."""


@dataclass
class Wanted:
    """Lines of packages.txt, by how they are installed."""

    with_dependencies: list[str] = field(default_factory=list)
    alone: list[str] = field(default_factory=list)
    pypi: list[str] = field(default_factory=list)


def lines_of(path: Path) -> list[str]:
    """The lines of a list, without comments and blank lines."""
    return [text for line in path.read_text().splitlines() if (text := line.partition("#")[0].strip())]


def read_groups() -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    lines = None
    for line in lines_of(PACKAGES):
        if line.startswith("["):
            lines = groups.setdefault(line.strip("[]"), [])
        elif lines is None:
            raise SetupError(f"{PACKAGES} has '{line}' before its first [group].")
        else:
            lines.append(line)
    return groups


def wanted_by(groups: Iterable[list[str]]) -> Wanted:
    wanted = Wanted()
    kinds = {"": wanted.with_dependencies, "alone": wanted.alone, "pypi": wanted.pypi}
    for lines in groups:
        for line in lines:
            spec, _, kind = line.partition(" ")
            if kind.strip() not in kinds:
                raise SetupError(f"{PACKAGES} has '{line}', but only 'alone' or 'pypi' may follow a package.")
            kinds[kind.strip()].append(spec)
    return wanted


def pin_of(record: rattler.PackageRecord) -> str:
    return f"{record.name.normalized} =={record.version} {record.build}"


def installed_records() -> list[rattler.PrefixRecord]:
    return [rattler.PrefixRecord.from_path(path) for path in PREFIX.glob("conda-meta/*.json")]


async def look_up(gateway: rattler.Gateway, specs: list[str]) -> Records:
    """Every build that matches one of `specs`."""
    found = await gateway.query(CHANNELS, PLATFORMS, specs, recursive=False)
    return [record for records in found for record in records]


async def resolve(wanted: Wanted, preferred: list[str], required: list[str]) -> Records:
    """Chooses a build of each package. It keeps to the `required` pins, and to the `preferred` ones where they fit."""
    gateway = rattler.Gateway()
    kept = await look_up(gateway, preferred + required)
    chosen = await rattler.solve(
        CHANNELS,
        wanted.with_dependencies,
        gateway=gateway,
        platforms=PLATFORMS,
        locked_packages=kept,
        constraints=required,
        virtual_packages=MACHINE,
    )
    for spec in wanted.alone:
        builds = await look_up(gateway, [spec])
        if not builds:
            raise SetupError(f"conda-forge has no {spec}.")
        pins = preferred + required
        chosen.append(max(builds, key=lambda build: (pin_of(build) in pins, build.version, build.build_number)))
    return chosen


def touch_replaced(before: set[str]) -> None:
    """Marks as new the files of each package that replaced another build of itself.

    A package's files keep the date of its release, so Ninja would not compile again what includes them.
    """
    names = {pin.partition(" ")[0] for pin in before}
    for record in installed_records():
        if record.name.normalized in names and pin_of(record) not in before:
            for path in record.files:
                os.utime(PREFIX / path, follow_symlinks=False)


def install_from_pypi(specs: list[str]) -> None:
    options = ["--quiet", "--no-deps", "--only-binary=:all:", "--root-user-action=ignore"]
    if specs and subprocess.run([PREFIX / "bin/python", "-I", "-m", "pip", "install", *options, *specs]).returncode:
        raise SetupError(f"pip could not install {' '.join(specs)} from PyPI. Check the network, and try again.")


async def install(added: list[str]) -> None:
    """Makes .env hold exactly the `added` groups and those that it has already."""
    libc, version = platform.libc_ver()
    if libc != "glibc" or rattler.Version(version) < rattler.Version(OLDEST_GLIBC):
        raise SetupError(
            f"CuteJIT needs glibc {OLDEST_GLIBC} or later, and this machine has {libc or 'none'} {version}"
        )
    groups = read_groups()
    if unknown := set(added) - groups.keys():
        raise SetupError(f"{PACKAGES} has no group {', '.join(sorted(unknown))}.")
    present = OLD_GROUPS if OLD_STAMP.exists() else {stamp.name for stamp in STAMPS.glob("*")}
    names = [name for name in groups if name in added or name in present]
    wanted = wanted_by(groups[name] for name in names)

    pins = lines_of(PINS)
    records = await resolve(wanted, preferred=[], required=pins)
    if unpinned := sorted(record.name.normalized for record in records if pin_of(record) not in pins):
        raise SetupError(f"{PINS} has no pin that fits for {', '.join(unpinned)}. Run ./dev pin.")

    installed = {pin_of(record) for record in installed_records()}
    missing = [record for record in records if pin_of(record) not in installed]
    megabytes = sum(record.size or 0 for record in missing) / 1e6
    print(f"Setting up .env for {', '.join(names)}: {len(missing)} new packages, {megabytes:.0f} MB", flush=True)
    if not UNFINISHED.exists():
        UNFINISHED.write_text("\n".join(installed))
    await rattler.install(records, PREFIX, show_progress=sys.stderr.isatty())
    install_from_pypi(wanted.pypi)
    touch_replaced(before=set(lines_of(UNFINISHED)))

    STAMPS.mkdir(exist_ok=True)
    for name in names:
        (STAMPS / name).write_bytes(PACKAGES.read_bytes() + PINS.read_bytes())
    OLD_STAMP.unlink(missing_ok=True)
    UNFINISHED.unlink()


async def pin(upgrade: bool) -> None:
    """Solves all groups together, so that adding one to an environment never replaces a package."""
    records = await resolve(wanted_by(read_groups().values()), preferred=[] if upgrade else lines_of(PINS), required=[])
    PINS.write_text(PINS_HEADING + "".join(sorted(f"{pin_of(record)}\n" for record in records)))


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("install").add_argument("groups", nargs="+")
    commands.add_parser("pin").add_argument("--upgrade", action="store_true", help="take the newest builds that fit")
    arguments = parser.parse_args()
    try:
        asyncio.run(install(arguments.groups) if arguments.command == "install" else pin(arguments.upgrade))
    except SetupError as error:
        sys.exit(f"error: {error}")
    except InvalidMatchSpecError as error:
        sys.exit(f"error: a line of {PACKAGES} or {PINS.name} does not name a package: {error}")
    except GatewayError as error:
        sys.exit(f"error: conda-forge cannot be reached. Check the network, and try again.\n{error}")
    except InstallerError as error:
        sys.exit(f"error: a package could not be installed. Check the network and the disk, and try again.\n{error}")
    except SolverError as error:
        sys.exit(f"error: the packages do not fit. If packages.txt has changed, run ./dev pin.\n{error}")
    except KeyboardInterrupt:
        sys.exit("Interrupted. The next command finishes the set-up.")


if __name__ == "__main__":
    main()
