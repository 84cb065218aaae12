"""An encrypted primary and replica, from the example overlays."""

import shutil

import pytest

from trials import OVERLAYS, assert_ran_cleanly, plainly

FORGETFUL = """
    setup:
      - CREATE TABLE sealed_forgotten (secret varchar(40) PRIMARY KEY)
      - INSERT INTO sealed_forgotten VALUES ('squall-plaintext-marker')
    steps: [check: plaintext]
    """


def with_local_keyrings(install, folder):
    """The install as links, and the two files that let each server name its own keyring."""
    for part in "bin", "lib/plugin":
        (folder / part).mkdir(parents=True)
    shutil.copy(install.path / "lib/plugin/component_keyring_file.so", folder / "lib/plugin")
    for entry in install.server, install.path / "share":
        (folder / entry.relative_to(install.path)).symlink_to(entry)
    (folder / "bin/mysqld.my").write_text('{"read_local_manifest": true}')
    (folder / "lib/plugin/component_keyring_file.cnf").write_text('{"read_local_config": true}')
    return folder


@pytest.fixture(params=["mariadb", pytest.param("mysql", marks=pytest.mark.soak)])
def encrypted(request, release, public_dir):
    """The options for an encrypted server."""
    install = release(request.param)
    folder = with_local_keyrings(install, public_dir) if request.param == "mysql" else install
    return "-i", folder, "--with", OVERLAYS / f"encrypted-{request.param}.yaml", "--seed", 1


def test_an_encrypted_pair_survives_crashes_and_key_rotation(squall, encrypted):
    keys = squall.write("workers: [{count: 1, actions: none, weights: {encrypt_table: 1, rotate_key: 1}}]")
    overlays = ("--with", OVERLAYS / "replica.yaml", "--with", keys)
    workload = (*plainly(squall), "--focus", "encryption", "--actions", 40, "--repeat", 2)
    run = squall.run("crash", *encrypted, *overlays, *workload)
    (trial,) = assert_ran_cleanly(run)
    assert trial["actions"]["rotate_key"]["ok"] > 0
    assert trial["checks"]["plaintext"] > 0 and trial["checks"]["replicas"] > 0


def test_a_table_left_unencrypted_is_reported(squall, encrypted):
    (failure,) = squall.run(squall.write(FORGETFUL), *encrypted, expect=1).failures()
    assert failure["kind"] == "assert" and "holds plaintext" in failure["title"]
