"""The user's package index, as uv must be told of it. uv does not read pip's settings."""

import configparser
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import platformdirs

from rescuelint.model import InputError
from rescuelint.system.git import detached_environment

# uv's other variables would change what is installed, or where.
_UV_KEPT = re.compile(
    r"UV_(.*INDEX.*|FIND_LINKS|HTTP_.*|.*_TLS|TLS_.*|SYSTEM_CERTS|INSECURE_HOST|KEYRING_PROVIDER"
    r"|CREDENTIALS_DIR|OFFLINE|CONFIG_FILE|NO_CONFIG|CONCURRENT_.*)"
)
_FROM_PIP = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}


class Index:
    def __init__(self) -> None:
        pip = pip_settings(os.environ)
        inherited = {
            name: value
            for name, value in detached_environment().items()
            if _UV_KEPT.fullmatch(name) or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV"))
        }
        translated = {name: " ".join(pip[key].split()) for key, name in _FROM_PIP.items() if pip.get(key)}
        if "UV_EXTRA_INDEX_URL" in translated:
            translated["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # what pip does with several indexes
        if timeout := re.match(r"[1-9]\d*", pip.get("timeout") or pip.get("default-timeout", "")):
            translated["UV_HTTP_TIMEOUT"] = timeout[0]
        self.variables = translated | inherited  # not arguments: an index's URL may hold a password
        links = [*pip.get("find-links", "").split(), *self.variables.pop("UV_FIND_LINKS", "").split(",")]
        # pip passes over a folder that is not there; uv would stop.
        self.links = [link for link in map(_absolute, filter(None, links)) if link]
        self.arguments = (
            ["--no-index"] if pip.get("no-index", "").lower() in ("1", "true", "yes", "on") else []
        )

    @property
    def identity(self) -> str:
        """Equal for two runs whose packages come from the same places."""
        places = sorted(item for item in self.variables.items() if re.match(r"UV_.*INDEX(_URL)?$", item[0]))
        return repr((places, self.links, self.arguments))


def _absolute(link: str) -> str:
    if "://" in link:
        return link
    path = Path(link).expanduser()
    return str(path.resolve()) if path.exists() else ""


def pip_settings(environment: Mapping[str, str]) -> dict[str, str]:
    """What `pip install` would use: variables, over the [install] section, over [global]."""
    parser = configparser.RawConfigParser(strict=False)
    for path in _pip_files(environment):
        try:
            parser.read(path, encoding="utf-8-sig")
        except (configparser.Error, UnicodeDecodeError):
            raise InputError(
                f"pip's settings in {path} cannot be read. `pip config list` says why."
            ) from None
    pairs = [pair for name in ("global", "install") if name in parser for pair in parser.items(name)]
    pairs += [(name[4:], value) for name, value in environment.items() if name.startswith("PIP_") and value]
    return {name.lower().replace("_", "-"): value for name, value in pairs}


def _pip_files(environment: Mapping[str, str]) -> Iterator[Path]:
    named = environment.get("PIP_CONFIG_FILE", "")
    if named == os.devnull:
        return
    for folder in platformdirs.site_config_dir("pip", multipath=True).split(os.pathsep):
        yield Path(folder, "pip.conf")
    yield Path("/etc/pip.conf")
    if Path(named).is_file():
        yield Path(named)
    else:
        yield Path.home() / ".pip/pip.conf"
        yield platformdirs.user_config_path("pip") / "pip.conf"


def without_passwords(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s@]+@", "****@", text)
