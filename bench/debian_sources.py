"""Source packages from the Debian mirror that this machine uses, fetched without changing its settings."""

import subprocess
from pathlib import Path


def fetch_sources(packages: list[str], folder: Path) -> dict[str, Path]:
    """Unpacks each package beneath `folder`, unless it is there already."""
    missing = [package for package in packages if not (folder / package).exists()]
    if missing:
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)", "Label: Debian", "Identifier: Packages"]
        mirror = subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()[0]
        (folder / "lists/partial").mkdir(parents=True, exist_ok=True)
        keyring = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (folder / "sources.list").write_text(f"deb-src [signed-by={keyring}] {mirror} main\n")
        places = {"Etc::SourceList": folder / "sources.list", "Etc::SourceParts": "-", "State::Lists": folder / "lists", "Cache": folder}
        apt = ["apt-get", "-qq", *(f"-oDir::{name}={place}" for name, place in places.items())]
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "source", "--download-only", *missing], cwd=folder, check=True)
        for package in missing:
            (description,) = folder.glob(f"{package}_*.dsc")
            # Debian's patches fit a project to Debian's own way of building it.
            subprocess.run(["dpkg-source", "-q", "--skip-debianization", "-x", description, folder / package], check=True)
    return {package: folder / package for package in packages}
