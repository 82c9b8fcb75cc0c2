"""Lists the crates that are published, or their features, after checking their metadata."""

import json
import subprocess
import sys
from typing import Any

REQUIRED: tuple[str, ...] = ("description", "license", "readme", "keywords", "categories", "rust_version")


def libraries() -> list[dict[str, Any]]:
    metadata = subprocess.check_output(["cargo", "metadata", "--no-deps", "--format-version=1"])
    return [package for package in json.loads(metadata)["packages"] if package["publish"] != []]


def main(listing: str) -> None:
    for package in libraries():
        if missing := [field for field in REQUIRED if not package[field]]:
            sys.exit(f"{package['name']} has no {', '.join(missing)}")
        if listing == "libraries":
            print(package["name"])
        elif listing == "features":
            for feature in package["features"]:
                print(package["name"], feature)


if __name__ == "__main__":
    main(sys.argv[1])
