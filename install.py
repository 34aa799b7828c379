"""Install Caselore from this checkout into .venv, at the versions in requirements.lock.

`make install` runs this. It uses uv, which is many times as fast as pip, with pip's own
configuration, and falls back to pip. An old Python must be able to read it, to be told so.
"""

import argparse
import ast
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
LOCK, VENV = CHECKOUT / "requirements.lock", CHECKOUT / ".venv"
PYTHON = str(VENV / "bin" / "python")
PIP = [PYTHON, "-m", "pip"]
OLDEST_PYTHON, NEWEST_PYTHON = (3, 11), (3, 13)
EXTRAS = "[dask,qdrant,ocr,dev]"
# A third of the libraries' source, of which Caselore imports a few files at most.
UNUSED = (
    "/tests/|/transformers/models/(?!auto/)|/phonenumbers/(geo|carrier)data/|/sympy/physics/"
    "|/torch/(testing|_inductor)/|/langchain_community/[a-z_]+/"
)


def why_unsupported(python, system, machine, release):
    """Why the locked libraries cannot be installed, or None. `release` is macOS's or glibc's."""
    version = tuple(int(part) for part in release.split(".")[:2] if part.isdigit())
    if not OLDEST_PYTHON <= python <= NEWEST_PYTHON:
        return (
            f"Caselore needs Python 3.11, 3.12 or 3.13, and this is {python[0]}.{python[1]}. "
            "Install one of them and name it: make demo PYTHON=python3.13"
        )
    if system == "Darwin":
        if machine == "arm64" and version >= (14,):
            return None
        return (
            "On a Mac, Caselore needs Apple silicon, an arm64 Python and macOS 14 or later: "
            "PyTorch and ONNX Runtime publish nothing recent for the others. Use the Dockerfile."
        )
    if system != "Linux":
        return "Caselore runs on Linux and macOS. On Windows, install it inside WSL 2."
    if machine not in ("x86_64", "aarch64") or version < (2, 28):
        return (
            "On Linux, Caselore needs an x86_64 or aarch64 CPU and glibc 2.28 or later, as in "
            "Debian 10, Ubuntu 20.04 and RHEL 8. On Alpine or an older system, use the Dockerfile."
        )
    return None


def locked(name):
    return next(pin for pin in LOCK.read_text().split() if pin.startswith(name + "=="))


def run(*command):
    return subprocess.run([str(part) for part in command], cwd=CHECKOUT).returncode == 0


def pip_configuration(python):
    """pip's settings by name. uv reads none, so it would miss a mirror or a folder of wheels."""
    lines = subprocess.check_output([python, "-m", "pip", "config", "list"], text=True).splitlines()
    stored = dict(line.split("=", 1) for line in lines)
    return {
        key.partition(".")[2]: ast.literal_eval(value)
        for section in ("global", "install", ":env:")  # the last one wins
        for key, value in stored.items()
        if key.partition(".")[0] == section
    }


def uv_variables(pip):
    """The variables that make uv look where pip does."""
    variables = {
        "UV_DEFAULT_INDEX": pip.get("index-url"),
        "UV_INDEX": " ".join(pip.get("extra-index-url", "").split()),
        "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip chooses; every version is locked
        "UV_FIND_LINKS": ",".join(pip.get("find-links", "").split()),
        "UV_INSECURE_HOST": " ".join(pip.get("trusted-host", "").split()),
        "UV_HTTP_TIMEOUT": pip.get("default-timeout", pip.get("timeout", "")).partition(".")[0],
        "SSL_CERT_FILE": pip.get("cert"),
        "HTTPS_PROXY": pip.get("proxy"),
        "UV_LINK_MODE": "copy",  # NLTK, under llama-index, refuses to open hard-linked files
    }
    return {name: value for name, value in variables.items() if value}


def install_cpu_torch(uv):
    """Install PyTorch's CPU build, where the package index has only the CUDA build."""
    torch = locked("torch") + "+cpu"
    command = [*uv, "--no-deps", torch]
    at_hand = subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0
    if not at_hand and not run(*command, "--torch-backend", "cpu"):
        print("The CPU build is out of reach. The package index's build is 3 GB more to download.")


def make_environment(folder):
    """Without python3-venv, Debian's Python fails halfway, and leaves one that has no pip."""
    if not (folder / "bin" / "pip").exists() and not run(sys.executable, "-m", "venv", folder):
        sys.exit("Python could not make an environment. On Debian or Ubuntu, install python3-venv.")


def install(arguments):
    steps = iter(range(1, 5))

    def step(what):
        print(f"[{next(steps)}/4] {what}", file=sys.stderr, flush=True)

    step("Making the environment in .venv")
    make_environment(VENV)
    has_uv = arguments.installer == "uv" and run(*PIP, "install", "-qq", locked("uv"))
    uv = [VENV / "bin" / "uv", "pip", "install", "--python", PYTHON]
    if has_uv:
        for name, value in uv_variables(pip_configuration(PYTHON)).items():
            os.environ.setdefault(name, value)

    step("Installing PyTorch")
    if has_uv and arguments.torch == "cpu" and platform.system() == "Linux":
        install_cpu_torch(uv)

    step("Installing Caselore and its libraries")
    project = ["-c", LOCK, "--no-build-isolation", "--config-settings", "editable_mode=strict"]
    project += ["-e", "." + EXTRAS if arguments.dev else "."]
    pip = [*PIP, "install", "--no-compile"]
    for installer in [uv, pip] if has_uv else [pip]:
        if run(*installer, locked("setuptools")) and run(*installer, *project):
            break
    else:
        sys.exit("The installation failed; the installer's message is above.")

    step("Compiling, so that every command starts quickly")
    run(PYTHON, "-W", "ignore", "-m", "compileall", "-qq", "-j0", "-x", UNUSED, VENV / "lib")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="add the extras and the test tools")
    parser.add_argument("--installer", choices=("uv", "pip"), default="uv")
    parser.add_argument(
        "--torch", choices=("cpu", "index"), default="cpu", help="index: the CUDA build on Linux"
    )
    arguments, started = parser.parse_args(), time.monotonic()
    release = platform.mac_ver()[0] or platform.libc_ver()[1]
    problem = why_unsupported(sys.version_info[:2], platform.system(), platform.machine(), release)
    if problem:
        sys.exit(problem)
    install(arguments)
    print(f"Installed in {time.monotonic() - started:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main()
