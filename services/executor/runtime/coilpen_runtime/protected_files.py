"""Tells from its name whether a workspace file is source code, holds credentials, or is one of Git's own.

A false refusal costs more than a miss, so names are matched whole, and suffixes as common in data are left out.
"""

from __future__ import annotations

from os import O_RDONLY, close, read
from os import open as open_descriptor

from .pristine import BUILTINS

__builtins__ = BUILTINS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SOURCE_SUFFIXES = _words(
    "py pyw pyi pyx pxd pyc pyo js mjs cjs jsx ts tsx vue svelte c h cc cpp cxx hpp rs go java kt scala groovy cs swift"
    " dart rb php pl lua r sh bash zsh ps1"
)
# What editors and tools append to a file's name, which leaves it what it was.
_COPY_SUFFIXES = (".bak", ".backup", ".old", ".orig", ".tmp", ".gz", "~")

_CREDENTIAL_FOLDERS = _words(".ssh .gnupg .aws .azure .kube .secrets")
_CREDENTIAL_FILES = _words(
    ".envrc .flaskenv .netrc _netrc .pgpass .my.cnf .npmrc .pypirc .git-credentials .htpasswd .boto .s3cfg .dockercfg"
    " .vault-token .databrickscfg kubeconfig id_rsa id_dsa id_ecdsa id_ed25519"
)
_CREDENTIAL_SUFFIXES = _words("env p12 pfx jks keystore ppk kdbx tfstate secret secrets")
_CREDENTIAL_WORDS = _words("secret secrets credential credentials api_key api_keys apikey private_key")
_OWNERS = _words("app client oauth db database aws azure gcp google application_default dev staging prod production")
_SERVICE_ACCOUNTS = _words("service_account service_account_key serviceaccountkey")
_SETTINGS_SUFFIXES = _words("json yaml yml toml ini cfg conf properties")
_TEMPLATE_WORDS = _words("example sample template dist")

# Certificates, public keys and slide decks have these suffixes too.
_KEY_SUFFIXES = (".pem", ".key")
_KEY_MARK = b"PRIVATE KEY-----"
_KEY_SEARCH_BYTES = 1 << 14


def is_source(path: str) -> bool:
    """Whether the name is that of a program's text or bytecode."""
    stem, _, suffix = _name(path).rpartition(".")
    return bool(stem) and suffix in _SOURCE_SUFFIXES


def is_git_internal(path: str) -> bool:
    """Like the functions below, it takes a path from the file's root, whose own name must not count."""
    return ".git" in path.split("/")


def is_credential(path: str) -> bool:
    """Whether the name, or a folder above it, is one that credentials are kept under."""
    if not _CREDENTIAL_FOLDERS.isdisjoint(path.split("/")[:-1]) or f"/{path}".endswith("/.docker/config.json"):
        return True
    name = _name(path)
    if name in _CREDENTIAL_FILES:
        return True
    stem, *suffixes = name.lstrip(".").replace("-", "_").split(".")
    if not _TEMPLATE_WORDS.isdisjoint(suffixes):
        return False
    if f"{name}.".startswith((".env.", ".env-", ".env_")) or (suffixes and suffixes[-1] in _CREDENTIAL_SUFFIXES):
        return True
    if suffixes[-1:] == ["json"] and (stem in _SERVICE_ACCOUNTS or stem.startswith("client_secret_")):
        return True
    # `secrets.prod.yaml` is one, and `secret.santa.csv` is not.
    return _names_credentials(stem) and (len(suffixes) < 2 or suffixes[-1] in _SETTINGS_SUFFIXES)


def may_be_key(path: str) -> bool:
    """Whether only `holds_private_key` can tell."""
    return _name(path).endswith(_KEY_SUFFIXES)


def holds_private_key(real_path: str) -> bool:
    """Look at the start of a regular file."""
    try:
        descriptor = open_descriptor(real_path, O_RDONLY)
    except OSError:
        return False  # The code's own attempt will fail in the same way.
    try:
        return _KEY_MARK in read(descriptor, _KEY_SEARCH_BYTES)
    finally:
        close(descriptor)


def _name(path: str) -> str:
    name = path.rpartition("/")[2].lower()
    while name.endswith(_COPY_SUFFIXES):
        name = name[:-1] if name.endswith("~") else name.rpartition(".")[0]
    return name


def _names_credentials(stem: str) -> bool:
    if stem in _CREDENTIAL_WORDS:
        return True
    owner, _, word = stem.rpartition("_")
    return owner in _OWNERS and word in _CREDENTIAL_WORDS
