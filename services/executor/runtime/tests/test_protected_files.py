"""Which names are protected, and which only look as if they were."""

from __future__ import annotations

import pytest

from coilpen_runtime.protected_files import is_credential, is_git_internal, is_source

SOURCE = "a.py src/main.rs APP.JS model.R run.sh a.cpython-311.pyc a.py.bak a.py~ a.py.orig.gz"
CREDENTIALS = """
    .env .env.local .env.csv .env-prod prod.env .env.bak .envrc .netrc home/.pgpass id_rsa store.p12 .aws/config
    .ssh/notes.txt .docker/config.json credentials credentials.csv Credentials.JSON .secrets secret.txt secrets.xlsx
    secrets.prod.yaml db-secrets.yml client_secret_12.apps.host.json service-account.json api_key.txt
"""
GIT = ".git .git/config repo/.git/objects/ab/cd"
ORDINARY = """
    secret_santa.csv secret.santa.csv credentials_report.xlsx trade_secrets.json secretary.txt environment.csv env.csv
    environment.yml .environment .env.example secrets.sample.yaml .gitignore .gitattributes .github/ci.yml a.git/b.txt
    query.sql page.html style.css notebook.ipynb Makefile py c happy a.py.txt chart.js/data.json id_rsa.pub token.json
    service_account.csv passwords.txt secrets/chapter.txt .docker/Dockerfile .env/share/table.csv ~ .bak
"""


def kinds(path: str) -> list[bool]:
    return [is_source(path), is_credential(path), is_git_internal(path)]


@pytest.mark.parametrize(("paths", "kind"), [(SOURCE, 0), (CREDENTIALS, 1), (GIT, 2), (ORDINARY, None)])
def test_a_name_is_of_its_own_kind_and_no_other(paths: str, kind: int | None) -> None:
    expected = [index == kind for index in range(3)]
    assert [path for path in paths.split() if kinds(path) != expected] == []
