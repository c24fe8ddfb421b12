"""Gather all that a gateway with no internet needs, in one folder to carry there.

example:
  python edge/deploy/bundle.py arm64 bundle
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

HERE = Path(__file__).resolve().parent
MACHINES = {"arm64": "aarch64", "armhf": "armv7l", "amd64": "x86_64"}
GLIBCS = ("2014", *(f"_2_{minor}" for minor in range(17, 37)))  # Up to that of Debian 12.


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("architecture", choices=MACHINES, help="what `dpkg --print-architecture` says there")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", default="3.11", help="the gateway's version of Python (default: 3.11)")
    parser.add_argument("--onnx", action="store_true", help="include onnxruntime")
    args = parser.parse_args()
    if args.onnx and args.architecture == "armhf":
        parser.error("there is no onnxruntime for 32-bit ARM")
    if args.folder.exists() and any(args.folder.iterdir()):
        parser.error(f"{args.folder} is not empty")

    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text("utf-8"))["project"]
    needs = [*project["dependencies"], *(project["optional-dependencies"]["onnx"] if args.onnx else ())]
    if args.architecture == "armhf":  # It has no wheel there. Debian's python3-numpy stands in.
        needs = [need for need in needs if not need.startswith("numpy")]
    wheels = args.folder / "wheels"
    target = [f"--platform=manylinux{glibc}_{MACHINES[args.architecture]}" for glibc in GLIBCS]
    for words in (
        ["wheel", "--no-deps", f"--wheel-dir={wheels}", str(HERE.parent)],
        [
            "download",
            "--only-binary=:all:",
            f"--python-version={args.python}",
            *target,
            f"--dest={wheels}",
            "pip",
            *needs,
        ],
    ):
        if subprocess.run([sys.executable, "-m", "pip", "--quiet", *words], check=False).returncode:
            return 1
    for name in ("install.sh", "imhoff-edge.service"):
        (args.folder / name).write_bytes((HERE / name).read_bytes().replace(b"\r\n", b"\n"))
    print(f"Copy {args.folder} to the gateway, and there run: sudo sh {args.folder.name}/install.sh")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
